package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/internal/plain"
)

func (a *app) importTranscriptCommands() []*cobra.Command {
	return perAgent(func(agent agents.Agent) *cobra.Command {
		p := agent.Profile()
		return a.command(spec{use: p.ID + " FILE...", short: "Record what is new in " + p.Name + " transcripts, or folders of them",
			example: "import " + p.ID + " session.jsonl", args: cobra.MinimumNArgs(1)},
			func(ctx context.Context, args []string) error { return a.importTranscripts(ctx, agent, args) })
	})
}

func (a *app) importTranscripts(ctx context.Context, agent agents.Agent, args []string) error {
	files, err := agents.Transcripts(agent, args)
	if err != nil {
		return err
	}
	a.redact = true
	l, err := a.open(ctx)
	if err != nil {
		return err
	}
	reports := []agents.Imported{}
	err = agents.Import(ctx, l, agent, files, func(r agents.Imported) {
		reports = append(reports, r)
		if r.Unreadable > 0 {
			a.warn(fmt.Sprintf("%s: skipped %s that could not be read as JSON, the first at line %d", r.File, plain.Count(r.Unreadable, "line"), r.FirstUnreadable))
		}
		if !a.json {
			a.printImported(r)
		}
	})
	return errors.Join(result(a, reports, func() {}), err)
}

func (a *app) printImported(r agents.Imported) {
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
