package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// ReadBranch returns a branch's streams: as they are in its work tree if it has
// one, and otherwise as they are committed.
func (r *Repo) ReadBranch(name string) (eventlog.Reader, error) {
	return inSession(r, func(s *session) (eventlog.Reader, error) {
		tip, err := s.resolveAgent(name)
		if err != nil {
			return nil, err
		}
		shared := s.sharedSegments(tip.Tree)
		dir := s.checkedOutIn(git.Heads + name).Work
		if dir == "" {
			return treeReader{r, name, tip.Tree, shared}, nil
		}
		if OpenUnchecked(dir, Options{}).do(func(other *session) error { return other.checkSealed(shared) }) != nil {
			shared = 0
		}
		return worktreeReader{dir, shared}, nil
	})
}

var _, _ storeapi.BranchLog = treeReader{}, worktreeReader{}

// sharedSegments counts the first segments that are sealed, and the same, in the work tree and in a tree.
// If in doubt it says none, which only costs time.
func (s *session) sharedSegments(tree git.Hash) (count int) {
	ours, errOurs := s.Files(s.head.Tree, segmentsDir)
	theirs, errTheirs := s.Files(tree, segmentsDir)
	ourFirst, errOurFirst := s.Lookup(s.head.Tree, logKey)
	theirFirst, errTheirFirst := s.Lookup(tree, logKey)
	if cmp.Or(errOurs, errTheirs, errOurFirst, errTheirFirst) != nil {
		return 0
	}
	for same := ourFirst.Hash == theirFirst.Hash; same; count++ {
		next := eventlog.SegmentPath(count + 1)
		if ours[next].Hash.IsZero() || theirs[next].Hash.IsZero() {
			break
		}
		same = ours[next].Hash == theirs[next].Hash
	}
	if s.checkSealed(count) != nil {
		return 0
	}
	return count
}

// worktreeReader reads the streams in the folder of a work tree.
type worktreeReader struct {
	dir    string
	shared int
}

func (w worktreeReader) SharedSegments() int { return w.shared }

func (w worktreeReader) ReadFile(path string) ([]byte, error) {
	return eventlog.OpenFiles(w.dir, eventlog.FilesOptions{}).ReadFile(path)
}

func (w worktreeReader) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	other := OpenUnchecked(w.dir, Options{})
	end, err := other.files.Read(ctx, stream, from, visit)
	return end, errors.Join(err, other.Close())
}

// treeReader reads the streams of one commit.
type treeReader struct {
	repo   *Repo
	branch string
	tree   git.Hash
	shared int
}

func (t treeReader) SharedSegments() int { return t.shared }

func (t treeReader) ReadFile(path string) ([]byte, error) {
	data, err := inSession(t.repo, func(s *session) ([]byte, error) { return s.ReadFile(t.tree, path) })
	if data == nil && err == nil {
		err = fmt.Errorf("%s:%s %w", t.branch, path, eventlog.ErrNotFound)
	}
	return data, err
}

// Read visits all or nothing, because a commit does not grow.
func (t treeReader) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	end := eventlog.Cursor{Offset: 1}
	if from == end {
		return end, nil
	}
	return end, t.repo.do(func(s *session) error {
		return s.eachBlob(t.tree, stream, func(n int, name string, blob git.Hash) error {
			size, err := s.BlobSize(blob)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			return visit(eventlog.Part{Reader: &blobReader{s: s, blob: blob}, Name: t.branch + ":" + name, Segment: n, Size: size})
		})
	})
}

// blobReader costs nothing until it is read.
type blobReader struct {
	s    *session
	blob git.Hash
	data io.Reader
}

func (b *blobReader) Read(p []byte) (int, error) {
	if b.data == nil {
		data, err := b.s.ReadBlob(b.blob)
		if err != nil {
			return 0, err
		}
		b.data = bytes.NewReader(data)
	}
	return b.data.Read(p)
}

// eachBlob visits the files of a stream in a tree, in order. One that is absent has the zero hash.
func (s *session) eachBlob(tree git.Hash, stream eventlog.Stream, visit func(n int, name string, blob git.Hash) error) (err error) {
	last, name := 0, string(stream)
	if stream == eventlog.Events {
		last, err = s.lastSegment(tree)
	}
	for n := 0; n <= last && err == nil; n, name = n+1, eventlog.SegmentPath(n+1) {
		var entry git.Entry
		entry, err = s.Lookup(tree, name)
		if err == nil {
			err = visit(n, name, entry.Hash)
		}
	}
	return err
}
