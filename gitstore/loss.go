package gitstore

import (
	"strings"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/plain"
)

// loss is what one tree has of the agent's memory that a later tree lacks, or has altered.
type loss struct {
	records  int
	contents []string // the paths of attached files
}

func (l loss) any() bool { return l.records > 0 || len(l.contents) > 0 }

func (l loss) String() string {
	var parts []string
	if l.records > 0 {
		parts = append(parts, plain.Count(l.records, "record"))
	}
	if len(l.contents) > 0 {
		parts = append(parts, plain.Count(len(l.contents), "attached file"))
	}
	return strings.Join(parts, " and ")
}

// lostBy measures the loss in a change from one tree to another. It reads the whole log only after a rewrite.
func (s *session) lostBy(change treeChange, from, to git.Hash) (lost loss, err error) {
	for name, entry := range change.files {
		gone, err := s.losesContent(from, name, entry)
		if err != nil {
			return lost, err
		}
		if gone {
			lost.contents = append(lost.contents, name)
		}
	}
	if !change.rewrites {
		return lost, nil
	}
	before, err := s.streams(from)
	if err != nil {
		return lost, err
	}
	after, err := s.streams(to)
	lost.records = before.recordsNotIn(after)
	return lost, err
}

// losesContent reports whether a new entry takes attached content out of a tree. One that matches its name mends it.
func (s *session) losesContent(tree git.Hash, name string, entry git.Entry) (bool, error) {
	if !isContent(name) {
		return false, nil
	}
	old, err := s.Lookup(tree, name)
	if err != nil || old.Hash.IsZero() || old.Hash == entry.Hash {
		return false, err
	}
	data, err := s.ReadBlob(entry.Hash)
	return entry.Hash.IsZero() || !contentIs(name, data), err
}
