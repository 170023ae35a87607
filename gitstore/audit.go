package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
)

// Rewrite is a place where an append-only file did something else than grow.
type Rewrite struct {
	Path   string
	Commit string // empty for the working copy
	What   string
	// LostFacts counts the facts of the version before that the working copy no longer has.
	LostFacts int
}

// Audit is what the history says of the append-only files.
type Audit struct {
	Commits  int
	Shallow  bool // older commits are not in this clone, and were not looked at
	Rewrites []Rewrite
}

// version is an append-only file as one commit left it.
type version struct {
	commit git.Commit
	blob   git.Hash // zero if the commit deleted it
}

// Audit takes every commit that touches an append-only file, oldest first, and
// checks that each version starts with the one before. It holds one version in
// memory at a time, and reads an older one only if it is not a prefix.
func (r *Repo) Audit(ctx context.Context) (Audit, error) {
	return inSession(r, func(s *session) (a Audit, err error) {
		history, err := s.History(s.head.Hash)
		if err != nil {
			return a, err
		}
		edge, err := s.Shallow()
		if err != nil {
			return a, err
		}
		a.Commits, a.Shallow = len(history), len(edge) > 0
		versions, err := s.versions(ctx, history, &a)
		if err != nil {
			return a, err
		}
		progress := meter{report: r.opts.Progress, step: "checking history"}
		for _, list := range versions {
			progress.total += int64(len(list))
		}
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			if err := s.auditFile(ctx, name, versions[name], &a, &progress); err != nil {
				return a, fmt.Errorf("%s: %w", name, err)
			}
		}
		return a, nil
	})
}

type meter struct {
	report      func(step string, done, total int64)
	step        string
	done, total int64
}

func (m *meter) add(n int) {
	m.done += int64(n)
	if m.report != nil {
		m.report(m.step, m.done, m.total)
	}
}

// versions lists each append-only file's versions, and notes changes to sealed segments.
func (s *session) versions(ctx context.Context, history []git.Commit, a *Audit) (map[string][]version, error) {
	versions, trees := map[string][]version{}, map[git.Hash]git.Hash{}
	sealed := map[string]bool{}
	for _, c := range history {
		trees[c.Hash] = c.Tree
		touched, parents := git.Changes{}, c.Parents
		if len(parents) == 0 {
			parents = []git.Hash{{}}
		}
		for _, parent := range parents {
			changes, err := s.Diff(trees[parent], c.Tree)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			maps.Copy(touched, changes)
		}
		for _, name := range touched.Paths() {
			before := versions[name]
			if !isAppendOnly(name) || len(before) > 0 && before[len(before)-1].blob == touched[name].Hash {
				continue
			}
			if sealed[name] {
				a.Rewrites = append(a.Rewrites, Rewrite{Path: name, Commit: c.Short(), What: "changed after the next segment sealed it"})
			}
			versions[name] = append(before, version{c, touched[name].Hash})
		}
		for name := range touched {
			if n, ok := segmentNumber(name); ok && n > 0 {
				sealed[eventlog.SegmentPath(n-1)] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sealed)) {
		if list := versions[name]; len(list) > 0 && !s.workIs(name, git.Entry{Hash: list[len(list)-1].blob}) {
			a.Rewrites = append(a.Rewrites, Rewrite{Path: name, What: "changed after the next segment sealed it"})
		}
	}
	return versions, nil
}

// segmentNumber returns which segment of the log a path is, counting from 0.
func segmentNumber(name string) (n int, ok bool) {
	if name == string(eventlog.Events) {
		return 0, true
	}
	_, err := fmt.Sscanf(name, segmentsDir+"/%6d.jsonl", &n)
	return n - 1, err == nil && n > 1 && eventlog.SegmentPath(n-1) == name
}

// auditFile reports each version of a file that does not start with the one before. It goes from the working copy backwards.
func (s *session) auditFile(ctx context.Context, name string, versions []version, a *Audit, progress *meter) error {
	g, err := s.growing(name)
	if err != nil {
		return err
	}
	defer g.close()
	var found []Rewrite
	newer, newerCommit := g.content, ""
	if g.file == nil && !versions[len(versions)-1].blob.IsZero() {
		found = append(found, Rewrite{Path: name, What: "deleted"})
		newer = nil
	}
	for end := len(versions); end > 0; {
		start := end
		if newer != nil {
			// The versions from start on are each a prefix of newer, and none is longer than the next.
			if start, err = s.prefixRun(ctx, newer, versions[:end], progress); err != nil {
				return err
			}
			if start < end {
				size, _ := s.BlobSize(versions[start].blob)
				newer, newerCommit = git.Prefix(newer, size), versions[start].commit.Short()
			}
		}
		if start == 0 {
			break
		}
		older := versions[start-1]
		blob, err := s.ReadBlob(older.blob)
		if err != nil {
			return err
		}
		switch {
		case older.blob.IsZero():
			found = append(found, Rewrite{Path: name, Commit: older.commit.Short(), What: "deleted"})
			newer = nil
		case newer != nil:
			found = append(found, Rewrite{Path: name, Commit: newerCommit, What: difference(blob, newer, older.commit)})
			fallthrough
		default:
			newer = git.Bytes(blob)
		}
		if name == string(eventlog.Facts) && blob != nil && len(found) > 0 {
			found[len(found)-1].LostFacts = countLost(blob, g.content)
		}
		newerCommit, end = older.commit.Short(), start-1
		progress.add(1)
	}
	slices.Reverse(found)
	a.Rewrites = append(a.Rewrites, found...)
	return nil
}

// countLost counts the whole lines of an older version that the content lacks.
func countLost(older []byte, content git.Content) (lost int) {
	kept := map[string]bool{}
	_ = envelope.Lines(git.Prefix(content, content.Size()), func(line []byte) error {
		kept[string(trimLine(line))] = true
		return nil
	})
	for line := range bytes.Lines(older) {
		line = trimLine(line)
		if !kept[string(line)] && lineFault(factsKey, line) == nil {
			lost++
		}
	}
	return lost
}

// prefixRun returns the index from which every version is a prefix of the next, and the last a prefix of content.
func (s *session) prefixRun(ctx context.Context, content git.Content, versions []version, progress *meter) (int, error) {
	limit := content.Size()
	for end := len(versions); end > 0; {
		batch := versions[max(0, end-8*runtime.GOMAXPROCS(0)):end]
		sizes, prefix, errs := make([]int64, len(batch)), make([]bool, len(batch)), make([]error, len(batch))
		var wg sync.WaitGroup
		for i, v := range batch {
			sizes[i], errs[i] = s.BlobSize(v.blob)
			if errs[i] == nil {
				wg.Go(func() { prefix[i], errs[i] = git.StartsWith(content, v.blob, sizes[i]) })
			}
		}
		wg.Wait()
		for i := len(batch) - 1; i >= 0; i-- {
			if err := cmp.Or(errs[i], ctx.Err()); err != nil || !prefix[i] || sizes[i] > limit {
				return end, err
			}
			end, limit = end-1, sizes[i]
			progress.add(1)
		}
	}
	return 0, nil
}

// difference says where a newer version stops following an older one.
func difference(older []byte, newer git.Content, commit git.Commit) string {
	data, _ := io.ReadAll(git.Prefix(newer, int64(len(older))))
	same := 0
	for same < len(data) && data[same] == older[same] {
		same++
	}
	verb := "changed or moved"
	if same == len(data) {
		verb = "cut off"
	}
	return fmt.Sprintf("line %d, as of commit %s, was %s", 1+bytes.Count(older[:same], []byte("\n")), commit.Short(), verb)
}
