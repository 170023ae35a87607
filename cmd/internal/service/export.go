package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/memory"
)

type exportMarkdown struct {
	Dir string `key:"dir,required" help:"the folder"`
}

func (exportMarkdown) about() About {
	return About{Usage: "export markdown DIR", Help: "Write the memory as Markdown, in Perstate's layout", Example: "notes", Caller: Stream, needs: needsLedger}
}

func (r exportMarkdown) do(ctx context.Context, c *call) (memory.Counts, error) {
	return c.memory.ExportMarkdown(ctx, r.Dir)
}

func (r exportMarkdown) print(out *screen.Screen, counts memory.Counts) {
	out.Line("%s has %s.", r.Dir, describeMemory(counts))
}

func describeMemory(c memory.Counts) string {
	return fmt.Sprintf("%s, %s, %s and %d ended", plain.Count(c.Facts, "fact"), plain.Count(c.Entities, "entity"), plain.Count(c.Relations, "live relation"), c.EndedRelations)
}
