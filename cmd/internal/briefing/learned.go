package briefing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// learned lists the newest facts and entities. If they cannot be read it says
// so, because the rest of the briefing is still worth having.
func (r reader) learned(ctx context.Context, l *ledger.Ledger, deadline time.Time) (facts, entities *section) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	facts, entities = &section{title: "Facts, newest first", weight: 7}, &section{title: "Known entities", weight: 1, inline: true}
	m := memory.Open(l)
	defer m.Close()
	var err error
	if r.until.IsZero() {
		err = r.liveNow(ctx, m, facts, entities)
	} else {
		err = r.liveThen(ctx, m, facts)
	}
	if err != nil {
		*facts = section{title: "Facts", weight: 1}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		facts.add("They are still being indexed. The first recall finishes that, and so takes longer.")
	} else if err != nil {
		facts.add("They could not be read: %s", quote(err.Error(), 2*r.width))
	}
	return facts, entities
}

func (r reader) liveNow(ctx context.Context, m *memory.Memory, facts, entities *section) error {
	counts, err := m.Counts(ctx)
	if err != nil {
		return err
	}
	facts.total, entities.total = counts.Facts, counts.Entities
	list, err := m.List(ctx, memory.Filter{Limit: r.most})
	for _, f := range list {
		r.fact(facts, f)
	}
	if err != nil || counts.Entities == 0 {
		return err
	}
	known, err := m.Entities(ctx, memory.Filter{Limit: r.most})
	for _, e := range known {
		entities.add("%s", quoteName(e.Key, 64))
	}
	return err
}

// liveThen goes by the clock, since facts have no place in the order of events.
func (r reader) liveThen(ctx context.Context, m *memory.Memory, facts *section) error {
	list, err := m.List(ctx, memory.Filter{Until: r.until, All: true, Limit: 4 * r.most})
	facts.partial = len(list) == 4*r.most
	for _, f := range list {
		if f.Status != memory.Live {
			detail, err := m.Show(ctx, f.ID)
			if err != nil {
				return err
			} else if slices.ContainsFunc(detail.Chain, func(next memory.Fact) bool {
				return next.Supersedes == f.ID && next.TimeMS <= r.until.UnixMilli()
			}) {
				continue
			}
		}
		f.Conflicts = nil
		r.fact(facts, f)
	}
	return err
}

func (r reader) fact(s *section, f memory.Fact) {
	text := cmp.Or(f.Text, f.Title)
	if !strings.HasPrefix(text, f.Title) {
		text = f.Title + ": " + text
	}
	line := "-"
	if f.TimeMS != 0 {
		line += " " + day(f.TimeMS)
	}
	if f.Kind != "" && f.Kind != "note" {
		line += " " + quoteName(f.Kind, 30)
	}
	if len(f.Conflicts) > 0 {
		line += " [" + name(f.ID) + " conflicts with " + name(f.Conflicts[0]) + "]"
	}
	s.add("%s %s", line, quote(text, r.width*5/4))
}
