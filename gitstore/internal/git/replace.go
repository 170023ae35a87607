package git

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/foldlog/foldlog/internal/gitcmd"
)

// Stash is the ref whose reflog holds the user's stashes.
const Stash = "refs/stash"

// Peel returns the commit that an object is, or that a tag names. It is zero if there is none.
func (r *Repo) Peel(h Hash) Hash {
	for {
		tag, err := object.GetTag(r.store, h)
		if err != nil {
			break
		}
		h = tag.Target
	}
	c, _ := r.ReadCommit(h)
	return c.Hash
}

// Has reports whether the repository, or one that it borrows from, has an object.
func (r *Repo) Has(h Hash) bool {
	if r.store.HasEncodedObject(h) == nil {
		return true
	}
	if _, err := os.Stat(filepath.Join(r.Common, "objects", "info", "alternates")); err != nil {
		return false
	}
	_, err := object.GetObject(r.store.Storage, h)
	return err == nil
}

// IsPartial reports a clone that fetches files only when it needs them.
func (d Dir) IsPartial() bool {
	promised, _ := fs.Glob(os.DirFS(d.Common), "objects/pack/*.promisor")
	return len(promised) > 0
}

// DropUnreachable removes the reflogs, but for the stash's, and the copies that fsck and rerere
// keep. Then it removes every object that no ref, HEAD or index needs. Nobody may write objects meanwhile.
// Without the git program, or where objects are marked as precious, they all stay.
func (d Dir) DropUnreachable(ctx context.Context) error {
	stale := []string{d.refPath(fetchRefs), filepath.Join(d.Common, "logs", "HEAD")}
	for _, pattern := range []string{"logs/refs/*", "objects/info/commit-graph*", "objects/pack/.tmp-*", "lost-found", "rr-cache"} {
		names, _ := fs.Glob(os.DirFS(d.Common), pattern)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "logs/"+Stash }) {
			stale = append(stale, filepath.Join(d.Common, name))
		}
	}
	for _, tree := range d.Worktrees() {
		for _, name := range []string{"logs/HEAD", "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG"} {
			stale = append(stale, filepath.Join(tree.Git, name))
		}
	}
	for _, path := range stale {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	own, err := readConfigFile(filepath.Join(d.Common, "config"))
	if err != nil || !HaveProgram() || isTrue(own.get("extensions.preciousobjects")) {
		return err
	}
	// A purge writes its own deltas, so a search for more would only cost time.
	repack := []string{"-c", "core.fsync=pack,pack-metadata", "repack", "-a", "-d", "-l", "-q", "--window=0", "--no-write-bitmap-index"}
	for _, args := range [][]string{repack, {"prune", "--expire=now"}} {
		if _, err := output(gitcmd.Command(ctx, d.Work, args...), nil); err != nil {
			return err
		}
	}
	return nil
}

// RemoteTips asks a remote where its branches are, and fetches nothing.
func (d Dir) RemoteTips(ctx context.Context, remote string) (map[string]Hash, error) {
	listing, err := output(gitcmd.Command(ctx, d.Work, "ls-remote", "--heads", "--", remote), nil)
	tips := map[string]Hash{}
	for line := range strings.Lines(listing) {
		hash, branch, _ := strings.Cut(strings.TrimSpace(line), "\t"+Heads)
		tips[branch] = ParseHash(hash)
	}
	return tips, transferError(err)
}

// FetchesAll reports whether [Repo.Fetch] brings all of a remote's branches.
func (r *Repo) FetchesAll(remote string) bool {
	edge, _ := r.Shallow()
	return len(edge) == 0 && slices.Contains(r.Settings("remote", remote, "fetch"), "+"+Heads+"*:"+Remotes+remote+"/*")
}

// Replacement is a forced move of a remote's branch.
type Replacement struct{ From, To Hash }

// Replace moves all of a remote's branches or none, and none if one is no longer where it was.
func (d Dir) Replace(ctx context.Context, remote string, branches map[string]Replacement) error {
	args := []string{"-c", "remote." + remote + ".mirror=false", "push", "--quiet", "--no-follow-tags"}
	if len(branches) > 1 {
		args = append(args, "--atomic")
	}
	specs := []string{"--", remote}
	for _, branch := range slices.Sorted(maps.Keys(branches)) {
		args = append(args, "--force-with-lease="+Heads+branch+":"+branches[branch].From.String())
		specs = append(specs, branches[branch].To.String()+":"+Heads+branch)
	}
	_, err := output(gitcmd.Command(ctx, d.Work, append(args, specs...)...), nil)
	return transferError(err)
}
