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
	"github.com/foldlog/foldlog/internal/scrub"
)

// purgeTrailer has the id of a purge's event, in the commit that follows each history that it rewrote.
const purgeTrailer = "Purge"

// Purge takes texts out of every commit of every branch, out of every work tree's uncommitted
// records, and out of all that is kept beside them. It is all or nothing. It asks no policy.
func (r *Repo) Purge(ctx context.Context, spec eventlog.PurgeSpec) (report eventlog.Purged, err error) {
	scrubber, err := scrub.New(spec.Texts, spec.IDs)
	if err != nil {
		return report, err
	}
	if err := r.do((*session).checkPurgeable); err != nil {
		return report, err
	}
	if spec.DryRun {
		err = r.inEveryTree(ctx, nil, func(p *purge) error {
			err := p.plan(ctx, scrubber, nil)
			report = p.report()
			return err
		})
		return report, err
	}
	turn, err := r.takeSyncTurn(ctx)
	if err != nil {
		return report, err
	}
	defer turn.Close()
	var remote string
	if spec.Push { // before anything changes, so that a sync is still an easy way out
		if remote, err = inSession(r, func(s *session) (string, error) { return s.checkUnmoved(ctx, spec.Remote, scrubber) }); err != nil {
			return report, err
		}
	}
	report = scrubber.Report()
	if len(spec.Texts)+len(spec.IDs) > 0 {
		err = r.lockEveryTree(ctx, func(p *purge) error {
			if err := p.plan(ctx, scrubber, nil); err != nil {
				return err
			}
			id, line := scrub.NewEvent(spec.Actor)
			err := p.originate(ctx, purgeEvent{id, line})
			report = p.report()
			return err
		})
	}
	if err == nil && spec.Push {
		report.Pushed, err = r.pushPurge(ctx, remote)
	}
	report.Unpushed = r.unpushedRemotes()
	return report, err
}

func (s *session) checkPurgeable() error {
	edge, err := s.Shallow()
	switch {
	case !git.HaveProgram():
		return fmt.Errorf("%w: a purge needs the git program, to remove old objects", eventlog.ErrInvalid)
	case len(edge) > 0:
		return remedy.Run(fmt.Errorf("%w: a shallow clone lacks commits that a purge must rewrite", eventlog.ErrConflict), "fetch them", "git", "fetch", "--unshallow")
	case s.IsPartial():
		return fmt.Errorf("%w: a partial clone lacks files that a purge must rewrite; use a whole one", eventlog.ErrConflict)
	}
	return err
}

// purge is the work of one purge in a clone, whether it starts here or this clone follows it.
type purge struct {
	*rewriter
	works []*workPurge
	// refs has the tips of the local and the remote-tracking branches before the purge, and moved has them after it.
	refs, moved map[string]git.Hash
	// locals has the new data of files inside .git. Nil removes one.
	locals map[string][]byte
	id     string // of the event, once there is one
}

type purgeEvent struct {
	id   string
	line []byte // nil if the log gets it in another way
}

// lockEveryTree runs f with the write lock of each work tree. The caller has the turn to sync, so no two do this at once.
func (r *Repo) lockEveryTree(ctx context.Context, f func(*purge) error) error {
	return r.locked(ctx, func(w *writer) error { return r.inEveryTree(ctx, w, f) })
}

// inEveryTree opens each work tree. Given this one's writer, it locks the others too.
func (r *Repo) inEveryTree(ctx context.Context, own *writer, f func(*purge) error) (err error) {
	repos := []*Repo{r}
	for _, dir := range r.git.Worktrees() {
		if !dir.Same(r.git) {
			other := OpenUnchecked(dir.Work, r.opts)
			defer other.Close()
			repos = append(repos, other)
		}
	}
	p := &purge{moved: map[string]git.Hash{}, locals: map[string][]byte{}}
	for _, repo := range repos {
		w := own
		if own != nil && repo != r {
			if w, err = repo.lock(ctx); err != nil {
				return fmt.Errorf("the work tree %s: %w", repo.root, err)
			}
			defer w.Unlock() //nolint:errcheck // what is durable stays so
		}
		s, err := repo.session()
		if err != nil {
			return err
		}
		defer s.Close()
		p.works = append(p.works, &workPurge{session: s, writer: w})
	}
	return f(p)
}

// plan works out all that changes, in memory. A purge that follows another first learns it.
func (p *purge) plan(ctx context.Context, scrubber *scrub.Scrubber, learn func(tips []git.Hash) error) (err error) {
	p.rewriter = p.works[0].rewriter(scrubber)
	var kept map[string]git.Hash
	if p.refs, kept, err = p.listRefs(); err != nil {
		return err
	}
	var tips []git.Hash
	for _, w := range p.works {
		if err := w.read(ctx); err != nil {
			return fmt.Errorf("the work tree %s: %w", w.Work, err)
		}
		tips = append(tips, w.head.Hash)
		p.outside = append(p.outside, w.repo.readUncommitted)
	}
	for _, refs := range [...]map[string]git.Hash{p.refs, kept} {
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			tips = append(tips, refs[name])
		}
	}
	if learn != nil {
		if err := learn(tips); err != nil {
			return err
		}
	}
	changes, err := p.survey(ctx, tips)
	if err != nil {
		return err
	}
	for _, w := range p.works {
		for key, lines := range w.tail {
			scrubber.Survey(key, lines)
		}
	}
	if learn == nil {
		err = scrubber.CheckIDs()
	}
	for _, w := range p.works {
		w.scrubContent(p)
	}
	if err = cmp.Or(err, p.rewrite(ctx, changes)); err != nil {
		return err
	}
	for ref, tip := range p.refs {
		scrubber.CheckName("branch", shortRef(ref))
		p.moved[ref] = p.commits[tip].Hash
	}
	for ref, tip := range kept {
		if p.commits[tip].Hash != tip {
			scrubber.Leave("git ref", ref, "it is no branch, and keeps the old history until you delete it and purge again")
		}
	}
	for _, w := range p.works {
		if err := cmp.Or(w.scrubFiles(p), w.listStaged(p)); err != nil {
			return err
		}
	}
	_, absent := p.FindWorktrees()
	for _, folder := range absent {
		scrubber.Leave("work tree", folder, "it was moved or deleted; run `git worktree repair` in it, or else `git worktree prune`, and purge again")
	}
	return cmp.Or(p.scrubLocals(), p.failed)
}

// listRefs returns the branches, and the other refs, such as tags and stashes, which a purge leaves alone.
func (p *purge) listRefs() (branches, others map[string]git.Hash, err error) {
	tips, err := p.Tips("refs/")
	branches, others = map[string]git.Hash{}, map[string]git.Hash{}
	for name, tip := range tips {
		ref := "refs/" + name
		switch {
		case strings.HasPrefix(ref, git.Heads) || strings.HasPrefix(ref, git.Remotes):
			branches[ref] = tip
		case ref != git.Stash && !strings.HasPrefix(name, "foldlog/"):
			others[ref] = p.Peel(tip)
		}
	}
	stashes := p.PastPositions(git.Stash)
	stashes[tips["stash"]] = true
	for stash := range stashes {
		others["stash "+stash.String()[:10]] = p.Peel(stash)
	}
	// A git fetch may have put the old history back in the place of one that waits to be pushed.
	for _, remote := range p.repo.unpushedRemotes() {
		for branch, waiting := range p.repo.readUnpushed(remote) {
			if !p.Peel(waiting.To).IsZero() {
				branches[upstream{remote, branch}.tracking()] = waiting.To
			}
		}
	}
	return branches, others, err
}

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, git.Heads), git.Remotes)
}

// changesHistory reports whether any branch or uncommitted record changes.
func (p *purge) changesHistory() bool {
	return !maps.Equal(p.refs, p.moved) || slices.ContainsFunc(p.works, func(w *workPurge) bool {
		return w.changed || p.commits[w.head.Hash].Hash != w.head.Hash
	})
}

func (p *purge) report() eventlog.Purged {
	report := p.scrub.Report()
	report.ID, report.Commits = p.id, p.changed
	for _, ref := range slices.Sorted(maps.Keys(p.moved)) {
		if p.commits[p.refs[ref]].Hash == p.refs[ref] {
			continue
		}
		if remote, _ := p.splitTracking(ref); remote == "" {
			report.Branches = append(report.Branches, string(p.scrub.Text([]byte(shortRef(ref)))))
		} else if !slices.Contains(report.Unpushed, remote) {
			report.Unpushed = append(report.Unpushed, remote)
		}
	}
	return report
}

// splitTracking returns the remote and the branch of a remote-tracking ref. The remote is empty for any other ref.
func (s *session) splitTracking(ref string) (remote, branch string) {
	name, ok := strings.CutPrefix(ref, git.Remotes)
	for i := range name {
		if ok && name[i] == '/' && s.Setting("remote", name[:i], "url") != "" {
			return name[:i], name[i+1:]
		}
	}
	return "", ""
}

// originate carries out a purge that starts in this clone. Each branch records
// it, and the rewritten branches of the remotes wait to be pushed.
func (p *purge) originate(ctx context.Context, events ...purgeEvent) error {
	if err := p.flush(); err != nil {
		return err
	}
	heads := map[git.Hash]git.Hash{}
	if !p.changesHistory() {
		return p.apply(ctx, heads)
	}
	p.id = events[len(events)-1].id
	rewritten := p.report().Unpushed
	waiting := map[string]unpushed{}
	for _, remote := range slices.Concat(rewritten, p.repo.unpushedRemotes()) {
		waiting[remote] = p.repo.readUnpushed(remote)
	}
	for ref, tip := range p.moved {
		remote, branch := p.splitTracking(ref)
		if !strings.HasPrefix(ref, git.Heads) && waiting[remote] == nil {
			continue
		}
		now, err := p.record(tip, events, heads)
		if err != nil {
			return err
		}
		p.moved[ref] = now
		if remote != "" {
			waiting[remote][branch] = git.Replacement{From: cmp.Or(waiting[remote][branch].From, p.refs[ref]), To: now}
		}
	}
	for _, w := range p.works { // a detached HEAD too
		if _, err := p.record(p.commits[w.head.Hash].Hash, events, heads); err != nil {
			return err
		}
	}
	for remote, branches := range waiting {
		p.locals[p.repo.unpushedPath(remote)] = branches.encode()
	}
	return p.apply(ctx, heads)
}

// record adds a commit for each purge's event to a history that holds an agent, and returns the new tip.
// Made remembers the results, so that branches that shared a tip go on sharing one.
func (p *purge) record(tip git.Hash, events []purgeEvent, made map[git.Hash]git.Hash) (git.Hash, error) {
	if now, ok := made[tip]; ok {
		return now, nil
	}
	start, err := p.ReadCommit(tip)
	log, logErr := p.Lookup(start.Tree, logKey)
	manifest, manifestErr := p.Lookup(start.Tree, manifestPath)
	if err = errors.Join(err, logErr, manifestErr); err != nil || log.Hash.IsZero() && manifest.Hash.IsZero() {
		return tip, err
	}
	replay := &replayer{session: p.session, tip: start}
	for _, e := range events {
		changes, err := replay.stage(appended{logKey: e.line}, nil)
		if err != nil {
			return tip, err
		}
		message := fmt.Sprintf("purge: texts were taken out of this history\n\n%s: %s\n", purgeTrailer, e.id)
		if err := replay.commit(changes, p.Author(p.repo.AgentID()), message); err != nil {
			return tip, err
		}
	}
	made[tip] = replay.tip.Hash
	return replay.tip.Hash, nil
}
