package gitstore

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/repair"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
)

// A segment is sealed for good once a commit holds the next one. Lines can still
// come into it, from a stash or from a runtime that knows only the first segment.

// checkSealed fails if one of the first count segments has gained or lost lines
// since HEAD. It goes by sizes, and remembers the sizes that it has found right.
func (s *session) checkSealed(count int) error {
	if count == 0 {
		return nil
	}
	var sizes []byte
	for n := range count {
		entry, err := s.Lookup(s.head.Tree, eventlog.SegmentPath(n))
		if err != nil {
			return err
		}
		sizes = fmt.Appendln(sizes, entry.Hash, s.repo.fileSize(eventlog.SegmentPath(n)))
	}
	cache := filepath.Join(s.repo.CacheDir(), "sealed")
	verified, _ := os.ReadFile(cache)
	if bytes.Equal(sizes, verified) {
		return nil
	}
	for n := range count {
		if err := s.checkSealedSegment(eventlog.SegmentPath(n)); err != nil {
			return err
		}
	}
	_ = os.WriteFile(cache, sizes, 0o666)
	return nil
}

// fileSize returns -1 for a file that is absent.
func (r *Repo) fileSize(name string) int64 {
	info, err := os.Stat(r.path(name))
	if err != nil {
		return -1
	}
	return info.Size()
}

func (s *session) checkSealedSegment(name string) error {
	entry, err := s.Lookup(s.head.Tree, name)
	if err != nil {
		return err
	}
	size, err := s.BlobSize(entry.Hash)
	if err != nil || size == s.repo.fileSize(name) {
		return err
	}
	g, err := s.growing(name)
	if err != nil {
		return err
	}
	defer g.close()
	if !g.extends {
		return g.rewritten()
	}
	if g.uncommitted().Size() == 0 { // only its line endings differ
		return nil
	}
	return repairable(&eventlog.DamageError{File: name, Cause: errors.New("it gained lines after the next segment sealed it, and no commit holds them")})
}

// planSurplus keeps the lines that a sealed segment has beyond its committed size. They move
// to the end of the log, unless a later event builds on them and the move would change the graph.
func (p *repairer) planSurplus(f *FileRepair, segment int, committed int64) error {
	surplus, _, err := (&repair.Salvager{Events: true}).Salvage(f.mended[committed:], false)
	if err != nil {
		return &eventlog.DamageError{File: f.Path, Cause: err}
	}
	needed, err := p.buildsOn(surplus, segment+1)
	if err != nil {
		return err
	}
	lines := plain.Count(bytes.Count(surplus, []byte{'\n'}), "line")
	if needed {
		f.RewritesHistory = true
		f.Fixes = append(f.Fixes, "it gained "+lines+" after it was sealed, which later events build on; commit it as it is")
		return nil
	}
	f.mended = f.mended[:committed]
	f.Fixes = append(f.Fixes, "it gained "+lines+" after it was sealed; move what it gained to the end of the log")
	p.moved = append(p.moved, surplus...)
	return nil
}

// buildsOn reports whether an event from a segment on is caused by one of the lines, or touches a node that they touched before it.
func (p *repairer) buildsOn(lines []byte, segment int) (bool, error) {
	events, touched := map[string]bool{}, map[string]int64{} // by node, the time of the first change
	for e := range eventsIn(lines) {
		events[string(e.ID)] = true
		for _, node := range nodesOf(e) {
			if _, seen := touched[node]; !seen {
				touched[node] = e.Time
			}
		}
	}
	for n := segment; n <= p.last; n++ {
		data, err := p.repo.readFile(eventlog.SegmentPath(n))
		if err != nil {
			return false, err
		}
		for e := range eventsIn(data) {
			if events[string(e.ID)] { // a killed repair has already copied it
				continue
			}
			follows := func(node string) bool {
				first, seen := touched[node]
				return seen && first <= e.Time
			}
			if events[string(e.Cause)] || slices.ContainsFunc(nodesOf(e), follows) {
				return true, nil
			}
		}
	}
	return false, nil
}

func nodesOf(e *envelope.Event) (nodes []string) {
	for _, op := range e.Ops {
		nodes = append(nodes, string(op.ID))
		if op.To != nil {
			nodes = append(nodes, string(op.To))
		}
	}
	return nodes
}

// eventsIn yields the events of the readable lines. Each is valid until the next.
func eventsIn(lines []byte) iter.Seq[*envelope.Event] {
	return func(yield func(*envelope.Event) bool) {
		var parser envelope.Parser
		var e envelope.Event
		for line := range bytes.Lines(lines) {
			parser.Reset()
			if parser.Parse(envelope.TrimBOM(line), &e) == nil && !yield(&e) {
				return
			}
		}
	}
}
