package gitstore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
)

// Git stores the whole log at each commit, and packs by the count of objects,
// long after their bytes have filled a disk. So we pack by bytes.
const (
	packAfterBytes = 16 << 20
	// Git's own repack takes the small objects, and joins our packs.
	repackAfterCommits = 200
	repackAbovePacks   = 24
)

// tally is what commits have left loose. It is only an estimate.
type tally struct {
	bytes, commits int64
	strays         int64 // bytes of the versions that a sync has replaced, which only git can pack
}

// tallyJoin counts the copies of the open segment that a sync has replaced and received.
func (s *session) tallyJoin(replaced, received int) {
	const deflation = 6 // about what a log shrinks by
	last, _ := s.lastSegment(s.head.Tree)
	entry, _ := s.Lookup(s.head.Tree, eventlog.SegmentPath(last))
	size, _ := s.BlobSize(entry.Hash)
	t := s.repo.readTally()
	t.bytes += int64(received) * size / deflation
	t.strays += int64(replaced) * size / deflation
	t.commits += int64(received)
	s.repo.writeTally(t)
}

func (r *Repo) tallyPath() string { return filepath.Join(r.git.Local(), "loose") }

func (r *Repo) readTally() (t tally) {
	text, _ := os.ReadFile(r.tallyPath())
	_, _ = fmt.Sscan(string(text), &t.bytes, &t.commits, &t.strays)
	return t
}

func (r *Repo) writeTally(t tally) {
	overwrite(r.tallyPath(), fmt.Appendf(nil, "%20d %20d %20d\n", t.bytes, t.commits, t.strays))
}

// Tidy packs git objects if enough have gathered. It needs no write lock.
func (r *Repo) Tidy(ctx context.Context) error {
	if r.gitErr != nil {
		return nil
	}
	t := r.readTally()
	if t.bytes < packAfterBytes && t.commits < repackAfterCommits && t.strays < packAfterBytes {
		return nil
	}
	lock := flock.New(filepath.Join(r.git.Local(), "tidy-lock"))
	if mine, err := lock.TryLock(); !mine {
		return err
	}
	defer lock.Close()
	repack := t.commits >= repackAfterCommits || t.strays >= packAfterBytes || r.git.Packs() > repackAbovePacks && t.commits >= repackAfterCommits/4
	recent := t.commits
	t.bytes = 0
	if repack {
		t = tally{}
	}
	r.writeTally(t)
	err := r.do(func(s *session) error { return s.packVersions(ctx, recent) })
	if repack {
		return cmp.Or(err, r.git.Repack())
	}
	return err
}

// packVersions packs the loose versions of the append-only files that recent commits changed.
// Among the commits since git's last repack, it looks past those that a fetch brought in a pack.
func (s *session) packVersions(ctx context.Context, recent int64) error {
	versions := map[string][]git.Version{} // newest first
	packed := 0                            // commits in a row whose versions are packed already
	for c := s.head; packed < 3 && !c.Hash.IsZero() && (recent > 0 || s.IsLoose(c.Hash)); recent-- {
		parent, err := s.ReadCommit(c.Parent())
		if err != nil {
			break // the edge of a shallow clone
		}
		changes, err := s.Diff(parent.Tree, c.Tree)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if s.IsLoose(c.Hash) {
			packed++
		}
		for name, entry := range changes {
			if isStream(name) && s.IsLoose(entry.Hash) {
				size, err := s.BlobSize(entry.Hash)
				if err != nil {
					return err
				}
				versions[name], packed = append(versions[name], git.Version{Hash: entry.Hash, Size: size}), 0
			}
		}
		c = parent
	}
	for _, list := range versions {
		// The newest stays loose: the next commit looks at it, and packs are slower to open.
		if len(list) < 3 {
			continue
		}
		content, err := s.ReadBlob(list[1].Hash)
		if err == nil {
			err = s.PackPrefixes(content, list[2:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
