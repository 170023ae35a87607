package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Where branches are, by their full names.
const (
	Heads   = "refs/heads/"
	Remotes = "refs/remotes/"
)

// Head returns the ref that commits move, which is HEAD itself when detached, and its commit.
func (r *Repo) Head() (ref string, commit Commit, err error) {
	head, err := r.store.Reference(plumbing.HEAD)
	if err != nil {
		return "", Commit{}, fmt.Errorf("reading HEAD: %w", err)
	}
	ref = "HEAD"
	if head.Type() == plumbing.SymbolicReference {
		ref = head.Target().String()
	}
	commit, err = r.Resolve(ref)
	return ref, commit, err
}

// Resolve returns the commit of a ref, or the zero Commit if there is no such ref.
func (r *Repo) Resolve(ref string) (Commit, error) {
	if info, err := os.Stat(r.refPath(ref)); err == nil && info.Size() == 0 && !info.IsDir() {
		return Commit{}, remedy.Run(fmt.Errorf("the git ref %s is empty", ref), "find its commit", "git", "fsck", "--lost-found")
	}
	found, err := r.store.Reference(plumbing.ReferenceName(ref))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return Commit{}, nil
	}
	if err != nil {
		return Commit{}, fmt.Errorf("reading %s: %w", ref, err)
	}
	if found.Type() == plumbing.SymbolicReference {
		return r.Resolve(found.Target().String())
	}
	return r.ReadCommit(found.Hash())
}

// Refs returns the names of the refs under a prefix, less the prefix, in order.
func (r *Repo) Refs(prefix string) ([]string, error) {
	tips, err := r.Tips(prefix)
	return slices.Sorted(maps.Keys(tips)), err
}

// Tips is Refs with the commit of each.
func (r *Repo) Tips(prefix string) (map[string]Hash, error) {
	refs, err := r.store.IterReferences()
	if err != nil {
		return nil, err
	}
	tips := map[string]Hash{}
	return tips, refs.ForEach(func(ref *plumbing.Reference) error {
		if name, ok := strings.CutPrefix(ref.Name().String(), prefix); ok && ref.Type() == plumbing.HashReference {
			tips[name] = ref.Hash()
		}
		return nil
	})
}

// CheckName refuses a branch or remote name that git would, or that could pass as an option.
func CheckName(what, name string) error {
	if strings.HasPrefix(name, "-") || name == "HEAD" || plumbing.NewBranchReferenceName(name).Validate() != nil {
		return fmt.Errorf("%w %s name %q: git does not allow it", eventlog.ErrInvalid, what, name)
	}
	return nil
}

func (d Dir) refPath(ref string) string {
	if ref == "HEAD" {
		return filepath.Join(d.Git, ref)
	}
	return filepath.Join(d.Common, filepath.FromSlash(ref))
}

// ErrMoved means that someone else moved a ref first.
var ErrMoved = fmt.Errorf("%w: someone else moved the branch", eventlog.ErrConflict)

// Update is a change to a ref, and to the index with it.
type Update struct {
	Ref      string
	From, To Hash
	Index    Changes
	Reason   string // for the reflog
}

// Apply makes the update, or fails with ErrMoved. The index goes first: a
// crash in between leaves the changes staged, which harms nothing.
func (r *Repo) Apply(ctx context.Context, u Update) error {
	ref, err := r.lock(ctx, r.refPath(u.Ref))
	if err != nil {
		return err
	}
	defer ref.release()
	now, err := r.Resolve(u.Ref)
	if err != nil {
		return err
	}
	if now.Hash != u.From {
		return ErrMoved
	}
	if err := r.Stage(ctx, u.Index); err != nil {
		return err
	}
	if err := ref.commit([]byte(u.To.String() + "\n")); err != nil {
		return err
	}
	r.reflog(u)
	return nil
}

// SetHead points HEAD at a branch.
func (d Dir) SetHead(ctx context.Context, ref string) error {
	head, err := d.lock(ctx, d.refPath("HEAD"))
	if err != nil {
		return err
	}
	defer head.release()
	return head.commit([]byte("ref: " + ref + "\n"))
}

// reflog keeps the old commit findable. Nothing depends on it.
func (r *Repo) reflog(u Update) {
	var who strings.Builder
	_ = new(r.Author("foldlog")).Encode(&who)
	line := fmt.Sprintf("%s %s %s\tfoldlog: %s\n", u.From, u.To, who.String(), u.Reason)
	path := filepath.Join(r.Common, "logs", filepath.FromSlash(u.Ref))
	if u.Ref == "HEAD" {
		path = filepath.Join(r.Git, "logs", "HEAD")
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
		_, _ = f.WriteString(line)
		_ = f.Close()
		r.share(path)
	}
}

func (d Dir) readReflog(ref string) string {
	text, _ := os.ReadFile(filepath.Join(d.Common, "logs", filepath.FromSlash(ref)))
	return string(text)
}

// FormerNames returns the refs that git renamed to this one, the latest first.
func (d Dir) FormerNames(ref string) (names []string) {
	for line := range strings.Lines(d.readReflog(ref)) {
		_, renaming, found := strings.Cut(line, "\tBranch: renamed ")
		if found {
			name, _, _ := strings.Cut(renaming, " ")
			names = append(names, name)
		}
	}
	slices.Reverse(names)
	return names
}

// CarriedFrom returns the branches that git has just left for this one without leaving
// their commit, as `git switch -c` does, the latest first. The work tree came along unchanged.
func (d Dir) CarriedFrom(ref string) (refs []string) {
	text, _ := os.ReadFile(filepath.Join(d.Git, "logs", "HEAD"))
	for _, line := range slices.Backward(strings.Split(string(text), "\n")) {
		entry, move, isCheckout := strings.Cut(line, "\tcheckout: moving from ")
		if !isCheckout {
			continue
		}
		from, to, _ := strings.Cut(move, " to ")
		before, rest, _ := strings.Cut(entry, " ")
		if Heads+to != ref || !strings.HasPrefix(rest, before) {
			break
		}
		ref = Heads + from
		refs = append(refs, ref)
	}
	return refs
}

// Ready fails if another program holds the lock of the ref, of HEAD or of the index.
func (d Dir) Ready(ctx context.Context, ref string) error {
	for _, path := range [...]string{d.refPath(ref), d.refPath("HEAD"), filepath.Join(d.Git, "index")} {
		lock, err := d.lock(ctx, path)
		if err != nil {
			return err
		}
		lock.release()
	}
	return nil
}
