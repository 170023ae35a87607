package scrub

import (
	"bytes"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

func isLog(name string) bool {
	return name == string(eventlog.Events) || path.Dir(name) == path.Dir(eventlog.SegmentPath(1))
}

func isLines(name string) bool { return strings.HasSuffix(name, ".jsonl") }

// Units cuts an append-only file into what is rewritten as a whole: lines, or the entries of a journal.
func Units(name string, data []byte) iter.Seq[[]byte] {
	if isLines(name) {
		return bytes.Lines(data)
	}
	return func(yield func([]byte) bool) {
		for rest := data; len(rest) > 0; {
			end := 1 + bytes.Index(rest[1:], []byte("\n## "))
			if end == 0 {
				end = len(rest)
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func trim(unit []byte) []byte { return bytes.TrimSpace(envelope.TrimBOM(unit)) }

// Stream scrubs all of an append-only file, or some whole units of it.
func (s *Scrubber) Stream(name string, data []byte) (out []byte) {
	for unit := range Units(name, data) {
		out = append(out, s.Unit(name, unit)...)
	}
	return out
}

// Unit scrubs one of the [Units] of a file.
func (s *Scrubber) Unit(name string, unit []byte) []byte {
	body := trim(unit)
	if len(body) == 0 {
		return unit
	}
	now := s.once(body, func() []byte {
		switch {
		case !isLines(name):
			return s.changed("file", name, body, s.entry(body))
		case !isJSON(body) || !rawjson.IsObject(body):
			return s.changed("file", name, body, s.Text(body))
		case isLog(name):
			return s.event(name, body)
		}
		return s.fact(body)
	})
	if bytes.Equal(now, body) {
		return unit
	}
	return splice(unit, body, now)
}

// changed notes a place if its data has changed, and returns the new data.
func (s *Scrubber) changed(kind, name string, old, now []byte) []byte {
	if !bytes.Equal(old, now) {
		s.Found(kind, name)
	}
	s.checkRest(kind, name, now)
	return now
}

// checkRest notes what is still in data after it was scrubbed.
func (s *Scrubber) checkRest(kind, name string, data []byte) {
	if s.Finds(data) {
		s.Leave(kind, name, "the text is in an id, a key, a number or another part of its structure")
	}
	if s.erasure.quotes.finds(data) {
		s.Leave(kind, name, "it repeats a text of a record that was named by its id")
	}
}

// touches reports whether scrubbing could change some JSON.
func (s *Scrubber) touches(data []byte) bool {
	return len(s.strings) > 0 || s.Finds(data) || !bytes.Equal(s.rehash(data), data)
}

func (s *Scrubber) fact(line []byte) []byte {
	id, now := factID(line), line
	if erase := s.erasure.ids[id]; erase || s.touches(line) {
		now = walk{Scrubber: s, record: true, erase: erase}.rewrite(line)
	}
	s.renameFact(line, now)
	return s.changed("fact", id, line, now)
}

// factID returns a fact's id. One that has none is known by a hash of its line.
func factID(line []byte) string {
	if id, _ := rawjson.Text(line, "id"); id != "" {
		return id
	}
	return "fact_" + digest(rawjson.Clean(line))[:32]
}

// renameFact keeps the lines that supersede a fact without an id pointing at it.
func (s *Scrubber) renameFact(old, now []byte) {
	if id, _ := rawjson.Text(old, "id"); id == "" && !bytes.Equal(old, now) {
		s.Rename(strings.TrimPrefix(factID(old), "fact_"), strings.TrimPrefix(factID(now), "fact_"))
	}
}

func (s *Scrubber) event(file string, line []byte) []byte {
	var e envelope.Event
	s.parser.Reset()
	if s.parser.Parse(line, &e) != nil {
		return s.changed("file", file, line, walk{Scrubber: s, record: true}.rewrite(line))
	}
	payload := e.Payload
	if !e.IsOps() || e.BadOps != nil {
		if erase := s.erasure.events[string(e.ID)]; erase || s.touches(payload) {
			payload = walk{Scrubber: s, record: true, erase: erase}.rewrite(payload)
		}
		return s.changed("event", string(e.ID), line, splice(line, e.Payload, payload))
	}
	datas := make([][]byte, len(e.Ops))
	for i, op := range e.Ops {
		datas[i] = s.opData(op)
	}
	now := line
	for i, op := range slices.Backward(e.Ops) { // from the end, so that the earlier offsets hold
		if !bytes.Equal(datas[i], op.Data) {
			start := cap(line) - cap(op.Data)
			now = slices.Concat(now[:start], datas[i], now[start+len(op.Data):])
			s.Found("node", string(op.ID))
		}
	}
	s.checkRest("event", string(e.ID), now)
	return now
}

func (s *Scrubber) opData(op envelope.Op) []byte {
	erase := s.erasure.ids[string(op.ID)]
	data, rebuilt := op.Data, [][]byte(nil)
	for _, h := range heldBy(op) {
		if now := s.rewriteHeld(h, erase); now != nil {
			data = bytes.Replace(data, h.raw, now, 1)
			rebuilt = append(rebuilt, now)
		}
	}
	if len(data) == 0 || !erase && !s.touches(data) {
		return data
	}
	w := walk{Scrubber: s, record: true, erase: erase, kept: map[*byte]bool{}}
	for _, part := range rebuilt {
		if i := bytes.Index(data, part); i >= 0 {
			w.kept[&data[i]] = true
		}
	}
	return w.rewrite(data)
}
