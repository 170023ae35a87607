package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/memory"
)

// ListEntities asks for the live entities, the last changed first.
type ListEntities struct {
	written
	Type  string `key:"kind" flag:"type" help:"only this type"`
	Limit int    `key:"limit" min:"0" help:"at most <N>; 0 is no limit"`
}

func (ListEntities) about() About {
	return recalling(Stream, "entity list", "List entities, the last changed first", "--type service")
}

func (r ListEntities) do(ctx context.Context, c *call) ([]memory.Entity, error) {
	return c.memory.Entities(ctx, r.filter(c, r.Type, r.Limit))
}

func (ListEntities) print(out *screen.Screen, entities []memory.Entity) {
	var rows [][]string
	for _, e := range entities {
		flag := factFlag(memory.Fact{Status: memory.Live, Conflicts: e.Conflicts})
		names := screen.Join(" ", flag, screen.Short(e.Label)) + screen.Aside(strings.Join(e.Aliases, ", "))
		rows = append(rows, []string{e.Key, cmp.Or(e.Type, "-"), screen.Time(e.UpdatedMS), names})
	}
	out.Listing(rows, "no entities to list")
}
