package service

import (
	"context"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/moment"
	"github.com/foldlog/foldlog/memory"
)

type remember struct {
	Text       string   `key:"text,required,stdin" model:"the fact, with why it holds, in a few sentences" help:"the fact"`
	Title      string   `key:"title" model:"" help:"a short name for the fact"`
	Kind       string   `key:"kind" model:"" help:"lesson, reference, decision, incident, note, task-log, summary or your own; default note"`
	Tags       []string `key:"tags,commas" model:"topics to find it by" help:"tags, with commas between (<a,b>)"`
	Supersedes string   `key:"supersedes" model:"" help:"the <ID> of the fact that this one replaces"`
	Expires    deadline `key:"expires" model:"when it stops holding: a date, or a span from now such as 7d" help:"<WHEN> it stops holding: the end of a date, a time, or a span from now such as 12h or 7d"`
	Force      bool     `key:"force" model:"" help:"store it even if it is nearly a duplicate"`
	learning
}

func (remember) about() About {
	return recording(Model, "remember [TEXT]", "Store a fact and print its id; without TEXT, read it from stdin",
		`"The billing API allows 50 requests a second" --kind reference --tags billing,limits`)
}

func (r remember) do(ctx context.Context, c *call) (memory.Receipt, error) {
	return c.learner().Remember(ctx, memory.Note{Text: r.Text, Title: r.Title, Kind: r.Kind, Tags: r.Tags, Supersedes: r.Supersedes, Expires: time.Time(r.Expires), Force: r.Force})
}

// deadline is written as until is, but an age counts forward from now.
type deadline time.Time

func (d *deadline) UnmarshalText(text []byte) error {
	if span, ok := moment.Age(string(text)); ok {
		*d = deadline(time.Now().Add(span))
		return nil
	}
	return (*until)(d).UnmarshalText(text)
}

// learning is for a request that writes one thing to the memory.
type learning struct{}

func (learning) print(out *screen.Screen, r memory.Receipt) {
	if r.Warning != "" {
		out.Note("warning: " + r.Warning)
	} else if r.Existing {
		out.Note("the memory already says this, so nothing was written")
	}
	out.Line("%s", r.ID)
}
