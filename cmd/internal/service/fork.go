package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger"
)

type fork struct {
	Name string `key:"name,required" help:"the new branch"`
	At   string `key:"at" help:"start just after this event, at the end of this run, or at this date or time (<WHEN>)"`
	Dir  string `key:"dir" help:"give it its own worktree in <DIR>, to write in parallel"`
}

func (fork) about() About {
	return inRepo(Stream, "fork NAME", "Make a branch from now or from a past event", "bolder --dir ../bolder")
}

func (r fork) do(ctx context.Context, c *call) (gitstore.Branch, error) {
	return c.ledger.Fork(ctx, ledger.ForkSpec{Name: r.Name, At: r.At, Dir: r.Dir})
}

func (fork) print(out *screen.Screen, b gitstore.Branch) { out.Line("%s", b.Name) }
