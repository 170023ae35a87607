package gitstore

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
)

var crlf = []byte("\r\n")

// toCRLF converts line endings as git does on checkout with core.autocrlf.
func toCRLF(text []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(text, crlf, []byte("\n")), []byte("\n"), crlf)
}

// growing is an append-only file of the work tree, measured against a commit.
type growing struct {
	name string
	// content is the file as it would be committed. Where git converted line
	// endings on checkout, it has the committed ones.
	content   git.Content
	entry     git.Entry
	committed int64 // the size of the commit's version
	shift     int64 // how many bytes longer the work tree's file is than content
	extends   bool  // content starts with the commit's version
	sparse    bool  // the work tree is a sparse checkout
	file      *os.File
}

func (g *growing) close() {
	if g.file != nil {
		_ = g.file.Close()
	}
}

// uncommitted returns what was appended since the commit.
func (g *growing) uncommitted() git.Content {
	return io.NewSectionReader(g.content, g.committed, max(0, g.content.Size()-g.committed))
}

// rewritten is the error for a file that does not extend its committed version.
func (g *growing) rewritten() error {
	if g.file == nil {
		return errAbsent(g.name, g.sparse)
	}
	return repairable(&eventlog.DamageError{File: g.name, Cause: errors.New("it no longer starts with its committed version, and history is append-only")})
}

// growing opens a file. The caller closes it.
func (s *session) growing(name string) (*growing, error) {
	g := &growing{name: name, content: git.Bytes(nil), sparse: s.Sparse()}
	var err error
	if g.entry, err = s.Lookup(s.head.Tree, name); err != nil {
		return nil, err
	}
	if g.committed, err = s.BlobSize(g.entry.Hash); err != nil {
		return nil, err
	}
	g.file, err = os.Open(s.repo.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		g.extends = g.entry.Hash.IsZero()
		return g, nil
	}
	if err != nil {
		return nil, err
	}
	if err := s.measure(g); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (s *session) measure(g *growing) error {
	info, err := g.file.Stat()
	if err != nil {
		return err
	}
	g.content = io.NewSectionReader(g.file, 0, info.Size())
	g.extends = g.committed == 0 || s.extending[g.name] && g.committed <= info.Size()
	if !g.extends {
		g.extends, err = git.StartsWith(g.content, g.entry.Hash, g.committed)
	}
	s.extending[g.name] = g.extends
	if g.extends || err != nil {
		return err
	}
	blob, err := s.ReadBlob(g.entry.Hash)
	if err != nil {
		return err
	}
	work, err := io.ReadAll(git.Prefix(g.content, info.Size()))
	if rest, converted := cutConverted(work, blob); converted {
		g.content, g.extends = git.Bytes(append(blob, rest...)), true
		g.shift = info.Size() - g.content.Size()
	}
	return err
}

// cutConverted returns what follows blob in work, which may have CRLF for any of blob's LF.
func cutConverted(work, blob []byte) (rest []byte, ok bool) {
	for line := range bytes.Lines(blob) {
		work, ok = bytes.CutPrefix(work, line)
		if ok {
			continue
		}
		work, ok = bytes.CutPrefix(work, toCRLF(line))
		if !ok {
			return nil, false
		}
	}
	return work, true
}

// committedSize returns how much of a file in the work tree is committed.
func (r *Repo) committedSize(name string) (int64, error) {
	return inSession(r, func(s *session) (int64, error) {
		g, err := s.growing(name)
		if err != nil {
			return 0, err
		}
		defer g.close()
		return g.committed + g.shift, nil
	})
}

// lastSegment returns the number of the last segment of the log in a tree.
func (s *session) lastSegment(tree git.Hash) (int, error) {
	later, err := s.Files(tree, segmentsDir)
	last := 0
	for !later[eventlog.SegmentPath(last+1)].Hash.IsZero() {
		last++
	}
	return last, err
}

const segmentsDir = "state/events"

// growingLog opens the segments that may differ from HEAD: its last, and any after.
// It fails if an earlier one differs, because no commit would take those lines.
func (s *session) growingLog() (log growingFiles, err error) {
	first, err := s.lastSegment(s.head.Tree)
	if err != nil {
		return nil, err
	}
	if err := s.checkSealed(first); err != nil {
		return nil, err
	}
	names, err := s.repo.Segments()
	if err != nil {
		return nil, err
	}
	for n := first; n == first || n < len(names); n++ {
		g, err := s.growing(eventlog.SegmentPath(n))
		if err != nil {
			log.close()
			return nil, err
		}
		log = append(log, g)
	}
	return log, nil
}

type growingFiles []*growing

func (files growingFiles) close() {
	for _, g := range files {
		g.close()
	}
}
