package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
)

type syncRepo struct {
	Remote string        `key:"remote" help:"the remote's <NAME>; default the branch's own, else origin"`
	Prefer gitstore.Side `key:"prefer" help:"whose version of a file that both changed stands: ours or theirs (<SIDE>)"`
	Resend bool          `key:"resend" help:"send back what was force-pushed away from the remote"`
}

type synced struct {
	gitstore.Synced
	after gitstore.Status
}

func (syncRepo) about() About {
	return inRepo(Stream, "sync", "Fetch, replay our runs after the remote's, and push", "")
}

func (r syncRepo) do(ctx context.Context, c *call) (synced, error) {
	result, err := c.ledger.Sync(ctx, gitstore.SyncOptions{Remote: r.Remote, Prefer: r.Prefer, Resend: r.Resend})
	for _, clash := range result.Clashes {
		c.warn("clash: " + clash.String())
	}
	s := synced{Synced: result}
	if err == nil && c.scope.Printed {
		s.after, _ = c.ledger.Repo().Status()
	}
	return s, err
}

func (syncRepo) print(out *screen.Screen, s synced) {
	out.Line("In step with %s: received %s, sent %d.", s.Upstream, plain.Count(s.Received, "commit"), s.Sent)
	if s.after.UncommittedEvents+s.after.UncommittedFacts == 0 {
		return
	}
	left := plain.Count(s.after.UncommittedEvents, "event")
	if s.after.UncommittedFacts > 0 {
		left += " and " + plain.Count(s.after.UncommittedFacts, "change") + " to the memory"
	}
	out.Line("Not sent, because not committed: %s. Finishing their run, or `foldlog commit`, commits them.", left)
}
