package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/scrub"
)

// unpushed is how a remote's branches must be replaced for it to lose the texts that this clone has purged.
type unpushed map[string]git.Replacement

const unpushedDir = "unpushed"

func (r *Repo) unpushedPath(remote string) string {
	return filepath.Join(r.git.CommonLocal(), unpushedDir, url.PathEscape(remote))
}

func (r *Repo) readUnpushed(remote string) unpushed {
	branches := unpushed{}
	text, _ := os.ReadFile(r.unpushedPath(remote))
	_ = json.Unmarshal(text, &branches) // without it, a sync works it out again
	return branches
}

func (u unpushed) encode() []byte {
	text, _ := json.Marshal(u)
	return text
}

func (r *Repo) unpushedRemotes() []string {
	remotes := []string{}
	notes, _ := os.ReadDir(r.unpushedPath(""))
	for _, note := range notes {
		if remote, err := url.PathUnescape(note.Name()); err == nil && len(r.readUnpushed(remote)) > 0 {
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

func errUnpushed(remote string) error {
	err := fmt.Errorf("%w: %s still holds texts that were purged here, so sync sends it nothing", eventlog.ErrConflict, remote)
	return remedy.Run(err, "replace its branches", "foldlog", "purge", "--yes", "--push", "--remote", remote)
}

// checkUnmoved fails unless this clone has all that a remote has. It returns the remote's name.
func (s *session) checkUnmoved(ctx context.Context, remote string, scrubber *scrub.Scrubber) (string, error) {
	up, err := s.upstream(remote)
	if err != nil {
		return "", err
	}
	tips, err := s.RemoteTips(ctx, up.remote)
	if err != nil {
		return "", fmt.Errorf("cannot reach %s, so nothing was changed: %w", up.remote, err)
	}
	waiting := s.repo.readUnpushed(up.remote)
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		tracked, err := s.Resolve(upstream{up.remote, branch}.tracking())
		if err != nil {
			return "", err
		}
		known := cmp.Or(waiting[branch].From, tracked.Hash)
		if known.IsZero() && !s.FetchesAll(up.remote) {
			scrubber.Leave("branch", up.remote+"/"+branch, "this clone does not fetch it, so it was not searched")
		} else if tips[branch] != known && tips[branch] != waiting[branch].To {
			err := fmt.Errorf("%w: %s/%s has moved since this clone last synced; nothing was changed or sent", eventlog.ErrConflict, up.remote, branch)
			return "", remedy.Run(err, "take in what is new, before you repeat this", "foldlog", "sync")
		}
	}
	return up.remote, nil
}

// pushPurge replaces the branches of a remote that wait for it, and lists them.
func (r *Repo) pushPurge(ctx context.Context, remote string) (pushed []string, err error) {
	pushed = []string{}
	waiting := r.readUnpushed(remote)
	if len(waiting) == 0 {
		return pushed, nil
	}
	tips, err := r.git.RemoteTips(ctx, remote)
	due := maps.Clone(waiting)
	maps.DeleteFunc(due, func(branch string, u git.Replacement) bool { return tips[branch].IsZero() || tips[branch] == u.To })
	refetched := false
	err = cmp.Or(err, r.do(func(s *session) error {
		for branch, u := range waiting {
			tracked, _ := s.Resolve(upstream{remote, branch}.tracking())
			refetched = refetched || tracked.Hash != u.To
		}
		return nil
	}))
	if err == nil && refetched { // a git fetch has brought the old objects back
		err = r.follow(ctx, true, func(*purge, []git.Hash) error { return nil })
	}
	if err == nil && len(due) > 0 {
		err = r.git.Replace(ctx, remote, due)
	}
	if err != nil {
		return pushed, fmt.Errorf("the purge is complete here, but %s was not changed: %w", remote, err)
	}
	for _, branch := range slices.Sorted(maps.Keys(due)) {
		pushed = append(pushed, remote+"/"+branch)
	}
	return pushed, os.Remove(r.unpushedPath(remote))
}

// follow carries out a purge that learn works out from another history. If no record here changes, it drops old objects and caches only when always is set.
func (r *Repo) follow(ctx context.Context, always bool, learn func(p *purge, tips []git.Hash) error) error {
	scrubber, _ := scrub.New(nil, nil)
	return r.lockEveryTree(ctx, func(p *purge) error {
		if err := p.plan(ctx, scrubber, func(tips []git.Hash) error { return learn(p, tips) }); err != nil {
			return err
		}
		changed := p.changesHistory()
		if !changed && !always {
			return nil
		}
		if err := p.flush(); err != nil {
			return err
		}
		err := p.apply(ctx, nil)
		if errors.Is(err, errNotDropped) { // that must not keep the records from the remote
			r.warn("%v", err)
		} else if err != nil {
			return err
		}
		if changed {
			r.warn("texts were purged from the history elsewhere, and this clone has followed")
		}
		p.warnOfLeft()
		return nil
	})
}

func (p *purge) warnOfLeft() {
	for _, left := range p.scrub.Report().Left {
		p.repo.warn("the purge did not reach the %s %s: %s", left.Kind, left.Name, left.Why)
	}
}

// purgesIn returns the commits of purges, by their ids.
func purgesIn(commits []git.Commit) map[string]git.Commit {
	purges := map[string]git.Commit{}
	for _, c := range commits {
		if id := c.Trailer(purgeTrailer); id != "" {
			purges[id] = c
		}
	}
	return purges
}

// comparePurges returns the purges that only HEAD has, and those that only the other commits have.
func (s *session) comparePurges(others ...git.Hash) (ours, theirs map[string]git.Commit, err error) {
	ours, theirs = map[string]git.Commit{}, map[string]git.Commit{}
	for _, other := range others {
		if other == s.head.Hash {
			continue
		}
		ahead, _, aheadErr := s.Since(s.head.Hash, other)
		behind, _, behindErr := s.Since(other, s.head.Hash)
		if err := cmp.Or(aheadErr, behindErr); err != nil {
			return nil, nil, err
		}
		onlyOurs, onlyTheirs := purgesIn(ahead), purgesIn(behind)
		for id := range onlyOurs {
			if _, shared := onlyTheirs[id]; shared {
				delete(onlyOurs, id)
				delete(onlyTheirs, id)
			}
		}
		maps.Copy(ours, onlyOurs)
		maps.Copy(theirs, onlyTheirs)
	}
	return ours, theirs, nil
}

// splitByPurges parts the tips whose histories have all of some purges from the others.
func (s *session) splitByPurges(tips []git.Hash, purges map[string]git.Commit) (purged, stale []git.Hash, err error) {
	for _, tip := range tips {
		lacking := maps.Clone(purges)
		for c, err := range s.Ancestors(tip) {
			if err != nil {
				return nil, nil, err
			}
			if delete(lacking, c.Trailer(purgeTrailer)); len(lacking) == 0 {
				break
			}
		}
		if len(lacking) == 0 {
			purged = append(purged, tip)
		} else {
			stale = append(stale, tip)
		}
	}
	return purged, stale, nil
}

// checkPushed spares a sync the fetch of a history that it already knows to hold purged texts.
func (y *syncer) checkPushed(ctx context.Context) error {
	waiting := y.repo.readUnpushed(y.up.remote)
	if len(waiting) == 0 || !git.HaveProgram() {
		return nil
	}
	tips, err := y.repo.git.RemoteTips(ctx, y.up.remote)
	if err != nil {
		return unreachable(y.up.remote, err)
	}
	if maps.EqualFunc(tips, waiting, func(tip git.Hash, u git.Replacement) bool { return tip == u.From }) {
		return errUnpushed(y.up.remote)
	}
	return nil
}

// meetPurges deals with a purge that only one side has. It reports whether the remote must be fetched again.
func (y *syncer) meetPurges(ctx context.Context, tips map[string]git.Hash) (again bool, err error) {
	all := slices.Collect(maps.Values(tips))
	compared, isNew := all, tips[y.up.branch].IsZero()
	if !isNew {
		compared = []git.Hash{tips[y.up.branch]}
	}
	waiting := y.repo.readUnpushed(y.up.remote)
	var ours, theirs map[string]git.Commit
	err = y.repo.do(func(s *session) (err error) {
		if ours, theirs, err = s.comparePurges(compared...); err != nil {
			return err
		}
		for _, u := range waiting { // HEAD may be a branch that has not recorded the purge
			history, _ := s.History(u.To)
			maps.Copy(ours, purgesIn(history))
		}
		return nil
	})
	maps.DeleteFunc(theirs, func(id string, _ git.Commit) bool { return y.followed[id] || !ours[id].Hash.IsZero() })
	switch {
	case err != nil:
		return false, err
	case len(theirs) > 0 && len(waiting) > 0 && y.opts.Prefer != Theirs:
		err := fmt.Errorf("%w: %s has another purge than the one that waits here; nothing was changed or sent", eventlog.ErrConflict, y.up.remote)
		return false, remedy.Repeat(err, "take theirs, which brings your texts back until you purge them again", "prefer", string(Theirs))
	case len(theirs) > 0:
		for id := range theirs {
			y.followed[id] = true
		}
		return true, y.followRemote(ctx, all, theirs, !isNew)
	case len(ours) > 0:
		return false, y.purgeIncoming(ctx, tips, ours)
	}
	return false, nil
}

// followRemote carries out the remote's purges here.
func (y *syncer) followRemote(ctx context.Context, fetched []git.Hash, purges map[string]git.Commit, always bool) error {
	return y.repo.follow(ctx, always, func(p *purge, tips []git.Hash) error {
		purged, _, err := p.splitByPurges(fetched, purges)
		if err = cmp.Or(err, p.Complete(ctx, y.up.remote, purged...)); err != nil {
			return err
		}
		p.remote = y.up.remote
		p.locals[y.repo.unpushedPath(y.up.remote)] = nil
		return p.learn(ctx, tips, purged)
	})
}

// purgeIncoming looks whether the remote holds what we have purged. If so, it takes
// in the remote's new records without the texts, and fails, since only a person may force a push.
func (y *syncer) purgeIncoming(ctx context.Context, tips map[string]git.Hash, purges map[string]git.Commit) error {
	scrubber, _ := scrub.New(nil, nil)
	clean := maps.Clone(tips)
	err := y.repo.lockEveryTree(ctx, func(p *purge) error {
		_, stale, err := p.works[0].splitByPurges(slices.Collect(maps.Values(tips)), purges)
		if err != nil {
			return err
		}
		err = p.plan(ctx, scrubber, func(own []git.Hash) error {
			purged, _, err := p.splitByPurges(own, purges)
			return cmp.Or(err, p.rewriteStale(ctx, stale, purged))
		})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(stale, func(tip git.Hash) bool { return p.commits[tip].Hash != tip }) {
			return os.RemoveAll(y.repo.unpushedPath(y.up.remote))
		}
		events, err := p.eventsOf(purges)
		if err = cmp.Or(err, p.flush()); err != nil {
			return err
		}
		waiting, made := unpushed{}, map[git.Hash]git.Hash{}
		for branch, tip := range tips {
			if slices.Contains(stale, tip) {
				if clean[branch], err = p.record(p.commits[tip].Hash, events, made); err != nil {
					return err
				}
			}
			up := upstream{y.up.remote, branch}
			waiting[branch] = git.Replacement{From: tip, To: clean[branch]}
			p.moved[up.tracking()], p.locals[y.repo.publishedPath(up)] = clean[branch], nil
		}
		p.locals[y.repo.unpushedPath(y.up.remote)] = waiting.encode()
		return p.apply(ctx, nil)
	})
	if err != nil || maps.Equal(clean, tips) {
		return err
	}
	_, err = y.integrate(ctx, clean)
	return cmp.Or(err, errUnpushed(y.up.remote))
}

// rewriteStale purges histories as others have been purged.
func (r *rewriter) rewriteStale(ctx context.Context, stale, purged []git.Hash) error {
	if err := r.learn(ctx, stale, purged); err != nil {
		return err
	}
	changes, err := r.survey(ctx, stale)
	if err != nil {
		return err
	}
	return r.rewrite(ctx, changes)
}

// eventsOf returns the events that the commits of purges recorded.
func (p *purge) eventsOf(purges map[string]git.Commit) (events []purgeEvent, err error) {
	for _, id := range slices.Sorted(maps.Keys(purges)) {
		lines, err := p.streams(purges[id].Tree)
		if err != nil {
			return nil, err
		}
		events = append(events, purgeEvent{id, purgeLines(lines[logKey])[id]})
	}
	return events, nil
}

func purgeLines(log []byte) map[string][]byte {
	lines := map[string][]byte{}
	for line := range bytes.Lines(log) {
		if id := scrub.EventID(line); id != "" {
			lines[id] = line
		}
	}
	return lines
}

// withoutPurged returns a branch's tip as the purges that only HEAD has would have left it.
func (s *session) withoutPurged(ctx context.Context, branch string, tip git.Commit) (git.Commit, error) {
	ours, _, err := s.comparePurges(tip.Hash)
	if err != nil || len(ours) == 0 {
		return tip, err
	}
	scrubber, _ := scrub.New(nil, nil)
	r := s.rewriter(scrubber)
	if err := r.rewriteStale(ctx, []git.Hash{tip.Hash}, []git.Hash{s.head.Hash}); err != nil {
		return tip, err
	}
	now := r.commits[tip.Hash]
	if now.Hash != tip.Hash {
		s.repo.warn("%s is from before a purge, and still holds its texts; they are left out of the merge", branch)
	}
	return now, r.flush()
}
