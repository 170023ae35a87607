package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/moment"
)

type prune struct {
	Age string `key:"age" default:"\"30d\"" help:"how long a thing must have been unused"`
	Yes bool   `key:"yes" help:"do it"`
}

func (prune) about() About {
	return inRepo(Shell, "prune [AGE]", "Show, and with --yes remove, old caches, superseded snapshots and idle worktrees", "30d --yes")
}

func (r prune) do(ctx context.Context, c *call) ([]gitstore.Prunable, error) {
	age, ok := moment.Age(r.Age)
	if !ok {
		return nil, Usage("%q is not an age such as 12h, 30d or 8w", r.Age)
	}
	return c.ledger.Prune(ctx, age, r.Yes)
}

func (r prune) print(out *screen.Screen, found []gitstore.Prunable) {
	verb, going := "would remove", 0
	if r.Yes {
		verb = "removed"
	}
	var rows [][]string
	for _, p := range found {
		if p.Kept != "" {
			rows = append(rows, []string{"kept", p.Kind, p.Path, p.Kept})
			continue
		}
		rows = append(rows, []string{verb, p.Kind, p.Path, fmt.Sprintf("%d KiB", (p.Bytes+1023)>>10)})
		going++
	}
	out.Table("", rows)
	if going == 0 {
		out.Line("Nothing to prune.")
	} else if !r.Yes {
		out.Line("Nothing was changed. Add --yes to do it.")
	}
}
