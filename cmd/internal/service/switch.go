package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type switchBranch struct {
	Name string `key:"name,required" help:"the branch"`
}

type switched struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

func (switchBranch) about() About {
	return inRepo(Stream, "switch NAME", "Go to another branch, first committing what was recorded on this one", "bolder")
}

func (r switchBranch) do(ctx context.Context, c *call) (switched, error) {
	if c.boundBranch() != "" {
		return switched{}, Usage("this call is bound to the branch %q, so it has no branch to switch", c.boundBranch())
	}
	before, err := c.Graph(ctx)
	if err != nil {
		return switched{}, err
	}
	if err := c.ledger.Switch(ctx, r.Name); err != nil {
		return switched{}, err
	}
	after, err := c.Graph(ctx)
	if err != nil {
		return switched{}, err
	}
	for run := range before.OpenRuns() {
		if _, here := after.Run(run.ID); !here {
			c.warn(fmt.Sprintf("run %s stays open on the branch that you left; switch back to go on with it", run.ID))
		}
	}
	now, err := c.ledger.Repo().Status()
	return switched{now.Branch, now.Commit}, err
}

func (switchBranch) print(out *screen.Screen, s switched) { out.Line("On branch %s.", s.Branch) }
