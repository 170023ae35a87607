package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/memory"
)

type importKB struct {
	File string `key:"file,required" help:"the database"`
	importing
}

func (importKB) about() About {
	return recording(Stream, "import kb FILE", "Import a Persistent KB database", "kb.sqlite")
}

func (r importKB) do(ctx context.Context, c *call) (memory.Imported, error) {
	return c.learner().ImportKB(ctx, r.File)
}

type importPerstate struct {
	Dir string `key:"dir,required" help:"the folder"`
	importing
}

func (importPerstate) about() About {
	return recording(Stream, "import perstate DIR", "Import a Perstate folder, or a Markdown export", "notes")
}

func (r importPerstate) do(ctx context.Context, c *call) (memory.Imported, error) {
	return c.learner().ImportPerstate(ctx, r.Dir)
}

type importMCPMemory struct {
	File string `key:"file,required" help:"the server's memory.jsonl"`
	importing
}

func (importMCPMemory) about() About {
	return recording(Stream, "import mcp-memory FILE", "Import the file of the MCP reference memory server", "memory.jsonl")
}

func (r importMCPMemory) do(ctx context.Context, c *call) (memory.Imported, error) {
	return c.learner().ImportMCPMemory(ctx, r.File)
}

// importing is for a request that takes in another tool's memory.
type importing struct{}

func (importing) print(out *screen.Screen, r memory.Imported) {
	part := func(n int, noun string, of int, state string) string {
		if of > 0 {
			return fmt.Sprintf("%s (%d %s)", plain.Count(n, noun), of, state)
		}
		return plain.Count(n, noun)
	}
	out.Line("Added %s, %s and %s; %d already there, %d skipped.", part(r.Facts, "fact", r.Superseded, "superseded"),
		plain.Count(r.Entities, "entity"), part(r.Relations, "relation", r.Ended, "ended"), r.Known, len(r.Skipped))
	for _, skipped := range r.Skipped {
		out.Line("skipped %s", skipped)
	}
	for _, note := range r.Notes {
		out.Line("note: %s", note)
	}
}
