package gitstore

import (
	"bytes"
	"io"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
)

// treeChange is the difference between two trees.
type treeChange struct {
	added appended
	files git.Changes // the ordinary files
	// rewrites says that an append-only file did something else than grow at
	// the end of its stream. Then all of that file counts as added.
	rewrites bool
}

// changeReader compares trees. It keeps the oldest version that it has seen of
// each append-only file, so going back through a history reads each file once.
type changeReader struct {
	*session
	kept map[string]blob
}

type blob struct {
	hash git.Hash
	data []byte
}

func (s *session) changeReader() *changeReader {
	return &changeReader{session: s, kept: map[string]blob{}}
}

func (r *changeReader) between(from, to git.Hash) (treeChange, error) {
	files, err := r.Diff(from, to)
	if err != nil {
		return treeChange{}, err
	}
	open, err := r.lastSegment(from)
	if err != nil {
		return treeChange{}, err
	}
	change := treeChange{added: appended{}, files: files}
	for _, name := range files.Paths() {
		if !isAppendOnly(name) {
			continue
		}
		before, err := r.Lookup(from, name)
		if err != nil {
			return change, err
		}
		lines, grew, err := r.growth(name, before.Hash, files[name].Hash)
		if err != nil {
			return change, err
		}
		n, isSegment := segmentNumber(name)
		if !grew || isSegment && n < open && len(lines) > 0 {
			change.rewrites = true
		}
		change.added.add(name, lines)
		newAndEmpty := before.Hash.IsZero() && len(lines) == 0
		if !newAndEmpty {
			delete(files, name)
		}
	}
	return change, nil
}

// growth returns the lines that one version of a file adds to another. If it did not just grow, it returns all of it.
func (r *changeReader) growth(name string, before, after git.Hash) (lines []byte, grew bool, err error) {
	data := r.kept[name].data
	if r.kept[name].hash != after {
		if data, err = r.ReadBlob(after); err != nil {
			return nil, false, err
		}
	}
	if before.IsZero() {
		return data, true, nil
	}
	size, err := r.BlobSize(before)
	if err != nil {
		return nil, false, err
	}
	if grew, err = git.StartsWith(git.Bytes(data), before, size); !grew {
		return data, false, err
	}
	r.kept[name] = blob{before, data[:size]}
	rest, _, _ := bytes.Cut(data[size:], []byte("\n"))
	if size > 0 && data[size-1] != '\n' && len(bytes.TrimSpace(rest)) > 0 { // the old last line has changed
		return data, false, nil
	}
	return data[size:], true, nil
}

// uncommitted returns the lines of the work tree that HEAD lacks, and the files that hold them.
func (s *session) uncommitted() (added appended, holders []string, err error) {
	files, err := s.growingLog()
	if err != nil {
		return nil, nil, err
	}
	defer func() { files.close() }()
	for _, name := range [...]string{factsKey, journalPath} {
		g, err := s.growing(name)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, g)
	}
	added = appended{}
	for _, g := range files {
		if !g.extends {
			return nil, nil, g.rewritten()
		}
		lines, err := io.ReadAll(g.uncommitted())
		if err != nil {
			return nil, nil, err
		}
		added.add(g.name, lines)
		if len(lines) > 0 {
			holders = append(holders, g.name)
		}
	}
	return added, holders, nil
}

// streams returns all of the log, the facts and the journal of a tree.
func (s *session) streams(tree git.Hash) (appended, error) {
	all := appended{}
	for _, stream := range [...]eventlog.Stream{eventlog.Events, eventlog.Facts, journalPath} {
		err := s.eachSegment(tree, stream, func(_ int, name string, data []byte) error {
			all.add(name, data)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
