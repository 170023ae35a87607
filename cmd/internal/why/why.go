// Package why leads from a line of code to the recorded work that wrote it, and to the reason for that.
//
// It goes by content: a line belongs to the edit that added it, with the same
// neighbours, before git first saw it. So it does not matter who committed the
// line, or what has happened to the commit since. Where it is unsure it gives no answer.
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Source is the record that answers.
type Source struct {
	Graph *fold.Graph
	// Content reads a stored diff.
	Content func(fold.Artifact) ([]byte, error)
	// Cache is a folder for the index. Leave it empty for a graph of the past.
	Cache string
}

// The grounds on which a line is put down to a patch, from the surest.
const (
	ByContent = "content"  // a recorded edit wrote this text here
	ByCommit  = "commit"   // the patch has no diff, and names the line's commit
	Inferred  = "inferred" // the patch has no diff, and was under way when the line's commit was made
)

// Place is a line, with its commit and its patch.
type Place struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`   // 0 for the whole file
	Commit  string `json:"commit"` // empty if the line is not committed
	Subject string `json:"subject"`
	// Inferred says that the patch does not name the commit.
	Inferred bool    `json:"inferred"`
	Patch    fold.ID `json:"patch"`
}

// Answer says why a line exists.
type Answer struct {
	Blame  Place  `json:"blame"`
	Reason Reason `json:"reason"`
}

const maxFileBytes = 8 << 20

func readLines(file string) ([]edits.Line, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%w path %q: it is not a file of at most 8 MiB", eventlog.ErrInvalid, file)
	}
	data, err := os.ReadFile(file)
	return edits.Split(string(data)), err
}

// inquire asks git about a line, or with line 0 about every line, while it reads the index.
func inquire(ctx context.Context, s Source, file project.File, line int) (*inquiry, error) {
	lines, err := readLines(filepath.Join(file.Top, file.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, project.NoFile(filepath.Join(file.Top, file.Path))
	}
	if err != nil {
		return nil, err
	}
	if line > len(lines) {
		return nil, fmt.Errorf("%w line %d: %s has %s", eventlog.ErrInvalid, line, file.Path, plain.Count(len(lines), "line"))
	}
	q := &inquiry{Source: s, file: file, others: map[string]*text{}}
	first, last := 1, len(lines)
	if line > 0 { // a blank line goes with the lines around it
		first, last = line, line
		for first > 1 && lines[first-1].Blank() {
			first--
		}
		for last < len(lines) && lines[last-1].Blank() {
			last++
		}
	}
	var blaming sync.WaitGroup
	blaming.Go(func() { q.origins, err = file.Blame(ctx, first, last) })
	q.text, q.index = newText(lines), loadIndex(s)
	blaming.Wait()
	q.names = []string{file.Path}
	for _, origin := range q.origins {
		if !slices.Contains(q.names, origin.Path) {
			q.names = append(q.names, origin.Path)
		}
	}
	return q, err
}

// attribute returns the claim on each line that has one. A blank line between two lines of one patch goes with them.
func (q *inquiry) attribute() map[int]claim {
	claims := q.claims()
	for i := 1; i < len(q.text.numbers); i++ {
		above, below := q.text.numbers[i-1], q.text.numbers[i]
		if c, found := claims[above]; found && claims[below].change != nil && claims[below].change.Patch == c.change.Patch {
			for blank := above + 1; blank < below; blank++ {
				claims[blank] = c
			}
		}
	}
	return claims
}

// Line explains a line of a file, or with line 0 the file's latest recorded change.
// The error is [eventlog.ErrNotFound] if no recorded work wrote it.
func Line(ctx context.Context, s Source, path string, line int) (Answer, error) {
	file, err := project.Locate(ctx, path)
	if err != nil {
		return Answer{}, err
	}
	q, err := inquire(ctx, s, file, line)
	if err != nil && line == 0 && file.Last(ctx).Commit != "" { // a folder, or a file that is deleted or huge
		q, err = &inquiry{Source: s, file: file, text: newText(nil), index: loadIndex(s)}, nil
	}
	if err != nil {
		return Answer{}, err
	}
	claims, shown := q.attribute(), line
	if line == 0 {
		for _, number := range slices.Sorted(maps.Keys(claims)) {
			if claims[number].origin.TimeMS > claims[shown].origin.TimeMS {
				shown = number
			}
		}
	}
	origin := q.origins[shown]
	if shown == 0 {
		origin = file.Last(ctx)
	}
	a := Answer{Blame: Place{Path: file.Path, Line: line, Commit: origin.Commit, Subject: origin.Subject}}
	if c, found := claims[shown]; found {
		a.Blame.Patch, a.Blame.Inferred, a.Reason = fold.ID(c.change.Patch), !project.Pins(q.patchOf(c), origin.Commit), q.reason(c)
		return a, s.Graph.Err()
	}
	patch, basis, err := q.byCommit(ctx, q.index.withoutContent(s.Graph), origin)
	if err != nil {
		return a, err
	}
	if patch.ID == "" {
		return a, cmp.Or(s.Graph.Err(), unexplained(ctx, file, a.Blame, origin))
	}
	a.Blame.Patch, a.Blame.Inferred, a.Reason = patch.ID, basis == Inferred, newReason(s.Graph, patch, patch, basis)
	return a, s.Graph.Err()
}

func (q *inquiry) byCommit(ctx context.Context, patches []fold.Node, origin project.Origin) (patch fold.Node, basis string, err error) {
	patch, err = q.file.PatchOf(ctx, q.Graph, patches, origin)
	switch {
	case patch.ID == "":
	case project.Pins(patch, origin.Commit):
		basis = ByCommit
	default:
		basis = Inferred
	}
	return patch, basis, err
}

func unexplained(ctx context.Context, file project.File, place Place, origin project.Origin) error {
	if origin.Commit == "" {
		err := fmt.Errorf("patch %w: no recorded work wrote %s, which is not committed", eventlog.ErrNotFound, place.name())
		return remedy.Run(err, "record the change", "foldlog", "record", "patch", "--title", "TITLE", "--project", file.Top)
	}
	if origin.Boundary && file.Shallow(ctx) {
		err := fmt.Errorf("commit %w: %s is a shallow clone, whose history ends at %.10s", eventlog.ErrNotFound, file.Top, origin.Commit)
		return remedy.Run(err, "fetch the rest", "git", "-C", file.Top, "fetch", "--unshallow")
	}
	err := fmt.Errorf("patch %w: no recorded work wrote %s. It comes from commit %.10s (%.80s)", eventlog.ErrNotFound, place.name(), origin.Commit, origin.Subject)
	return remedy.Run(err, "record that commit", "foldlog", "record", "patch", "--title", "TITLE", "--project", file.Top, "--commits", fmt.Sprintf("%.10s", origin.Commit))
}

func (p Place) name() string {
	if p.Line == 0 {
		return p.Path
	}
	return fmt.Sprintf("%s:%d", p.Path, p.Line)
}
