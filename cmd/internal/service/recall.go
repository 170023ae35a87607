package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/memory"
)

// Recall asks for the facts that best match some words.
type Recall struct {
	Query string   `key:"query,required" model:"" help:"words or a whole question"`
	Top   int      `key:"top" default:"5" min:"1" model:"how many to return, at most 25; 5 by default" help:"how many to show (<N>)"`
	Kind  string   `key:"kind" model:"only this kind, such as lesson, reference, decision or entity" help:"only this kind of fact or type of entity, or entity, or relation"`
	Tags  []string `key:"tags,commas" flag:"tag" model:"only facts with all of these tags" help:"only facts with this tag"`
	All   bool     `key:"all" model:"superseded and forgotten facts too" help:"superseded, forgotten, expired and ended ones too"`
	Since since    `key:"since" model:"only what was written since a date, or an age such as 7d" help:"only what was written since <WHEN>: a date, a time, or an age such as 12h, 7d or 2w"`
	Until until    `key:"until" model:"only what was written up to a date, or an age" help:"only what was written up to <WHEN>; a date includes that day"`
	Hops  int      `key:"hops" min:"0" model:"also return what is related to the subject, this many steps away" help:"also show what is related to the question's subject, up to <N> steps away"`
}

func (Recall) about() About {
	return recalling(Model, "recall QUERY...", "Search what the agent has learned", `"what is the billing rate-limit?"`)
}

func (r Recall) do(ctx context.Context, c *call) ([]memory.Hit, error) {
	return c.memory.Recall(ctx, memory.Query{
		Text: r.Query, Top: r.Top, Kind: r.Kind, Tags: r.Tags, All: r.All, Since: time.Time(r.Since), Until: time.Time(r.Until), Hops: r.Hops,
	})
}

func (r Recall) print(out *screen.Screen, hits []memory.Hit) {
	for i, hit := range hits {
		heading := screen.Join("  ", cmp.Or(hit.Entity, hit.ID), hit.Kind, factTime(hit.TimeMS), hashTags(hit.Tags), factFlag(hit.Fact))
		if hit.Via != "" {
			heading += "  (via " + hit.Via + ")"
		}
		printHit(out, i, heading, hit.Title, hit.Snippet)
	}
	if len(hits) == 0 {
		out.Note(fmt.Sprintf("no fact matches %q", plain.Clip(r.Query, 200)))
	}
}
