package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// call records a tool call, or what has since been learned of its result, and lifts what follows from it.
func (c *conversation) call(ctx context.Context) error {
	s, id := c.step, c.id("tool")
	node, known := c.graph(ctx).Node(id)
	patch := ledger.ID(node.Text("metadata", "patch"))
	if patch != "" {
		if err := c.passOver(ctx, patch); err != nil {
			return err
		}
	}
	if known && (node.Text("success") != "" || s.Outcome == steps.Unknown && (s.Text == "" || node.Text("output_summary") != "")) {
		return nil
	}
	r, err := c.recorder(ctx)
	if err != nil {
		return err
	}
	var shell script
	if s.Command != "" {
		shell = readScript(s.Command)
	}
	elsewhere := slices.ContainsFunc(append(shell.dirs, "."), func(dir string) bool {
		_, inside := c.relative(dir)
		return !inside
	})
	var lifted error
	switch {
	case patch != "":
	case s.Files != nil && s.Outcome == steps.Succeeded:
		patch, lifted = c.edit(ctx, r)
	case shell.commits && !elsewhere:
		patch, lifted = c.commit(ctx, r, shell.amends)
	}

	result, metadata := ledger.CallResult{Output: c.local(s.Text, outputRunes)}, c.metadata()
	if s.Outcome != steps.Unknown {
		result.Success = new(s.Outcome == steps.Succeeded)
	}
	if s.Exit != nil {
		metadata = metadata.Int("exit_code", int64(*s.Exit))
	}
	if patch != "" {
		metadata = metadata.Text("patch", string(patch))
	}
	input := c.local(s.Input, inputRunes)
	if known {
		result.Metadata = json.RawMessage(metadata)
		err = r.FinishCall(ctx, id, result)
	} else {
		_, err = r.RecordToolCall(ctx, ledger.ToolCall{ID: id, Tool: plain.Clip(cmp.Or(s.Tool, "unknown"), titleRunes), Input: input,
			Output: result.Output, Success: result.Success, Metadata: json.RawMessage(metadata.Nullable("task", string(c.task())))})
	}
	if err != nil {
		return errors.Join(lifted, err)
	}
	if s.Outcome == steps.Failed {
		lifted = errors.Join(lifted, c.failure(ctx, r, input, result.Output))
	}
	if shell.checks {
		lifted = errors.Join(lifted, c.eval(ctx, r, shell, input, elsewhere))
	}
	return lifted
}

func (c *conversation) failure(ctx context.Context, r ledger.Recorder, input, output string) error {
	s, metadata := c.step, c.inferred()
	what, how := s.Tool+" failed", ""
	if s.Exit != nil {
		how = fmt.Sprintf(" (exit %d)", *s.Exit)
	}
	if input != "" {
		what += how + ": " + input
	}
	if s.Command != "" {
		what, metadata = plain.Clip(title(input), titleRunes-20)+" failed"+how, metadata.Text("command", input)
	}
	id, err := r.RecordFailure(ctx, ledger.Failure{ID: c.id(fold.KindFailure), Title: title(what), Summary: output, Blocks: c.task(), Metadata: json.RawMessage(metadata)})
	if err != nil {
		return err
	}
	return r.Link(ctx, id, fold.DerivedFrom, c.id("tool"))
}

// verdict returns the status of the checks in a script, and why. Started is a result that is not known.
func verdict(s steps.Step, shell script) (ledger.Status, string) {
	unknown := func(why string) (ledger.Status, string) { return ledger.Started, "result unknown: " + why }
	switch {
	case s.Outcome == steps.Interrupted:
		return unknown("it was interrupted or refused")
	case s.Outcome == steps.Unknown && s.Detached:
		return unknown("it went on in the background")
	case s.Outcome == steps.Unknown:
		return unknown("no exit code was reported")
	case s.Outcome == steps.Failed && s.Exit == nil:
		return ledger.Errored, "it did not run to its end"
	case s.Outcome == steps.Succeeded && shell.hidden != "":
		return unknown(shell.hidden)
	case s.Outcome == steps.Succeeded && s.Exit == nil && shell.lenient:
		return unknown("the agent counts exit 1 of its last program as success")
	case s.Outcome == steps.Succeeded:
		return ledger.Passed, "exit 0"
	case shell.shared || slices.ContainsFunc(shell.blames, func(word string) bool { return strings.Contains(s.Text, word) }):
		return unknown(fmt.Sprintf("exit %d may be that of another part of the command", *s.Exit))
	case *s.Exit < 0 || *s.Exit == 124 || *s.Exit >= 126 && *s.Exit < 160:
		return ledger.Errored, fmt.Sprintf("exit %d: it could not start, or was stopped", *s.Exit)
	}
	return ledger.Failed, fmt.Sprint("exit ", *s.Exit)
}

// eval records a test or build of the conversation's latest patch, or settles one whose result was not known.
func (c *conversation) eval(ctx context.Context, r ledger.Recorder, shell script, command string, elsewhere bool) (err error) {
	g, id := c.graph(ctx), c.id(fold.KindEval)
	status, reason := verdict(c.step, shell)
	var patch ledger.ID
	node, known := g.Node(id)
	switch {
	case !known:
		if patches := c.patchList(g); len(patches) > 0 && !elsewhere {
			patch = patches[len(patches)-1]
		}
		_, err = r.RecordEval(ctx, ledger.Eval{ID: id, Patch: patch, Command: command, Status: status, Metadata: json.RawMessage(c.inferred().Text("reason", reason))})
		if err == nil && patch != "" {
			c.evals = append(c.evals, id)
		}
	case node.Status() == ledger.Started:
		for edge := range g.In(id) {
			if edge.Rel == fold.ValidatedBy {
				patch = edge.From
			}
		}
		if status != ledger.Started {
			err = r.SetStatus(ctx, id, status, reason)
		}
		if err == nil {
			err = r.Apply(ctx, ledger.UpdateNode(id, json.RawMessage(rawjson.Object{}.Raw("metadata", rawjson.Object{}.Text("reason", reason)))))
		}
	}
	if err != nil || status != ledger.Passed || patch == "" {
		return err
	}
	return c.address(ctx, r, patch, func(failure fold.Node) bool {
		// A check that failed and now passes was mended only if the code changed in between.
		earlier, exists := g.Node(ledger.ID(fold.KindEval + strings.TrimPrefix(string(failure.ID), fold.KindFailure)))
		tested := false
		for edge := range g.In(earlier.ID) {
			tested = tested || edge.From == patch
		}
		return exists && earlier.Title() == command && (earlier.Stale || !tested)
	})
}
