package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
)

type repair struct {
	Yes bool `key:"yes" help:"do it, keeping a backup"`
}

func (repair) about() About {
	return About{Usage: "repair", Help: "Show how a damaged log can be mended, and with --yes mend it", Example: "--yes", git: needsRepo}
}

func (r repair) do(ctx context.Context, c *call) (gitstore.Repair, error) {
	repo, err := c.unfolded()
	if err != nil {
		return gitstore.Repair{}, err
	}
	work := repo.PlanRepair
	if r.Yes {
		work = repo.Repair
	}
	plan, err := work(ctx)
	return plan, errors.Join(err, repo.Close())
}

func (repair) print(out *screen.Screen, plan gitstore.Repair) {
	for _, f := range plan.Files {
		out.Line("%s", f.Path)
		for _, fix := range f.Fixes {
			out.Line("  %s", fix)
		}
		if f.RewritesHistory {
			out.Line("  The damage is committed, so mending it is a commit that rewrites the file, and check 4 will record that rewrite.")
		}
	}
	switch {
	case len(plan.Files) == 0:
		out.Line("Nothing to repair.")
	case plan.Backup == "":
		out.Line("Nothing was changed. `foldlog repair --yes` does this, keeping every whole event and a backup.")
	default:
		out.Line("Mended %s. The backup is in %s", plain.Count(len(plan.Files), "file"), plan.Backup)
	}
}
