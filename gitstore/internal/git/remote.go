package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
)

// A fetch lands on a ref of its own, so that a lock left by a killed git blocks no later one.
const fetchRefs = "refs/foldlog/fetch/"

// Fetch brings a remote's branch, and its others too if git would and the clone
// is not shallow. It returns their tips by name, and moves none of the user's
// refs. One Fetch runs at a time.
func (r *Repo) Fetch(ctx context.Context, remote, branch string, progress Progress) (map[string]Hash, error) {
	if r.FetchesAll(remote) {
		branch = "*"
	}
	landing := fetchRefs + eventlog.NewID("tips") + "/"
	defer os.RemoveAll(r.refPath(fetchRefs))
	spec := "+" + Heads + branch + ":" + landing + branch
	if HaveProgram() {
		_, err := output(r.fetchCommand(ctx, "--progress", "--refmap=", "--", remote, spec), progress)
		if err != nil && !gitSaid(err, "couldn't find remote ref") {
			return nil, transferError(err)
		}
		return r.Tips(landing)
	}
	if source, err := locateRemote(r.remoteURL(remote)); err == nil {
		return r.fetchFromFolder(ctx, source, branch)
	}
	err := r.remote(remote).FetchContext(ctx, &gogit.FetchOptions{RemoteName: remote, RefSpecs: []config.RefSpec{config.RefSpec(spec)}, Tags: gogit.NoTags})
	nothing := errors.Is(err, transport.ErrEmptyRemoteRepository) || errors.Is(err, gogit.NoMatchingRefSpecError{})
	if err != nil && !nothing && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return nil, transferError(err)
	}
	return r.Tips(landing)
}

func (r *Repo) fetchCommand(ctx context.Context, args ...string) *exec.Cmd {
	// Unpacking makes a whole copy of the log for each commit, so more than a few stay in their pack.
	always := []string{
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsync=objects", "-c", "fetch.unpackLimit=20",
		"fetch", "--no-tags", "--no-recurse-submodules",
	}
	return gitcmd.Command(ctx, r.Work, append(always, args...)...)
}

// Push moves a remote's branch from one commit forward to another, and counts
// the commits between them. It fails if the branch is anywhere else.
func (r *Repo) Push(ctx context.Context, remote, branch string, from, to Hash) (int, error) {
	commits, base, err := r.Since(to, from)
	if err != nil {
		return 0, err
	}
	if base.Hash != from {
		return 0, fmt.Errorf("commit %s does not follow %s", to, from)
	}
	if err := r.push(ctx, remote, branch, from, to); err != nil {
		return 0, err
	}
	return len(commits), nil
}

func (r *Repo) push(ctx context.Context, remote, branch string, from, to Hash) error {
	spec := to.String() + ":" + Heads + branch
	if HaveProgram() {
		args := []string{"-c", "remote." + remote + ".mirror=false", "push", "--quiet", "--no-follow-tags"}
		pushesWhereItFetches := len(r.Settings("remote", remote, "url")) == 1 && len(r.Settings("remote", remote, "pushurl")) == 0
		if pushesWhereItFetches && !from.IsZero() {
			// A plain push would succeed, and send too much, if the branch had just been moved back.
			args = append(args, "--force-with-lease="+Heads+branch+":"+from.String())
		}
		_, err := output(gitcmd.Command(ctx, r.Work, append(args, "--", remote, spec)...), nil)
		return transferError(err)
	}
	if target, err := locateRemote(r.remoteURL(remote)); err == nil {
		return r.pushToFolder(ctx, target, Heads+branch, from, to)
	}
	opts := &gogit.PushOptions{RemoteName: remote, RefSpecs: []config.RefSpec{config.RefSpec(spec)}}
	if !from.IsZero() {
		opts.RequireRemoteRefs = []config.RefSpec{config.RefSpec(from.String() + ":" + Heads + branch)}
	}
	err := r.remote(remote).PushContext(ctx, opts)
	if errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return nil
	}
	return transferError(err)
}

// ErrRemoteBusy means that another push held the lock of the remote's branch.
var ErrRemoteBusy = errors.New("the remote's branch is locked")

// errUnfit is the error for a remote that will never take a push.
func errUnfit(why string) error {
	err := fmt.Errorf("%w remote: %s", eventlog.ErrInvalid, why)
	return remedy.Run(err, "make one to use in its place", "git", "init", "--bare", "--object-format=sha1", "DIR")
}

func errOtherHash() error {
	return errUnfit("it is a SHA-256 repository, and an agent can be kept only in a SHA-1 one")
}

func errCheckedOut() error {
	return errUnfit("it has this branch checked out, so git takes no push to it")
}

// gitSaid reports whether the git program, or a server, gave one of the reasons. They have no codes.
func gitSaid(err error, reasons ...string) bool {
	return slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(err.Error(), reason) })
}

// transferError turns the failures that a caller acts on into errors that it can match, and hides credentials.
func transferError(err error) error {
	switch {
	case err == nil:
		return nil
	case gitSaid(err, "mismatched algorithms", "does not support this repository's hash algorithm", "mismatched object format"):
		return errOtherHash()
	case gitSaid(err, "refusing to update checked out branch"):
		return errCheckedOut()
	case gitSaid(err, "underlying transport does not support", "operation not supported by protocol"):
		return errUnfit("it can only be read, as a git bundle can")
	case gitSaid(err, "cannot lock", "failed to lock", ".lock'"):
		return fmt.Errorf("%w: %s", ErrRemoteBusy, HideCredentials(err.Error()))
	}
	return errors.New(HideCredentials(err.Error()))
}

// PastPositions returns every commit that the reflog of a ref says it has been at.
func (d Dir) PastPositions(ref string) map[Hash]bool {
	positions := map[Hash]bool{}
	for line := range strings.Lines(d.readReflog(ref)) {
		from, rest, _ := strings.Cut(line, " ")
		to, _, _ := strings.Cut(rest, " ")
		positions[ParseHash(from)] = true
		positions[ParseHash(to)] = true
	}
	return positions
}

func (r *Repo) remoteURL(remote string) string {
	url := strings.TrimPrefix(r.Setting("remote", remote, "url"), "file://")
	if _, err := os.Stat(filepath.Join(r.Work, url)); err == nil && !filepath.IsAbs(url) {
		return filepath.Join(r.Work, url)
	}
	return url
}

func (r *Repo) remote(name string) *gogit.Remote {
	serveLocalPaths()
	return gogit.NewRemote(r.store, &config.RemoteConfig{Name: name, URLs: []string{r.remoteURL(name)}})
}

// locateRemote finds the repository, bare or not, in a folder.
func locateRemote(path string) (Dir, error) {
	d, err := Locate(path)
	if _, bare := os.Stat(filepath.Join(path, "objects")); err != nil && bare == nil {
		return Dir{Git: path, Common: path}, nil
	}
	return d, err
}

// usesSHA256 reports a repository that names its objects with SHA-256.
func (d Dir) usesSHA256() bool {
	settings, err := readConfigFile(filepath.Join(d.Common, "config"))
	return err == nil && strings.EqualFold(settings.get("extensions.objectformat"), "sha256")
}

func openRemote(d Dir) (*Repo, error) {
	if d.usesSHA256() {
		return nil, errOtherHash()
	}
	return d.Open()
}

// fetchFromFolder stands in for go-git's own server, which fails when we have commits that it lacks.
func (r *Repo) fetchFromFolder(ctx context.Context, source Dir, branch string) (map[string]Hash, error) {
	theirs, err := openRemote(source)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	tips, err := theirs.Tips(Heads)
	maps.DeleteFunc(tips, func(name string, _ Hash) bool { return branch != "*" && name != branch })
	for _, tip := range tips {
		if err == nil {
			err = theirs.copyObject(ctx, r, tip)
		}
	}
	return tips, err
}

// pushToFolder stands in for go-git's own server, which moves a ref without
// comparing or locking it, and so loses one of two pushes that race.
func (r *Repo) pushToFolder(ctx context.Context, target Dir, ref string, from, to Hash) error {
	theirs, err := openRemote(target)
	if err != nil {
		return err
	}
	defer theirs.Close()
	if head, _, _ := theirs.Head(); target.Work != "" && head == ref {
		return errCheckedOut()
	}
	if err := r.copyObject(ctx, theirs, to); err != nil {
		return err
	}
	// The lock's marker is proof of a dead holder only while pushers take turns.
	turn := flock.New(filepath.Join(target.Common, "foldlog-push.lock"))
	if _, err := turn.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer turn.Close()
	return theirs.Apply(ctx, Update{Ref: ref, From: from, To: to, Reason: "push"})
}

// copyObject copies an object that the other repository lacks, after all that it names.
func (r *Repo) copyObject(ctx context.Context, into *Repo, h Hash) error {
	if err := ctx.Err(); err != nil || into.IsLoose(h) || into.store.HasEncodedObject(h) == nil {
		return err
	}
	stored, err := r.store.EncodedObject(plumbing.AnyObject, h)
	if err != nil {
		return err
	}
	var named []Hash
	switch stored.Type() {
	case plumbing.CommitObject:
		var c Commit
		c, err = r.ReadCommit(h)
		named = append(c.Parents, c.Tree)
	case plumbing.TreeObject:
		var entries []Entry
		entries, err = r.entries(h)
		for _, e := range entries {
			if e.Mode != Submodule {
				named = append(named, e.Hash)
			}
		}
	}
	for _, h := range named {
		if err == nil {
			err = r.copyObject(ctx, into, h)
		}
	}
	if err != nil {
		return err
	}
	data, err := readAll(stored)
	if err == nil {
		_, err = into.write(stored.Type(), Bytes(data))
	}
	return err
}
