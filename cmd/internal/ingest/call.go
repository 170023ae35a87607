package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// call is a tool call that is being recorded.
type call struct {
	id    ledger.ID
	node  fold.Node // as it was recorded before, if it was
	shell script
	input string
	// elsewhere says that it runs outside the project.
	elsewhere bool
	// settled says that the call and its result were already recorded.
	settled bool
}

// call records a tool call, and whatever follows from it and is not yet recorded. A call that is
// already there may still lack something: a hook had less to go on, or an older version recorded it.
func (c *conversation) call(ctx context.Context) error {
	c.distinguish(c.graph(ctx))
	s := c.step
	k := call{id: c.id("tool"), input: c.local(s.Input, inputRunes)}
	k.node, _ = c.graph(ctx).Node(k.id)
	nothingNew := s.Outcome == steps.Unknown && (s.Text == "" || k.node.Text("output_summary") != "")
	k.settled = k.node.ID != "" && (k.node.Text("success") != "" || nothingNew)
	if s.Command != "" {
		k.shell = readScript(s.Command)
	}
	k.elsewhere = slices.ContainsFunc(append(k.shell.dirs, "."), func(dir string) bool {
		_, inside := c.relative(dir)
		return !inside
	})

	lifted, err := c.liftEdits(ctx, k)
	if failure := c.recordCall(ctx, k, lifted.metadata); failure != nil {
		return errors.Join(err, failure)
	}
	return errors.Join(err, c.linkEdits(ctx, k, lifted.patches), c.refusal(ctx, k), c.failure(ctx, k), c.eval(ctx, k))
}

// distinguish gives a hook's call a key of its own if an earlier call had its id. Some models' providers use ids again.
func (c *conversation) distinguish(g *fold.Graph) {
	s := c.step
	earlier, _ := g.Node(c.id("tool"))
	if !s.Watched || earlier.Text("success") == "" {
		return
	}
	laterEdit := s.Edits != nil && s.Edits[0].Kind == edits.Exact && s.Time.IsZero() && earlier.Text("metadata", "task") != string(c.task())
	if laterEdit && earlier.Text("metadata", "diff") != "" || earlier.Text("input_summary") != c.local(s.Input, inputRunes) {
		c.step.KeyBeforeRedaction = digest(s.Key()+s.Input+string(c.task()), len(s.Key()))
	}
}

// recordCall records the call or its result, with more metadata. If both are there, it adds only the metadata.
func (c *conversation) recordCall(ctx context.Context, k call, more rawjson.Object) error {
	if k.settled && more == nil {
		return nil
	}
	r, err := c.recorderFor(ctx, k)
	if err != nil {
		return err
	}
	if k.settled {
		return annotate(ctx, r, k.id, more)
	}
	s, metadata := c.step, c.metadata()
	if s.Exit != nil {
		metadata = metadata.Int("exit_code", int64(*s.Exit))
	}
	for key, value := range rawjson.Members(more) {
		metadata = metadata.Raw(string(key), value)
	}
	result := ledger.CallResult{Output: c.local(s.Text, outputRunes), Metadata: json.RawMessage(metadata)}
	if s.Outcome != steps.Unknown {
		result.Success = new(s.Outcome == steps.Succeeded)
	}
	if k.node.ID != "" {
		return r.FinishCall(ctx, k.id, result)
	}
	_, err = r.RecordToolCall(ctx, ledger.ToolCall{ID: k.id, Tool: plain.Clip(cmp.Or(s.Tool, "unknown"), titleRunes), Input: k.input,
		Output: result.Output, Success: result.Success, Metadata: json.RawMessage(metadata.Nullable("task", string(c.task())))})
	return err
}

// recorderFor returns what records a call, and what follows from it.
func (c *conversation) recorderFor(ctx context.Context, k call) (ledger.Recorder, error) {
	if k.settled {
		return c.amender(ctx)
	}
	return c.recorder(ctx)
}
