package briefing

import (
	"cmp"
	"context"
	"errors"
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
	if !r.until.IsZero() {
		m = m.AsOf(r.g, r.until)
	}
	defer m.Close()
	err := r.live(ctx, m, facts, entities)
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

func (r reader) live(ctx context.Context, m *memory.Memory, facts, entities *section) error {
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
	if f.Review != nil {
		line += " [review " + name(f.ID) + ": " + name(f.Review[0]) + " of its run was reverted]"
	}
	s.add("%s %s", line, quote(text, r.width*5/4))
}
