package scrub

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// erasure is what the ids of a purge come to. A record loses its own texts, and
// the same words elsewhere are only listed: they may be a command or a model's name.
type erasure struct {
	ids      map[string]bool
	seen     map[string]bool
	events   map[string]bool // the domain events of those nodes
	contents map[string]bool // by hash
	quotes   matcher
	previous envelope.Event // in the survey
}

// A shorter text is too common to list where it is repeated, and a longer one is known by its start.
const minQuoteRunes, maxQuoteRunes = 16, 200

func newErasure(ids []string) erasure {
	e := erasure{ids: map[string]bool{}, seen: map[string]bool{}, events: map[string]bool{}, contents: map[string]bool{}}
	for _, id := range ids {
		e.ids[id] = true
	}
	return e
}

// Survey finds what belongs to the ids in an append-only file. It must see every such file before anything is scrubbed.
func (s *Scrubber) Survey(name string, data []byte) {
	if len(s.erasure.ids) == 0 || !isLines(name) {
		return
	}
	for line := range bytes.Lines(data) {
		line = trim(line)
		if isLog(name) {
			s.erasure.surveyEvent(line)
		} else if isJSON(line) && rawjson.IsObject(line) {
			s.erasure.take(factID(line), line)
		}
	}
}

func (e *erasure) surveyEvent(line []byte) {
	var parser envelope.Parser
	var event envelope.Event
	if parser.Parse(line, &event) != nil {
		return
	}
	for i, op := range event.Ops {
		if op.Type.IsRelation() || !e.take(string(op.ID), op.Data) {
			continue
		}
		// Ops that have no event of their own are caused by their run's start.
		isPair := bytes.Equal(event.Cause, e.previous.ID) && (string(e.previous.Kind) != envelope.RunStarted || string(op.Label) == "run")
		if i == 0 && isPair {
			e.events[string(event.Cause)] = true
		}
	}
	e.previous = event
}

// take notes the texts and the content of a record, and reports whether it is one to erase.
func (e *erasure) take(id string, data []byte) bool {
	if !e.ids[id] {
		return false
	}
	e.seen[id] = true
	var visit func(key, value gjson.Result) bool
	visit = func(key, value gjson.Result) bool {
		runes := []rune(strings.TrimSpace(value.Str))
		hash, isContent := layout.ContentHash(value.Str)
		switch {
		case isName([]string{key.Str}):
		case value.Type == gjson.JSON:
			value.ForEach(visit)
		case isContent:
			e.contents[hash] = true
		case len(runes) >= minQuoteRunes && strings.Contains(value.Str, " ") && !hasMark([]byte(value.Str)):
			e.quotes.add(string(runes[:min(len(runes), maxQuoteRunes)]))
		}
		return true
	}
	return visit(gjson.Result{}, gjson.ParseBytes(data))
}

// CheckIDs fails if the survey has not met one of the ids.
func (s *Scrubber) CheckIDs() error {
	for _, id := range slices.Sorted(maps.Keys(s.erasure.ids)) {
		if !s.erasure.seen[id] {
			return fmt.Errorf("node or fact %.80q %w", id, eventlog.ErrNotFound)
		}
	}
	return nil
}

// entry scrubs one entry of a journal.
func (s *Scrubber) entry(text []byte) []byte {
	heading, _, _ := bytes.Cut(text, []byte("\n"))
	for id := range s.erasure.ids {
		if bytes.HasSuffix(bytes.TrimSpace(heading), []byte(": "+plain.Markdown(id))) {
			text = eraseAfter(text, "- Task: ", "- Outcome: ")
		}
	}
	return s.Text(text)
}

// eraseAfter erases the rest of each line that starts with one of the labels.
func eraseAfter(text []byte, labels ...string) (out []byte) {
	for line := range bytes.Lines(text) {
		for _, label := range labels {
			if bytes.HasPrefix(line, []byte(label)) {
				line = slices.Concat([]byte(label+Erased), line[len(bytes.TrimRight(line, "\r\n")):])
			}
		}
		out = append(out, line...)
	}
	return out
}
