// Package conformance runs the seven GASP checks on an agent repo. It shares no
// code with the write path, so it judges foldlog as it judges any runtime.
//
// The checks fail closed: one that cannot be made has not passed.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Result is the outcome of one check. Each failure names its line or commit, and what to do.
type Result struct {
	Number   int      `json:"number"`
	Name     string   `json:"name"`
	Passed   bool     `json:"passed"`
	Failures []string `json:"failures"`
	Notes    []string `json:"notes"`

	unlisted int
}

// listed bounds how many failures a check spells out.
const listed = 50

func (r *Result) fail(format string, args ...any) {
	r.Passed = false
	if len(r.Failures) < listed {
		r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
	} else {
		r.unlisted++
	}
}

// failWith reports an error with its remedies.
func (r *Result) failWith(err error) { r.fail("%s", remedy.Line(err)) }

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Report is the seven results, in order.
type Report []Result

// Passed reports whether every check did.
func (r Report) Passed() bool {
	return !slices.ContainsFunc(r, func(result Result) bool { return !result.Passed })
}

// Options configures [Options.Check].
type Options struct {
	// Progress is told how far a long step has come.
	Progress func(step string, done, total int64)
}

// Check runs the seven checks on the repo in dir. It changes no file of the
// repo. Its error is for a folder that is absent, or a context that ended.
func Check(ctx context.Context, dir string) (Report, error) { return Options{}.Check(ctx, dir) }

// Check runs the seven checks with these options.
func (o Options) Check(ctx context.Context, dir string) (Report, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, fmt.Errorf("folder %s %w", dir, eventlog.ErrNotFound)
	}
	var report Report
	for i, name := range [...]string{"envelope", "replay", "vocabulary", "append-only", "causation", "restore", "pairing"} {
		report = append(report, Result{Number: i + 1, Name: name, Passed: true, Failures: []string{}, Notes: []string{}})
	}
	c := &checker{
		opts: o, files: os.DirFS(dir),
		envelope: &report[0], replay: &report[1], vocabulary: &report[2], appendOnly: &report[3],
		causation: &report[4], restore: &report[5], pairing: &report[6],
	}
	c.repo = gitstore.OpenUnchecked(dir, gitstore.Options{Progress: o.Progress})
	defer c.repo.Close()
	c.checkLines(ctx)
	g := c.checkReplay(ctx)
	c.checkHistory(ctx)
	c.checkRestore(ctx, g)
	for i := range report {
		if r := &report[i]; r.unlisted > 0 {
			r.Failures = append(r.Failures, fmt.Sprintf("and %d more", r.unlisted))
		}
	}
	return report, ctx.Err()
}

type checker struct {
	opts  Options
	repo  *gitstore.Repo
	files fs.FS

	envelope, replay, vocabulary, appendOnly, causation, restore, pairing *Result
}

func (c *checker) progress(step string) func(done, total int64) {
	return func(done, total int64) {
		if c.opts.Progress != nil {
			c.opts.Progress(step, done, total)
		}
	}
}
