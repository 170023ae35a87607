package service

import (
	"context"

	"github.com/foldlog/foldlog/memory"
)

type tagFact struct {
	ID     string   `key:"id,required" help:"the fact"`
	Add    []string `key:"add,commas" help:"a <TAG> to add"`
	Remove []string `key:"remove,commas" help:"a <TAG> to remove"`
	learning
}

func (tagFact) about() About {
	return recording(Stream, "facts tag ID", "Change a fact's tags, and print the id of the new version", `"$fact" --add billing --remove draft`)
}

func (r tagFact) do(ctx context.Context, c *call) (memory.Receipt, error) {
	if r.Add == nil && r.Remove == nil {
		return memory.Receipt{}, Usage("give at least one of add and remove")
	}
	return c.learner().Retag(ctx, r.ID, r.Add, r.Remove)
}
