package conformance

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// place is a line of the log.
type place struct{ segment, line int32 }

func (p place) String() string {
	return fmt.Sprintf("%s line %d", eventlog.SegmentPath(int(p.segment)), p.line)
}

// lineChecker makes checks 1, 3, 5 and 7 in one pass over the files as they are, tail and all.
type lineChecker struct {
	*checker
	parser   envelope.Parser
	declared packs.Vocabulary
	reported map[string]bool // undeclared words
	events   map[string]seenEvent
	awaited  map[string]*awaitedPair // by event id
	unread   bool
}

type seenEvent struct {
	place
	ops bool
}

const runRepair = "run `foldlog repair`"

func (c *checker) checkLines(ctx context.Context) {
	l := &lineChecker{checker: c, reported: map[string]bool{}, events: map[string]seenEvent{}, awaited: map[string]*awaitedPair{}}
	l.loadPacks()
	segments, err := c.repo.Segments()
	if err != nil {
		c.envelope.fail("%v; restore the missing file, or correct the manifest", err)
		l.cannotRead("the segments")
		return
	}
	c.checkSegmentFolder(segments)
	for i, name := range segments {
		if err := l.checkSegment(ctx, int32(i), name, len(segments)); err != nil {
			c.envelope.fail("%s: %v; restore it from git, or %s", name, err, runRepair)
			l.cannotRead(name)
		}
		c.progress("checking lines")(int64(i+1), int64(len(segments)))
	}
	l.finishPairs()
}

// cannotRead fails the checks that would have needed something unreadable.
func (l *lineChecker) cannotRead(what string) {
	if !l.unread {
		for _, result := range [...]*Result{l.vocabulary, l.causation, l.pairing} {
			result.fail("%s could not be read, so this check is incomplete; mend what check 1 reports", what)
		}
	}
	l.unread = true
}

func (c *checker) checkSegmentFolder(segments []string) {
	const folder = "state/events"
	entries, _ := fs.ReadDir(c.files, folder)
	for _, entry := range entries {
		if name := folder + "/" + entry.Name(); !slices.Contains(segments, name) {
			c.envelope.fail("%s: the folder may hold only segments; move it elsewhere", name)
		}
	}
}

func (l *lineChecker) checkSegment(ctx context.Context, segment int32, name string, segments int) error {
	file, err := l.files.Open(name)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	defer file.Close()
	at, events, ended := place{segment: segment}, 0, true
	err = envelope.Lines(file, func(line []byte) error {
		at.line++
		if at.line == 1 && len(envelope.TrimBOM(line)) < len(line) {
			line = envelope.TrimBOM(line)
			l.envelope.fail("%s: a byte-order mark, which foldlog skips and other runtimes do not; save the file as UTF-8 without one", at)
		}
		ended = bytes.HasSuffix(line, []byte{'\n'})
		if !envelope.Blank(line) {
			events++
			l.checkLine(at, bytes.Trim(line, " \t\r\n"))
		}
		return ctx.Err()
	})
	if err != nil {
		return fmt.Errorf("after line %d: %w", at.line, err)
	}
	if segments > 1 && !ended {
		l.envelope.fail("%s: a segment must end in a newline; %s", at, runRepair)
	}
	if segment > 0 && events == 0 {
		l.envelope.fail("%s: a later segment must hold an event; remove it if it is the last", name)
	}
	return nil
}

func (l *lineChecker) checkLine(at place, line []byte) {
	var e envelope.Event
	l.parser.Reset()
	if err := l.parser.Parse(line, &e); err != nil {
		advice := runRepair
		if errors.Is(err, envelope.ErrNewer) {
			advice = "upgrade, and check again"
		}
		l.envelope.fail("%s: %v; %s", at, err, advice)
		l.cannotRead(at.String())
		return
	}
	if err := cmp.Or(exactKeys(line, &e), rawjson.Lossless(line)); err != nil {
		l.envelope.fail("%s: %v; %s", at, err, mendWriter)
	}
	l.checkVocabulary(at, &e)
	l.checkPairing(at, &e)
	l.checkCausation(at, &e)
}

func exactKeys(line []byte, e *envelope.Event) error {
	count := 0
	for key, value := range rawjson.Members(line) {
		count++
		if !slices.Contains(envelope.Keys[:], string(key)) {
			return fmt.Errorf("the key %.40q is not one of the envelope's eight", key)
		}
		if string(key) != "actor" {
			continue
		}
		for key := range rawjson.Members(value) {
			if string(key) != "kind" && string(key) != "id" {
				return fmt.Errorf("the actor may have only a kind and an id, not %.40q", key)
			}
		}
	}
	switch {
	case count < len(envelope.Keys):
		return errors.New("causation_id and correlation_id must be written out, even when null")
	case eventlog.Actor{Kind: string(e.ActorKind), ID: "any"}.Validate() != nil:
		return fmt.Errorf("the actor's kind %.40q is not agent, user, system or tool", e.ActorKind)
	}
	return nil
}

func (l *lineChecker) loadPacks() {
	entries, err := fs.ReadDir(l.files, packs.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if name := packs.Dir + "/" + entry.Name(); err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(l.files, name)
		}
	}
	if err == nil {
		l.declared, err = packs.Load(files)
	}
	if err != nil {
		l.vocabulary.fail("%v; correct the pack", err)
	}
}

func (l *lineChecker) checkVocabulary(at place, e *envelope.Event) {
	if e.BadOps != nil {
		l.vocabulary.fail("%s: %v; %s", at, e.BadOps, runRepair)
	}
	for _, op := range e.Ops {
		var word string
		switch label := string(op.Label); {
		case op.Type == envelope.CreateNode && !l.declared.HasKind(label):
			word = fmt.Sprintf("node kind %.60q", label)
		case op.Type == envelope.CreateRelation && !l.declared.HasRelation(label):
			word = fmt.Sprintf("relation %.60q", label)
		}
		if word != "" && !l.reported[word] {
			l.reported[word] = true
			l.vocabulary.fail("%s: the %s is not baseline; declare it in a pack under %s", at, word, packs.Dir)
		}
	}
}

func (l *lineChecker) checkCausation(at place, e *envelope.Event) {
	if _, earlier := l.events[string(e.Cause)]; e.Cause != nil && !earlier {
		l.causation.fail("%s: its cause %.80q is not an earlier event; put back the lost line, or correct the program that wrote it", at, e.Cause)
	} else if e.Cause == nil && !envelope.MayBeRoot(e.Kind) {
		l.causation.fail("%s: %.60q has no cause, and only *.created, *.started and ops events may lack one; record it inside a run", at, e.Kind)
	}
	if first, repeated := l.events[string(e.ID)]; repeated {
		l.causation.fail("%s: the id %.80q was used at %s; if the line is an exact repeat, `foldlog repair` drops it", at, e.ID, first.place)
	} else {
		l.events[string(e.ID)] = seenEvent{at, e.IsOps()}
	}
}
