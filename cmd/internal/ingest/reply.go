package ingest

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// reply records an answer of the model. One that was recorded before all of it was written gets its final counts.
func (c *conversation) reply(ctx context.Context) error {
	s, id := c.step, c.id("model")
	if old, known := c.graph(ctx).Node(id); known {
		return c.recount(ctx, old)
	}
	r, err := c.recorder(ctx)
	if err != nil {
		return err
	}
	output := excerpt(s.Text, outputRunes)
	if output == "" && s.Tool != "" {
		output = steps.Calling(s.Tool)
	}
	_, err = r.RecordModelCall(ctx, ledger.ModelCall{
		ID: id, Model: cmp.Or(s.Model, "unknown"), Prompt: excerpt(s.Input, inputRunes), Output: output, Usage: s.Usage, Metadata: json.RawMessage(c.metadata()),
	})
	return err
}

func (c *conversation) recount(ctx context.Context, reply fold.Node) error {
	old, now := reply.Usage(), c.step.Usage
	lackedCache := old.CacheReadTokens+old.CacheWriteTokens == 0 && now.CacheReadTokens+now.CacheWriteTokens > 0
	if now.OutputTokens < old.OutputTokens || now.OutputTokens == old.OutputTokens && !lackedCache {
		return nil
	}
	r, err := c.amender(ctx)
	if err != nil {
		return err
	}
	counts := rawjson.Object{}.Int("input_tokens", now.InputTokens).Int("output_tokens", now.OutputTokens).
		Int("cache_read_tokens", now.CacheReadTokens).Int("cache_write_tokens", now.CacheWriteTokens)
	return annotate(ctx, r, reply.ID, counts)
}
