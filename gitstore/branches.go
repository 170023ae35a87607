package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Branch is one line of an agent's history.
type Branch struct {
	Name    string `json:"name"`
	Current bool   `json:"current"`
	Commit  string `json:"commit"`
	Dir     string `json:"dir"` // where it is checked out, if it is
	LastRun string `json:"last_run"`
	Outcome string `json:"outcome"` // of the last run
	// For a fork: the branch, and the last event that it took from there.
	ForkedFrom string `json:"forked_from"`
	ForkedAt   string `json:"forked_at"`
}

// Branches lists the local branches by name, and then those that only a remote has, as remote/name.
func (r *Repo) Branches() ([]Branch, error) {
	return inSession(r, func(s *session) ([]Branch, error) {
		names, err := s.branchNames()
		branches := make([]Branch, len(names))
		for i, name := range names {
			if err == nil {
				branches[i], err = s.describe(name)
			}
		}
		return branches, err
	})
}

func (s *session) branchNames() ([]string, error) {
	local, err := s.Refs(git.Heads)
	if err != nil {
		return nil, err
	}
	remote, err := s.Refs(git.Remotes)
	remote = slices.DeleteFunc(remote, func(name string) bool {
		_, branch, _ := strings.Cut(name, "/")
		return slices.Contains(local, branch)
	})
	return append(local, remote...), err
}

func (s *session) describe(name string) (Branch, error) {
	tip, err := s.resolveBranch(name)
	if err != nil {
		return Branch{}, err
	}
	b := Branch{Name: name, Current: name == s.branch(), Commit: tip.Hash.String(), Dir: s.checkedOutIn(git.Heads + name).Work}
	const farEnough = 2000 // commits; a fork's start is told only while it is this near
	walked := 0
	for c, err := range s.Ancestors(tip.Hash) {
		if err != nil {
			return b, err
		}
		if fork := c.Trailer("Fork"); fork != "" && (fork == name || strings.HasSuffix(name, "/"+fork)) {
			b.ForkedFrom, b.ForkedAt = c.Trailer("Forked-From"), c.Trailer("Forked-At")
		}
		walked++
		if b.ForkedFrom != "" || walked > farEnough {
			break
		}
	}
	b.LastRun, b.Outcome, err = s.lastRun(tip.Tree)
	return b, err
}

// lastRun asks the log, because a run that was merged or adopted has no commit of its own.
func (s *session) lastRun(tree git.Hash) (id, outcome string, err error) {
	var parser envelope.Parser
	var e envelope.Event
	n, err := s.lastSegment(tree)
	for ; err == nil && n >= 0; n-- {
		var data []byte
		data, err = s.ReadFile(tree, eventlog.SegmentPath(n))
		for len(data) > 0 {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			line := envelope.TrimBOM(data[start:])
			data = data[:start]
			parser.Reset()
			if parser.Parse(line, &e) == nil && string(e.Kind) == envelope.RunFinished {
				id, _ = rawjson.Text(e.Payload, "run_id")
				outcome, _ = rawjson.Text(e.Payload, "outcome")
				return id, outcome, nil
			}
		}
	}
	return "", "", err
}

// resolveAgent is resolveBranch for a branch that must hold an agent.
func (s *session) resolveAgent(name string) (git.Commit, error) {
	tip, err := s.resolveBranch(name)
	if err != nil {
		return tip, err
	}
	for _, sign := range [...]string{logKey, manifestPath} {
		if entry, err := s.Lookup(tip.Tree, sign); err != nil || !entry.Hash.IsZero() {
			return tip, err
		}
	}
	return tip, fmt.Errorf("%w branch %q: it holds no agent, having neither %s nor a log", eventlog.ErrInvalid, name, manifestPath)
}

// resolveBranch finds a local branch, a remote's as remote/name, or origin's of that name.
func (s *session) resolveBranch(name string) (git.Commit, error) {
	if git.CheckName("branch", name) == nil {
		for _, ref := range [...]string{git.Heads + name, git.Remotes + name, git.Remotes + "origin/" + name} {
			if tip, err := s.Resolve(ref); err != nil || !tip.Hash.IsZero() {
				return tip, err
			}
		}
	}
	names, err := s.branchNames()
	if err != nil {
		return git.Commit{}, err
	}
	missing := fmt.Errorf("branch %q %w; there are: %s", name, eventlog.ErrNotFound, strings.Join(names, ", "))
	if _, err := s.upstream(""); err == nil {
		missing = remedy.Run(missing, "fetch the remote's branches, unless the clone is shallow or of one branch", "foldlog", "sync")
	}
	return git.Commit{}, missing
}

// checkedOutIn returns the work tree that is on a branch, or the zero Dir.
func (s *session) checkedOutIn(ref string) git.Dir {
	for _, d := range append([]git.Dir{s.Dir}, s.Worktrees()...) {
		if d.HeadRef() == ref {
			return d
		}
	}
	return git.Dir{}
}

func (s *session) eachSegment(tree git.Hash, stream eventlog.Stream, visit func(n int, name string, data []byte) error) error {
	return s.eachBlob(tree, stream, func(n int, name string, blob git.Hash) error {
		data, err := s.ReadBlob(blob)
		if err != nil {
			return err
		}
		return visit(n, name, data)
	})
}

// Switch checks out another branch. Every record must be committed first.
func (w *writer) Switch(ctx context.Context, name string) error {
	return w.repo.do(func(s *session) error {
		tip, err := s.resolveAgent(name)
		if err != nil {
			return err
		}
		remote := ""
		if local, _ := s.Resolve(git.Heads + name); local.Hash.IsZero() { // make a local branch of the remote's
			remote = "origin"
			if prefix, branch, ok := strings.Cut(name, "/"); ok && s.Setting("remote", prefix, "url") != "" {
				remote, name = prefix, branch
			}
			if local, _ := s.Resolve(git.Heads + name); !local.Hash.IsZero() {
				tip = local
			}
		}
		if other := s.checkedOutIn(git.Heads + name); other.Work != "" && !other.Same(s.Dir) {
			err := fmt.Errorf("%w: the branch %s is checked out in %s", eventlog.ErrConflict, name, other.Work)
			return remedy.Run(err, "work on it there", "foldlog", "--branch", name, "COMMAND")
		}
		if _, holders, err := s.uncommitted(); err != nil || len(holders) > 0 {
			return cmp.Or(err, fmt.Errorf("%w: %s has uncommitted records", eventlog.ErrConflict, holders))
		}
		if err := s.checkLeaving(tip); err != nil {
			return err
		}
		if err := s.Complete(ctx, cmp.Or(remote, "origin"), tip.Hash); err != nil {
			return err
		}
		if err := s.adopt(ctx, git.Heads+name, tip, nil, "switch"); err != nil || remote == "" {
			return err
		}
		return s.Track(ctx, name, remote)
	})
}

// checkLeaving refuses to leave a detached HEAD whose records no branch has.
func (s *session) checkLeaving(target git.Commit) error {
	if s.branch() != "" {
		return nil
	}
	tips, err := s.Tips("refs/")
	if err != nil {
		return err
	}
	for name, tip := range tips {
		if strings.HasPrefix(name, "heads/") || strings.HasPrefix(name, "remotes/") {
			if ahead, _, err := s.Since(s.head.Hash, tip); err != nil || len(ahead) == 0 {
				return err
			}
		}
	}
	here, err := s.streams(s.head.Tree)
	if err != nil {
		return err
	}
	there, err := s.streams(target.Tree)
	if stranded := here.recordsNotIn(there); err == nil && stranded > 0 {
		return attachable(fmt.Errorf("%w: HEAD is detached, and a switch would leave %s on no branch", eventlog.ErrConflict, plain.Count(stranded, "record")))
	}
	return err
}
