package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/autosync"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
)

type syncRepo struct {
	Remote string        `key:"remote" help:"the remote's <NAME>; default the branch's own, else origin"`
	Prefer gitstore.Side `key:"prefer" help:"whose version of a file that both changed stands: ours or theirs (<SIDE>)"`
	Resend bool          `key:"resend" help:"send back what was force-pushed away from the remote"`
	Auto   autosync.Mode `key:"auto,shell" help:"set automatic sync for this clone to on, off, or receive, which pushes nothing (<MODE>)"`
	// Queued is how automatic sync starts its process.
	Queued bool `key:"queued,shell" help:"what automatic sync starts in the background; there is no need to give it by hand"`
}

type synced struct {
	gitstore.Synced
	after gitstore.Status
}

func (syncRepo) about() About {
	about := inRepo(Stream, "sync", "Fetch, replay our runs after the remote's, and push", "")
	about.syncs = true
	return about
}

func (r syncRepo) do(ctx context.Context, c *call) (synced, error) {
	c.synced = true
	notes := autosync.Of(c.ledger.Repo())
	switch {
	case r.Auto == autosync.Off:
		return synced{}, notes.SetMode(r.Auto)
	case r.Auto != "" && r.Auto != autosync.On && r.Auto != autosync.Receive:
		return synced{}, Usage("auto is on, off or receive, and not %q", r.Auto)
	case r.Queued:
		return synced{}, notes.Serve(func() { c.syncQueued(ctx) })
	}
	if c.Sync || r.Auto != "" || notes.Mode() != autosync.Off {
		if err := c.commitDue(ctx); err != nil {
			return synced{}, err
		}
	}
	result, err := c.syncNow(ctx, gitstore.SyncOptions{Remote: r.Remote, Prefer: r.Prefer, Resend: r.Resend, ReceiveOnly: r.Auto == autosync.Receive})
	s := synced{Synced: result}
	if err != nil {
		return s, err
	}
	if c.scope.Printed {
		s.after, _ = c.ledger.Repo().Status()
	}
	if r.Auto != "" {
		err = notes.SetMode(r.Auto)
	}
	return s, err
}

// syncNow syncs, and keeps the outcome for status.
func (c *call) syncNow(ctx context.Context, opts gitstore.SyncOptions) (gitstore.Synced, error) {
	result, err := c.ledger.Sync(ctx, opts)
	for _, clash := range result.Clashes {
		c.warn("clash: " + clash.String())
	}
	autosync.Of(c.ledger.Repo()).Record(err, nil)
	return result, err
}

func (r syncRepo) print(out *screen.Screen, s synced) {
	if r.Auto == autosync.Receive {
		out.Line("Received %s from %s. Automatic sync receives, and pushes nothing.", plain.Count(s.Received, "commit"), s.Upstream)
		return
	}
	if r.Auto != "" {
		out.Line("Automatic sync is %s.", r.Auto)
	}
	if s.Upstream == "" {
		return
	}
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
