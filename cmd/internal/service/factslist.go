package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/memory"
)

// ListFacts asks for facts, newest first.
type ListFacts struct {
	written
	Kind  string `key:"kind" help:"only this kind"`
	All   bool   `key:"all" help:"superseded, forgotten and expired ones too"`
	Limit int    `key:"limit" default:"20" min:"0" help:"at most <N>; 0 is no limit"`
}

// written picks facts or entities by their tags and their time.
type written struct {
	Tags  []string `key:"tags,commas" flag:"tag" help:"only those with this tag"`
	Since since    `key:"since" help:"only those written since <WHEN>: a date, a time, or an age such as 12h, 7d or 2w"`
	Until until    `key:"until" help:"only those written up to <WHEN>; a date includes that day"`
}

func (w written) filter(c *call, kind string, limit int) memory.Filter {
	return memory.Filter{Kind: kind, Tags: w.Tags, Since: time.Time(w.Since), Until: time.Time(w.Until), Run: c.scope.Run, Limit: limit}
}

func (ListFacts) about() About {
	return recalling(Stream, "facts list", "List facts, newest first", "--kind lesson --since 7d")
}

func (r ListFacts) do(ctx context.Context, c *call) ([]memory.Fact, error) {
	filter := r.filter(c, r.Kind, r.Limit)
	filter.All = r.All
	return c.memory.List(ctx, filter)
}

func (ListFacts) print(out *screen.Screen, facts []memory.Fact) {
	out.Listing(factRows(facts), "no facts to list")
}

func factRows(facts []memory.Fact) (rows [][]string) {
	for _, f := range facts {
		rows = append(rows, []string{f.ID, cmp.Or(f.Kind, "-"), factTime(f.TimeMS), screen.Join(" ", factFlag(f), screen.Short(f.Headline()), hashTags(f.Tags))})
	}
	return rows
}

func factTime(ms int64) string {
	if ms == 0 {
		return "undated"
	}
	return screen.Time(ms)
}

func factFlag(f memory.Fact) string {
	if len(f.Conflicts) > 0 {
		return "[in conflict with " + strings.Join(f.Conflicts, ", ") + "]"
	}
	if f.Status != memory.Live && f.Kind != "retraction" {
		return "[" + string(f.Status) + "]"
	}
	if f.Review != nil {
		return "[" + f.Doubt() + "]"
	}
	if f.ExpiresMS != 0 {
		return "[expires " + screen.Time(f.ExpiresMS) + "]"
	}
	return ""
}

func hashTags(tags []string) string {
	if len(tags) == 0 {
		return ""
	}
	return "#" + strings.Join(tags, " #")
}
