package query

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

func (s *session) facts() anyTable {
	all := sync.OnceValue(func() []memory.Fact {
		facts, err := s.Facts(s.ctx)
		s.fail(err)
		return facts
	})
	places := sync.OnceValue(func() map[fold.ID]int {
		places := map[fold.ID]int{}
		for i, f := range all() {
			places[fold.ID(f.ID)] = i + 1
		}
		return places
	})
	return &table[memory.Fact]{
		s: s, name: "facts", doc: "every version of every fact", key: func(f memory.Fact) int64 { return hash(f.ID) },
		scan: func(yield func(memory.Fact) bool) { slices.Values(all())(yield) },
		columns: []column[memory.Fact]{
			text("id", "", func(f memory.Fact) string { return f.ID }),
			text("status", "live, superseded, forgotten and so on", func(f memory.Fact) memory.Status { return f.Status }),
			text("kind", "", func(f memory.Fact) string { return f.Kind }),
			text("title", "", func(f memory.Fact) string { return f.Title }),
			text("text", "", func(f memory.Fact) string { return f.Text }),
			text("tags", "a JSON array", tagsJSON),
			text("supersedes", "", func(f memory.Fact) string { return f.Supersedes }),
			flag("review", "1 if a patch of its run was reverted", func(f memory.Fact) bool { return f.Review != nil }),
			text("run", "the run that taught it", func(f memory.Fact) fold.ID { return lineage.Fact{DerivedFrom: f.DerivedFrom}.Run(s.g) }),
			optional("created_ms", "", func(f memory.Fact) (int64, bool) { return f.TimeMS, f.TimeMS != 0 }),
		},
		indexes: []index[memory.Fact]{byID("id", 1, func(id fold.ID) iter.Seq[memory.Fact] {
			place := places()[id]
			return slices.Values(all()[max(place-1, 0):place])
		})},
	}
}

func tagsJSON(f memory.Fact) string {
	tags, _ := json.Marshal(append([]string{}, f.Tags...))
	return string(tags)
}

func (s *session) events() anyTable {
	lines := &window{s: s}
	from := func(first int) iter.Seq[fold.Origin] {
		return func(yield func(fold.Origin) bool) {
			for seq := max(first, 1); seq <= s.g.Events(); seq++ {
				event, _ := s.g.EventAt(seq)
				if !yield(event) {
					return
				}
			}
		}
	}
	return &table[fold.Origin]{
		s: s, name: "events", doc: "the log", key: func(e fold.Origin) int64 { return int64(e.Seq) }, scan: from(1),
		columns: []column[fold.Origin]{
			integer("seq", "its place, from 1; this, and not the time, orders events", func(e fold.Origin) int64 { return int64(e.Seq) }),
			text("id", "", func(e fold.Origin) string { return e.EventID }),
			text("kind", "such as patch.proposed", func(e fold.Origin) string { return e.Kind }),
			text("actor", "", func(e fold.Origin) string { return e.Actor.String() }),
			text("run", "", func(e fold.Origin) fold.ID { return e.RunID }),
			integer("ts_ms", "", func(e fold.Origin) int64 { return e.TimeMS }),
			text("cause", "the id of the event that caused it", func(e fold.Origin) string { return lines.read(e).CausationID }),
			text("payload", "JSON", func(e fold.Origin) string { return string(lines.read(e).Payload) }),
		},
		indexes: []index[fold.Origin]{
			byInteger("seq", false, from(1), func(seq int64) iter.Seq[fold.Origin] { return one(s.g.EventAt(int(seq))) }),
			byID("id", 1, func(id fold.ID) iter.Seq[fold.Origin] { return one(s.g.Event(string(id))) }),
			byInteger("seq", true, from(1), func(seq int64) iter.Seq[fold.Origin] { return from(int(seq)) }),
			byInteger("ts_ms", true, from(1), func(ms int64) iter.Seq[fold.Origin] { return from(s.g.EventsBefore(time.UnixMilli(ms)) + 1) }),
		},
	}
}

// window holds one stretch of the log, since the graph keeps no payloads.
type window struct {
	s      *session
	events map[string]eventlog.Event
	ahead  int // how many bytes to read past the wanted event; it grows with each miss
}

const windowBytes = 32 << 20

func (w *window) read(wanted fold.Origin) eventlog.Event {
	event, held := w.events[wanted.EventID]
	if held {
		return event
	}
	w.events, w.ahead = map[string]eventlog.Event{}, min(4*w.ahead+64<<10, windowBytes)
	size, past := 0, 0
	for e, err := range eventlog.Scan(w.s.ctx, w.s.Log, wanted.Segment) {
		if err != nil || past > w.ahead {
			w.s.fail(err)
			break
		}
		if !held && size > windowBytes {
			size = 0
			clear(w.events)
		}
		bytes := len(e.Payload) + 256
		w.events[e.ID], held = e, held || e.ID == wanted.EventID
		size += bytes
		if held {
			past += bytes
		}
	}
	if !held {
		w.s.fail(fmt.Errorf("%w: the log was replaced during the query; repeat it", eventlog.ErrConflict))
	}
	return w.events[wanted.EventID]
}
