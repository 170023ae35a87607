package service

import (
	"cmp"
	"context"
	"fmt"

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
	All   bool     `key:"all" model:"superseded and forgotten facts too" help:"superseded, forgotten and ended ones too"`
}

func (Recall) about() About {
	return recalling(Model, "recall QUERY...", "Search what the agent has learned", `"what is the billing rate-limit?"`)
}

func (r Recall) do(ctx context.Context, c *call) ([]memory.Hit, error) {
	return c.memory.Recall(ctx, memory.Query{Text: r.Query, Top: r.Top, Kind: r.Kind, Tags: r.Tags, All: r.All})
}

func (r Recall) print(out *screen.Screen, hits []memory.Hit) {
	for i, hit := range hits {
		heading := screen.Join("  ", cmp.Or(hit.Entity, hit.ID), hit.Kind, factTime(hit.TimeMS), hashTags(hit.Tags), factFlag(hit.Fact))
		printHit(out, i, heading, hit.Title, hit.Snippet)
	}
	if len(hits) == 0 {
		out.Note(fmt.Sprintf("no fact matches %q", plain.Clip(r.Query, 200)))
	}
}
