package scrub

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// A copy from before a purge has each text, and the purged copy has a mark in
// its place. Comparing the two tells the scrubber exactly what became of all
// that they share, and gives it the texts for what only the older copy has.

// identity returns what no purge changes of a line, or the empty string if it has no id.
func identity(line []byte) string {
	if !isJSON(line) || !rawjson.IsObject(line) || rawjson.Member(line, "id") == nil {
		return ""
	}
	return string(rawjson.Member(line, "id")) + string(rawjson.Member(line, "ts_ms"))
}

// SameStream reports whether two versions of an append-only file differ only as a purge makes them.
func SameStream(name string, a, b []byte) bool {
	return slices.EqualFunc(slices.Collect(Units(name, a)), slices.Collect(Units(name, b)), sameUnit)
}

// SameStart is SameStream, but either version may go on for longer.
func SameStart(name string, a, b []byte) bool {
	first, second := slices.Collect(Units(name, a)), slices.Collect(Units(name, b))
	n := min(len(first), len(second))
	return slices.EqualFunc(first[:n], second[:n], sameUnit)
}

func sameUnit(a, b []byte) bool {
	a, b = trim(a), trim(b)
	if bytes.Equal(a, b) {
		return true
	}
	if id := identity(a); id != "" {
		return id == identity(b)
	}
	return SameText(a, b)
}

// SameText reports whether two texts differ only as a purge makes them.
func SameText(a, b []byte) bool {
	return fits(essence(a), essence(b)) || fits(essence(b), essence(a))
}

// essence drops what a purge may change without leaving a mark: hashes, and the escapes of a JSON string.
func essence(text []byte) []byte {
	if isJSON(text) {
		text = []byte(flat(gjson.ParseBytes(text)))
	}
	var out []byte
	for start, end := 0, 0; end <= len(text); end++ {
		if end < len(text) && isHex(text[end]) {
			continue
		}
		if end-start < 32 {
			out = append(out, text[start:end]...)
		}
		out = append(out, text[end:min(end+1, len(text))]...)
		start = end + 1
	}
	return bytes.ReplaceAll(out, []byte(Erased), []byte(Mark))
}

func flat(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.String() + "\x00"
	}
	var b strings.Builder
	value.ForEach(func(key, value gjson.Result) bool {
		b.WriteString(key.Str + "\x00" + flat(value))
		return true
	})
	return b.String()
}

func fits(old, now []byte) bool {
	_, ok := gaps(old, bytes.Split(now, []byte(Mark)))
	return ok
}

// gaps returns what old has between the pieces, which must make up the rest of it.
func gaps(old []byte, pieces [][]byte) (found [][]byte, ok bool) {
	last := len(pieces) - 1
	rest, ok := bytes.CutPrefix(old, pieces[0])
	if !ok || last == 0 {
		return nil, ok && len(rest) == 0
	}
	if rest, ok = bytes.CutSuffix(rest, pieces[last]); !ok {
		return nil, false
	}
	for _, piece := range pieces[1:last] {
		i := bytes.Index(rest, piece)
		if i < 0 {
			return nil, false
		}
		found, rest = append(found, rest[:i]), rest[i+len(piece):]
	}
	return append(found, rest), true
}

// learnTexts takes the texts that marks have replaced, unless they could be read in two ways.
func (s *Scrubber) learnTexts(old, now []byte) {
	pieces := bytes.Split(now, []byte(Mark))
	old = s.rehash(old)
	found, ok := gaps(old, pieces)
	if !ok {
		return
	}
	// The piece after a gap could have been placed later if it also occurs in the next gap.
	ambiguous := func(i int) bool {
		if i < 0 || i+1 == len(found) {
			return false
		}
		piece := pieces[i+1]
		return len(piece) == 0 || bytes.Contains(slices.Concat(piece[1:], found[i+1]), piece)
	}
	for i, text := range found {
		clipped := bytes.HasPrefix(pieces[i+1], []byte("…"))
		if ambiguous(i-1) || ambiguous(i) || clipped {
			continue
		}
		// The mark may stand for an escaped form of the text that the person gave.
		for _, form := range [...]string{string(text), string(decoded(text))} {
			if checkText(form) == nil {
				s.texts.add(strings.TrimSpace(form))
			}
		}
	}
}

// LearnFile notes what became of an ordinary file, or of a commit's message.
func (s *Scrubber) LearnFile(old, now []byte) {
	s.pin(old, now)
	s.learnDocument(old, now)
}

func (s *Scrubber) learnDocument(old, now []byte) {
	if isJSON(old) && isJSON(now) {
		s.learnJSON(gjson.ParseBytes(old), gjson.ParseBytes(now))
	} else {
		s.learnTexts(old, now)
	}
}

func (s *Scrubber) learnJSON(old, now gjson.Result) {
	switch {
	case old.Raw == now.Raw:
	case now.Type == gjson.String:
		s.learnString(old.String(), now.Str)
	case old.IsArray() && now.IsArray():
		was, is := old.Array(), now.Array()
		for i := range min(len(was), len(is)) {
			s.learnJSON(was[i], is[i])
		}
	case old.IsObject() && now.IsObject():
		s.learnMembers(old.Map(), now.Map())
	}
}

func (s *Scrubber) learnMembers(old, now map[string]gjson.Result) {
	for key, value := range old {
		if other, kept := now[key]; kept {
			if key != "edits" { // they are learned from the values that they make
				s.learnJSON(value, other)
			}
			delete(old, key)
			delete(now, key)
		}
	}
	if len(old) != 1 || len(now) != 1 { // with more, nothing says which key became which
		return
	}
	was, is := slices.Collect(maps.Keys(old))[0], slices.Collect(maps.Keys(now))[0]
	s.learnTexts([]byte(was), []byte(is))
	s.learnJSON(old[was], now[is])
}

func (s *Scrubber) learnString(old, now string) {
	oldHash, wasContent := layout.ContentHash(old)
	newHash, isContent := layout.ContentHash(now)
	if wasContent && isContent {
		s.LearnContent(oldHash, newHash)
	} else if strings.Count(now, Mark) > strings.Count(old, Mark) {
		s.strings[old] = []byte(now)
		s.learnTexts([]byte(old), []byte(now))
	}
}

// LearnContent notes what became of attached content.
func (s *Scrubber) LearnContent(old, now string) {
	if _, known := s.contents[old]; known {
		return
	}
	if old == now {
		s.setContent(old, nil)
	} else if data := s.Read(now); data != nil {
		s.setContent(old, data)
		s.learnDocument(s.Read(old), data)
	}
}

// LearnStream notes what became of each unit of an append-only file. The purged version may go on for longer.
func (s *Scrubber) LearnStream(name string, old, now []byte) {
	was, is := slices.Collect(Units(name, old)), slices.Collect(Units(name, now))
	for i := range min(len(was), len(is)) {
		s.learnUnit(name, trim(was[i]), trim(is[i]))
	}
}

// LearnByID notes what became of the lines that two unrelated versions of a stream both have.
func (s *Scrubber) LearnByID(name string, old, now []byte) {
	purged := map[string][]byte{}
	for line := range bytes.Lines(now) {
		purged[identity(trim(line))] = trim(line)
	}
	delete(purged, "")
	for line := range bytes.Lines(old) {
		if is := purged[identity(trim(line))]; is != nil {
			s.learnUnit(name, trim(line), is)
		}
	}
}

func (s *Scrubber) learnUnit(name string, old, now []byte) {
	if _, known := s.done[sha256.Sum256(old)]; known {
		return
	}
	s.pin(old, now)
	isRecord := isLines(name) && isJSON(old) && isJSON(now) && rawjson.IsObject(old) && rawjson.IsObject(now)
	if isRecord && isLog(name) {
		s.learnOps(old, now)
	} else if isRecord {
		s.renameFact(old, now)
		s.learnErased(factID(old), old, now)
	}
	if !bytes.Equal(old, now) {
		s.learnDocument(old, now)
	}
}

func (s *Scrubber) learnErased(id string, old, now []byte) {
	if bytes.Count(now, []byte(Erased)) > bytes.Count(old, []byte(Erased)) {
		s.erasure.ids[id] = true
	}
}

func (s *Scrubber) learnOps(old, now []byte) {
	var was, is envelope.Event
	s.parser.Reset()
	if s.parser.Parse(old, &was) != nil || s.parser.Parse(now, &is) != nil || len(was.Ops) != len(is.Ops) {
		return
	}
	for i, op := range was.Ops {
		before, after := heldBy(op), heldBy(is.Ops[i])
		for k := range min(len(before), len(after)) {
			s.learnHeld(before[k], after[k])
		}
		if !op.Type.IsRelation() && (len(before) == 0 || before[0].isRevision) {
			s.learnErased(string(op.ID), op.Data, is.Ops[i].Data)
		}
	}
}

func (s *Scrubber) learnHeld(old, now held) {
	s.values.note(old, now)
	if old.Content != "" && now.Content != "" {
		s.LearnContent(old.Content, now.Content)
	} else if old.Hash != now.Hash {
		s.learnDocument(s.values.old.value(old.key(), s.Read), s.values.now.value(now.key(), s.Read))
	}
}
