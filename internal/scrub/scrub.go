// Package scrub takes texts out of what an agent has stored, and keeps the rest
// valid. It knows the forms of the data, and nothing of where that is kept.
//
// A purge stores nothing about its texts. A copy that was not told them
// works them out by comparing its own records with the purged ones; see learn.go.
package scrub

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// The marks mean nothing to JSON, YAML, Markdown or a diff.
const (
	// Mark stands where a purged text was.
	Mark = "«purged»"
	// Erased stands for each text of a record that was purged by its id.
	Erased = "«erased»"
)

// The bounds on a text, in characters.
const (
	minRunes = 4
	maxRunes = 4096
)

type place = eventlog.PurgePlace

// Scrubber rewrites one agent's data. The same line always gets the same result.
// Lines must come in the order of their log, since a value may build on an earlier one.
type Scrubber struct {
	// Read returns attached content by its SHA-256, or nil.
	Read func(hash string) []byte

	texts   matcher
	erasure erasure
	// hashes has the new value of each hash that has changed: of content, an identity, a commit or a fact.
	hashes   map[string]string
	contents map[string][]byte // the new content, by its old hash; nil if it stays
	// done has the result for each line, entry and file so far; nil if it stays.
	done    map[[sha256.Size]byte][]byte
	strings map[string][]byte // whole JSON strings that a purge elsewhere has changed
	values  values
	parser  envelope.Parser

	places, left map[place]bool
}

// New returns a scrubber for some texts and ids. With neither, it changes only what it learns.
func New(texts, ids []string) (*Scrubber, error) {
	s := &Scrubber{
		Read: func(string) []byte { return nil }, erasure: newErasure(ids), values: newValues(),
		hashes: map[string]string{}, contents: map[string][]byte{}, done: map[[sha256.Size]byte][]byte{}, strings: map[string][]byte{},
		places: map[place]bool{}, left: map[place]bool{},
	}
	for i, text := range texts {
		if err := checkText(text); err != nil {
			return nil, fmt.Errorf("%w text %d: %w", eventlog.ErrInvalid, i+1, err)
		}
		s.texts.add(strings.TrimSpace(text))
	}
	return s, nil
}

func checkText(text string) error {
	text = strings.TrimSpace(text)
	switch n := utf8.RuneCountInString(text); {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return errors.New("it is not UTF-8 text")
	case n < minRunes || n > maxRunes:
		return fmt.Errorf("it must have between %d and %d characters", minRunes, maxRunes)
	case strings.Contains(Mark+Erased, text) || hasMark([]byte(text)):
		return fmt.Errorf("it overlaps the marks %s and %s, which a purge leaves", Mark, Erased)
	}
	return nil
}

func hasMark(data []byte) bool {
	return bytes.Contains(data, []byte(Mark)) || bytes.Contains(data, []byte(Erased))
}

// EventKind is that of the event that records a purge. It has no ops.
const EventKind = "purge.created"

// NewEvent returns the id and the line of the event that records a purge. It says only who and when.
func NewEvent(by eventlog.Actor) (id string, line []byte) {
	e := eventlog.Event{ID: eventlog.NewID("event"), TimeMS: time.Now().UnixMilli(), Actor: by, Kind: EventKind, Payload: []byte("{}")}
	return e.ID, e.AppendLine(nil)
}

// EventID returns the id of a line that records a purge, or else the empty string.
func EventID(line []byte) string {
	if !bytes.Contains(line, []byte(EventKind)) {
		return ""
	}
	var parser envelope.Parser
	var e envelope.Event
	if parser.Parse(line, &e) != nil || string(e.Kind) != EventKind {
		return ""
	}
	return string(e.ID)
}

// Finds reports whether data has any of the texts.
func (s *Scrubber) Finds(data []byte) bool { return s.texts.finds(data) }

// Found notes a place that the purge changes.
func (s *Scrubber) Found(kind, name string) {
	s.places[place{Kind: kind, Name: string(s.texts.replace([]byte(name)))}] = true
}

// Leave notes a place that the purge cannot reach.
func (s *Scrubber) Leave(kind, name, why string) {
	s.left[place{Kind: kind, Name: string(s.texts.replace([]byte(name))), Why: why}] = true
}

// CheckName notes a name that has one of the texts, since names stay.
func (s *Scrubber) CheckName(kind, name string) {
	if s.Finds([]byte(name)) {
		s.Leave(kind, name, "the text is in its name")
	}
}

// Report lists the places so far.
func (s *Scrubber) Report() eventlog.Purged {
	return eventlog.Purged{Places: sorted(s.places), Left: sorted(s.left), Branches: []string{}, Pushed: []string{}, Unpushed: []string{}}
}

func sorted(set map[place]bool) []place {
	return append([]place{}, slices.SortedFunc(maps.Keys(set), func(a, b place) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name), strings.Compare(a.Why, b.Why))
	})...)
}

// Rename has a hash replaced wherever it is named from now on. An old hash would confirm a guess at the text.
func (s *Scrubber) Rename(old, now string) {
	if old != now {
		s.hashes[old] = now
	}
}

// rehash replaces the hashes that have changed, in paths of content too. It returns data itself if there is none.
func (s *Scrubber) rehash(data []byte) []byte {
	const shortest, afterFolder = 32, 62
	if len(s.hashes) == 0 {
		return data
	}
	out, copied := data, false
	for end, start := 0, 0; end <= len(data); end++ {
		if end < len(data) && isHex(data[end]) {
			continue
		}
		now := ""
		if end-start == afterFolder && start >= 3 && data[start-1] == '/' {
			if hash := s.hashes[string(data[start-3:start-1])+string(data[start:end])]; hash != "" {
				now = hash[:2] + "/" + hash[2:]
			}
		} else if end-start >= shortest {
			now = s.hashes[string(data[start:end])]
		}
		if now != "" && !copied {
			out, copied = bytes.Clone(data), true
		}
		copy(out[end-len(now):], now)
		start = end + 1
	}
	return out
}

func isHex(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b && b <= 'f' }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Text scrubs data of no known form.
func (s *Scrubber) Text(data []byte) []byte { return s.texts.replace(s.rehash(data)) }

// once returns what rewrite made of the same data before, or else calls it.
func (s *Scrubber) once(data []byte, rewrite func() []byte) []byte {
	key := sha256.Sum256(data)
	out, known := s.done[key]
	if !known {
		out = rewrite()
		s.pin(data, out)
	}
	if out == nil {
		return data
	}
	return out
}

// pin settles what becomes of some data.
func (s *Scrubber) pin(old, now []byte) {
	if bytes.Equal(old, now) {
		now = nil
	}
	s.done[sha256.Sum256(old)] = now
}

func isJSON(data []byte) bool { return rawjson.Validate(data, envelope.MaxDepth) == nil }
