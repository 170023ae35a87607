package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// join replays our commits on the remote's tip. All but its last stage, finish, runs without the write lock.
type join struct {
	replayer
	upstream string
	opts     SyncOptions

	base   git.Commit // where the two sides are compared from
	from   git.Hash   // the last commit of ours that was replayed
	theirs treeChange // from base to the remote's tip
	known  itemSet    // the lines of theirs
	// had holds every line from before base and from the replayed commits. It
	// is nil while both sides have only appended, since then no line comes twice.
	had       itemSet
	reordered bool            // our snapshots no longer match the log
	accepted  bool            // we gave up records that the remote removed
	messages  map[string]bool // of the remote's new commits
	overruled map[string]bool // files whose changes of ours are dropped

	ourEvents          []byte
	replaced, received int // commits
}

// errRestart means that the branch changed during a join, and not only by ordinary commits.
var errRestart = fmt.Errorf("%w: the branch kept changing during the sync", eventlog.ErrConflict)

// readTheirs reads what the remote has done since base, and refuses damage and removals.
func (j *join) readTheirs(rewound bool) (err error) {
	if j.theirs, err = j.changeReader().between(j.base.Tree, j.tip.Tree); err != nil {
		return err
	}
	if err := j.theirs.added.check(j.upstream); err != nil {
		return remedy.Run(err, "mend it, in the clone that pushed it or a new one, before syncing from there", "foldlog", "repair")
	}
	j.known = j.theirs.added.set()
	j.reordered = len(j.theirs.added[logKey]) > 0 || j.theirs.rewrites
	lost, err := j.lostBy(j.theirs, j.base.Tree, j.tip.Tree)
	if err != nil {
		return err
	}
	if !lost.any() {
		if rewound {
			j.repo.warn("the history of %s was rewritten, with no record lost, and this clone follows it; the old history ends at commit %s", j.upstream, j.base.Short())
		}
		return nil
	}
	what := fmt.Sprintf("a commit on %s removed or altered %s that it had published", j.upstream, lost)
	if rewound {
		what = fmt.Sprintf("%s no longer has %s that it had published, as after a forced push, or if its URL now names an older copy", j.upstream, lost)
	}
	if j.opts.Prefer == Theirs {
		j.repo.warn("%s; commit %s still has them", what, j.base.Short())
		j.accepted = true
		return nil
	}
	// This clone may be the last to have them.
	err = fmt.Errorf("%w: %s; commit %s still has them, and nothing was changed or sent", eventlog.ErrConflict, what, j.base.Short())
	if rewound {
		err = remedy.Repeat(err, "keep them, and send them back", "resend", "")
	}
	return remedy.Repeat(err, "remove them here too, if they were removed on purpose", "prefer", string(Theirs))
}

// settleFiles decides whose version stands of the ordinary files that both sides changed.
func (j *join) settleFiles() error {
	ours, err := j.Diff(j.base.Tree, j.head.Tree)
	if err = cmp.Or(err, checkFolders(ours, j.theirs.files, j.upstream)); err != nil {
		return err
	}
	disputed := contested(ours, j.theirs.files)
	if slices.Contains(disputed, manifestPath) {
		text, _ := j.ReadFile(j.tip.Tree, manifestPath)
		other, _ := parseManifest(text)
		if other.AgentID != "" && other.AgentID != j.repo.AgentID() {
			err := fmt.Errorf("%w: %s holds the agent %q, and this is %q; nothing was changed or sent", eventlog.ErrConflict, j.upstream, other.AgentID, j.repo.AgentID())
			remote, _, _ := strings.Cut(j.upstream, "/")
			return remedy.Run(err, "give this agent a remote of its own", "git", "remote", "set-url", remote, "URL")
		}
	}
	conflict := fmt.Errorf("%w: both this clone and %s changed %s; nothing was changed or sent", eventlog.ErrConflict, j.upstream, strings.Join(disputed, ", "))
	conflict = remedy.Run(conflict, "see how they differ", "git", "diff", "HEAD", j.upstream)
	// The manifest carries the identity's hash, so neither side's can just win.
	if slices.ContainsFunc(disputed, func(name string) bool { return name == manifestPath || isIdentity(name) }) {
		conflict = remedy.Run(conflict, "take their identity, once you have copied its files here", "foldlog", "identity", "update")
		return remedy.Run(conflict, "match a manifest that declares segments", "foldlog", "segments", "enable")
	}
	if len(disputed) > 0 && j.opts.Prefer == "" {
		conflict = remedy.Repeat(conflict, "keep this clone's", "prefer", string(Ours))
		return remedy.Repeat(conflict, "take the remote's", "prefer", string(Theirs))
	}
	j.overruled = map[string]bool{}
	for name := range j.theirs.files {
		j.overruled[name] = j.opts.Prefer != Ours || !slices.Contains(disputed, name)
	}
	return nil
}

// rememberLines makes the join drop every line that a tree has, and every repeat.
func (j *join) rememberLines(tree git.Hash) error {
	lines, err := j.streams(tree)
	j.had = lines.set()
	return err
}

// replay puts steps that end at HEAD on the tip.
func (j *join) replay(ctx context.Context, steps []step) error {
	if err := j.settleFiles(); err != nil {
		return err
	}
	for i := range steps {
		var err error
		if steps[i], err = j.reduce(steps[i]); err != nil {
			return err
		}
	}
	versions, err := j.storeVersions(steps)
	if err != nil {
		return err
	}
	if len(steps) > git.PackAbove {
		j.Batch()
	}
	for i, st := range steps {
		changes, err := j.differing(st.files)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		maps.Copy(changes, versions[i])
		closesRun := st.commit.Trailer("Run-Id") != "" && !j.messages[st.commit.Message]
		if len(changes) == 0 && !closesRun {
			continue
		}
		if err := j.commit(changes, st.commit.Author, st.commit.Message); err != nil {
			return err
		}
	}
	j.from = j.head.Hash
	j.replaced += len(steps)
	return j.Flush()
}

// reduce leaves of a step what is still to be done after the remote's changes.
func (j *join) reduce(st step) (_ step, err error) {
	if j.had != nil {
		if st, err = st.onlyAdding(j.had); err != nil {
			return st, err
		}
	}
	if st.added, err = j.known.subtractFrom(st.added); err != nil {
		return st, err
	}
	j.ourEvents = append(endLine(j.ourEvents), st.added[logKey]...)
	maps.DeleteFunc(st.files, func(name string, e git.Entry) bool {
		if j.overruled[name] || e.Hash.IsZero() {
			return j.overruled[name]
		}
		// A file that would displace theirs is one that a later commit of ours renames.
		return j.outdated(name) || checkFolders(git.Changes{name: e}, j.theirs.files, j.upstream) != nil
	})
	return st, nil
}

// outdated reports a derived file of ours that the join makes untrue.
func (j *join) outdated(name string) bool {
	return j.reordered && isSnapshot(name) || j.accepted && isDerived(name)
}

// catchUp replays what was committed since the last replay, as a new session sees it.
func (j *join) catchUp(ctx context.Context, s *session) error {
	if s.ref != j.ref {
		return errSwitched
	}
	s.Written += j.Written
	j.session = s
	newer, last, err := s.Since(s.head.Hash, j.from)
	if err != nil || s.head.Hash == j.from {
		return err
	}
	if last.Hash != j.from {
		return errRestart
	}
	steps, err := s.steps(ctx, newer)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(steps, step.irregular) || s.refuseDamage(steps) != nil {
		return errRestart
	}
	return j.replay(ctx, steps)
}

// finish moves the branch and the work tree to the new tip. The caller holds the write lock.
func (j *join) finish(ctx context.Context, s *session) error {
	if err := j.catchUp(ctx, s); err != nil {
		return err
	}
	work, err := j.workFiles()
	if err != nil {
		return err
	}
	err = j.adoptJoined(ctx, j.tip, work, j.accepted)
	if errors.Is(err, git.ErrMoved) {
		return errRestart
	}
	if err != nil {
		return err
	}
	j.committed(nil)
	j.tallyJoin(j.replaced, j.received)
	return nil
}

// workFiles puts our uncommitted lines after the new tip's.
func (j *join) workFiles() (work map[string][]byte, err error) {
	lines, holders, err := j.uncommitted()
	if err != nil {
		return nil, err
	}
	tail, err := j.reduce(step{treeChange: treeChange{added: lines}})
	if err != nil {
		return nil, err
	}
	work, err = j.extend(tail.added)
	if err != nil {
		return nil, err
	}
	pending, err := j.repo.pending()
	if err != nil {
		return nil, err
	}
	stale := slices.DeleteFunc(pending, func(name string) bool { return !j.outdated(name) && !isDigest(name) })
	for _, name := range append(holders, stale...) {
		if _, grows := work[name]; grows {
			continue
		}
		if work[name], err = j.ReadFile(j.tip.Tree, name); err != nil {
			return nil, err
		}
	}
	return work, nil
}

// clashes compares what each side wrote without seeing the other.
func (j *join) clashes() []Clash {
	theirs := j.theirs.added
	if j.theirs.rewrites {
		theirs = theirs.filter(j.had.lacks)
	}
	return clashes(j.ourEvents, theirs[logKey])
}
