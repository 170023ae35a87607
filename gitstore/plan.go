package gitstore

import (
	"context"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// divergence is how our branch stands to the remote's.
type divergence struct {
	remoteTip git.Hash     // zero if the remote lacks the branch
	base      git.Commit   // the newest commit of ours that the remote has; with rewound, its past position
	ahead     []git.Commit // ours that were never published, oldest first
	rewound   bool
}

// diverge compares HEAD with the remote's branches. It must see the remote-tracking refs before they move.
func (s *session) diverge(ctx context.Context, up upstream, tips map[string]git.Hash, opts SyncOptions) (d divergence, err error) {
	if s.branch() != up.branch {
		return d, errSwitched
	}
	d.remoteTip = tips[up.branch]
	if d.ahead, d.base, err = s.Since(s.head.Hash, d.remoteTip); err != nil {
		return d, err
	}
	if d.remoteTip.IsZero() {
		err = s.startAtShared(&d, tips)
	}
	if err != nil || opts.Resend || len(tips) == 0 { // a remote with no branch at all is a new one
		return d, err
	}
	withdrawn, err := s.withdrawn(ctx, up, d.remoteTip, d.ahead)
	if err != nil || withdrawn.base.Hash.IsZero() {
		return d, err
	}
	if err := s.repo.notePublished(up, withdrawn.base.Hash); err != nil {
		return d, err
	}
	if d.remoteTip.IsZero() {
		err := fmt.Errorf("%w: the branch %s was deleted from %s; nothing was changed or sent", eventlog.ErrConflict, up.branch, up.remote)
		return d, remedy.Repeat(err, "publish it again", "resend", "")
	}
	d.base, d.rewound = withdrawn.base, true
	if !withdrawn.commit.Hash.IsZero() {
		d.ahead, _, err = s.Since(s.head.Hash, withdrawn.commit.Hash)
	}
	return d, err
}

// startAtShared leaves out of a new branch's commits those that the remote has on its other branches.
func (s *session) startAtShared(d *divergence, tips map[string]git.Hash) error {
	for _, tip := range tips {
		ahead, base, err := s.Since(s.head.Hash, tip)
		if err != nil {
			return err
		}
		if len(ahead) < len(d.ahead) {
			d.ahead, d.base = ahead, base
		}
	}
	edge, err := s.Shallow()
	if len(d.ahead) > 0 && slices.Contains(edge, d.ahead[0].Hash) { // it came from a remote
		d.base, d.ahead = d.ahead[0], d.ahead[1:]
	}
	return err
}

// checkDeepEnough fails if the commits that are ahead of the remote go back to the edge of a shallow clone.
func (s *session) checkDeepEnough(up upstream, ahead []git.Commit) error {
	edge, err := s.Shallow()
	if len(ahead) == 0 || !slices.Contains(edge, ahead[0].Hash) {
		return err
	}
	err = fmt.Errorf("%w: this shallow clone shares no commit with %s/%s", eventlog.ErrConflict, up.remote, up.branch)
	return remedy.Run(err, "fetch the older commits", "git", "fetch", "--unshallow")
}

// ourSteps reads our side of a divergence, and refuses what must not be published.
func (s *session) ourSteps(ctx context.Context, up upstream, d divergence, prefer Side) ([]step, error) {
	if err := s.checkDeepEnough(up, d.ahead); err != nil {
		return nil, err
	}
	if err := s.Complete(ctx, up.remote, append(withParents(d.ahead), d.remoteTip, d.base.Hash)...); err != nil {
		return nil, unreachable(up.remote, err)
	}
	steps, err := s.steps(ctx, d.ahead)
	if err != nil {
		return nil, err
	}
	if prefer != Theirs {
		if err := s.refuseRemoval(steps, up.remote); err != nil {
			return nil, err
		}
	}
	return steps, s.refuseDamage(steps)
}

// planJoin makes the commits that bring the two sides together, and moves no
// ref. It returns nil if HEAD can be published as it is.
func (s *session) planJoin(ctx context.Context, up upstream, d divergence, opts SyncOptions) (*join, error) {
	steps, err := s.ourSteps(ctx, up, d, opts.Prefer)
	if err != nil {
		return nil, err
	}
	j := &join{replayer: replayer{session: s}, upstream: up.remote + "/" + up.branch, opts: opts, base: d.base, messages: map[string]bool{}}
	if d.remoteTip.IsZero() || d.remoteTip == d.base.Hash {
		sound, err := s.publishable(steps, d.remoteTip.IsZero())
		if err != nil || sound == len(steps) {
			return nil, err
		}
		if sound > 0 {
			j.base = steps[sound-1].commit
		}
		j.tip, steps = j.base, steps[sound:]
	} else if err := j.startAt(d.remoteTip); err != nil {
		return nil, err
	}
	if err := j.readTheirs(d.rewound); err != nil {
		return nil, err
	}
	irregular := slices.ContainsFunc(steps, step.irregular)
	if irregular || d.rewound || j.theirs.rewrites {
		j.reordered = true
		if err := j.rememberLines(j.base.Tree); err != nil {
			return nil, err
		}
	}
	if irregular {
		// The replay leaves out our rewrites, so damage that they mended would come back.
		all, err := s.streams(j.tip.Tree)
		if err != nil {
			return nil, err
		}
		if err := all.check(j.upstream); err != nil {
			return nil, remedy.Run(err, "mend it in a new clone, before syncing from there", "foldlog", "repair")
		}
	}
	return j, j.replay(ctx, steps)
}

// startAt makes the remote's tip the one to build on.
func (j *join) startAt(remoteTip git.Hash) (err error) {
	if j.tip, err = j.ReadCommit(remoteTip); err != nil {
		return err
	}
	behind, _, err := j.Since(remoteTip, j.head.Hash)
	for _, c := range behind {
		j.messages[c.Message] = true
	}
	j.received = len(behind)
	return err
}
