package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/lift"
	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) importTranscriptCommands() []*cobra.Command {
	return perAgent(func(agent transcript.Agent) *cobra.Command {
		return a.command(spec{use: string(agent) + " FILE...", short: "Record what is new in " + agent.Name() + " transcripts, or folders of them",
			example: "import " + string(agent) + " session.jsonl", args: cobra.MinimumNArgs(1)},
			func(ctx context.Context, args []string) error { return a.importTranscripts(ctx, agent, args) })
	})
}

// importTranscripts goes on past a file that it cannot read, and says so at the end.
func (a *app) importTranscripts(ctx context.Context, agent transcript.Agent, args []string) error {
	files, err := transcriptsIn(args)
	if err != nil {
		return err
	}
	a.redact = true
	l, err := a.open(ctx)
	if err != nil {
		return err
	}
	reports := []lift.Report{}
	var faults []error
	for _, file := range files {
		report, err := lift.Import(ctx, l, agent, file)
		if err == nil && report.Refused > 0 {
			err = fmt.Errorf("%s could not be recorded in full, the first because: %w", plain.Count(report.Refused, "step"), report.Refusal)
		}
		if report.Unreadable > 0 && len(report.Runs) > 0 {
			a.warn(fmt.Sprintf("%s: skipped %s that could not be read as JSON, the first at line %d", file, plain.Count(report.Unreadable, "line"), report.FirstUnreadable))
		}
		if err == nil || report.Events > 0 {
			if reports = append(reports, report); !a.json {
				a.printImported(report)
			}
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", file, err))
		}
		if ctx.Err() != nil || errors.Is(err, ledger.ErrLocked) || errors.Is(err, ledger.ErrDamaged) {
			break
		}
	}
	return errors.Join(result(a, reports, func() {}), errors.Join(faults...))
}

func transcriptsIn(args []string) (files []string, err error) {
	for _, arg := range args {
		info, err := os.Stat(arg)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("transcript %s %w", arg, ledger.ErrNotFound)
		} else if err != nil {
			return nil, err
		} else if !info.IsDir() {
			files = append(files, arg)
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == transcript.SubagentDir { // read with their parent
				return fs.SkipDir
			} else if err == nil && !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl") {
				files = append(files, filepath.Join(arg, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		} else if len(files) == before {
			return nil, fmt.Errorf("transcripts (.jsonl or .jsonl.zst) %w in %s", ledger.ErrNotFound, arg)
		}
	}
	return files, nil
}

func (a *app) printImported(r lift.Report) {
	a.printf("%s: %s", r.File, plain.Count(r.Lines, "line"))
	var rows [][]string
	for _, run := range r.Runs {
		state := ""
		if run.Open {
			state = ", left open for the hooks"
		} else if run.Commit != "" {
			state = ", committed as " + abbreviate(run.Commit)
		}
		rows = append(rows, []string{"run", string(run.ID) + state})
	}
	switch {
	case len(r.Added) > 0:
		rows = append(rows, []string{"added", counts(r.Added)})
	case r.Events > 0:
		rows = append(rows, []string{"added", plain.Count(r.Events, "event") + " about what was already there"})
	default:
		rows = append(rows, []string{"added", "nothing new"})
	}
	if len(r.Unknown) > 0 {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(r.Unknown)) {
			kinds = append(kinds, fmt.Sprint(kind, " (", r.Unknown[kind], ")"))
		}
		rows = append(rows, []string{"skipped", plain.Count(total(r.Unknown), "line") + " of unknown type: " + strings.Join(kinds, ", ")})
	}
	a.table("  ", rows)
	_ = a.out.Flush() // a long import shows how far it is; Main reports a failure
}
