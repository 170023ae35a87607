package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) importKBCommand() *cobra.Command {
	return a.importingMemory(spec{use: "kb FILE", short: "Import a Persistent KB database", example: "import kb kb.sqlite"}, (*memory.Memory).ImportKB)
}

func (a *app) importPerstateCommand() *cobra.Command {
	return a.importingMemory(spec{use: "perstate DIR", short: "Import a Perstate folder, or a Markdown export", example: "import perstate notes"}, (*memory.Memory).ImportPerstate)
}

func (a *app) importingMemory(s spec, take func(*memory.Memory, context.Context, string) (memory.Imported, error)) *cobra.Command {
	s.args = cobra.ExactArgs(1)
	return a.recalling(s, func(ctx context.Context, _ *memory.Memory, args []string) error {
		m, err := a.inRun(ctx)
		if err != nil {
			return err
		}
		report, err := take(m, ctx, args[0])
		if err != nil {
			return err
		}
		return result(a, report, func() { a.printMemoryImport(report) })
	})
}

func (a *app) printMemoryImport(r memory.Imported) {
	part := func(n int, noun string, of int, state string) string {
		if of > 0 {
			return fmt.Sprintf("%s (%d %s)", plain.Count(n, noun), of, state)
		}
		return plain.Count(n, noun)
	}
	a.printf("Added %s, %s and %s; %d already there, %d skipped.", part(r.Facts, "fact", r.Superseded, "superseded"),
		plain.Count(r.Entities, "entity"), part(r.Relations, "relation", r.Ended, "ended"), r.Known, len(r.Skipped))
	for _, skipped := range r.Skipped {
		a.printf("skipped %s", skipped)
	}
	for _, note := range r.Notes {
		a.printf("note: %s", note)
	}
}

func (a *app) exportCommand() *cobra.Command {
	return a.parent("export", "Write the memory out for other tools",
		a.recalling(spec{use: "markdown DIR", short: "Write the memory as Markdown, in Perstate's layout", example: "export markdown notes", args: cobra.ExactArgs(1)},
			func(ctx context.Context, m *memory.Memory, args []string) error {
				counts, err := m.ExportMarkdown(ctx, args[0])
				if err != nil {
					return err
				}
				return result(a, counts, func() { a.printf("%s has %s.", args[0], describeMemory(counts)) })
			}))
}
