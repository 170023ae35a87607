package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// verdict returns the status of the checks in a script, and why. Started is a result that is not known.
// Where the exit code proves nothing, the result may still be read from the output.
func verdict(s steps.Step, shell script) (status ledger.Status, reason string, fromOutput bool) {
	status, reason = verdictByExit(s, shell)
	ranToItsEnd := s.Outcome == steps.Succeeded || s.Outcome == steps.Failed && s.Exit != nil
	if status != ledger.Started || !ranToItsEnd {
		return status, reason, false
	}
	shell.unseen = shell.unseen || shell.diverted && shell.lenient // then the exit code vouches for none of the checks
	read, evidence := readSummary(s.Text, shell)
	if read != ledger.Started && (read != ledger.Passed || s.Outcome == steps.Succeeded) {
		return read, "read from the output: " + title(evidence), true
	}
	return status, reason, false
}

func verdictByExit(s steps.Step, shell script) (ledger.Status, string) {
	unknown := func(why string) (ledger.Status, string) { return ledger.Started, "result unknown: " + why }
	switch {
	case s.Outcome == steps.Interrupted || s.Outcome == steps.Refused:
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
func (c *conversation) eval(ctx context.Context, k call) error {
	if !k.shell.checks {
		return nil
	}
	g, id := c.graph(ctx), c.id(fold.KindEval)
	status, reason, fromOutput := verdict(c.step, k.shell)
	node, known := g.Node(id)
	var patch ledger.ID
	if patches := c.patchList(g); !known && len(patches) > 0 && !k.elsewhere {
		patch = patches[len(patches)-1]
	}
	for edge := range g.In(id) {
		if edge.Rel == fold.ValidatedBy {
			patch = edge.From
		}
	}
	neverRan := c.step.Outcome == steps.Refused || c.step.Slip
	switch {
	case known && (node.Status() != ledger.Started || k.settled && status == ledger.Started):
		return nil
	case !known && (neverRan || k.settled && patch == ""):
		return nil
	}
	r, err := c.recorderFor(ctx, k)
	if err != nil {
		return err
	}
	metadata := c.inferred().Text("reason", reason)
	if fromOutput {
		metadata = metadata.Raw("read_from_output", []byte("true"))
	}
	if known {
		if status != ledger.Started {
			err = r.SetStatus(ctx, id, status, reason)
		}
		err = errors.Join(err, annotate(ctx, r, id, metadata))
	} else {
		_, err = r.RecordEval(ctx, ledger.Eval{ID: id, Patch: patch, Command: k.input, Status: status, Metadata: json.RawMessage(metadata)})
		if err == nil && patch != "" {
			c.evals = append(c.evals, id)
		}
	}
	if err != nil || status != ledger.Passed || patch == "" {
		return err
	}
	return c.address(ctx, r, patch, func(failure fold.Node) bool { return mended(g, failure, patch, k.input) })
}

// mended reports whether a failure was that of a command which now passes, with a change to the code in between.
func mended(g *fold.Graph, failure fold.Node, patch ledger.ID, command string) bool {
	earlier, exists := g.Node(ledger.ID(fold.KindEval + strings.TrimPrefix(string(failure.ID), fold.KindFailure)))
	ofThisPatch := false
	for edge := range g.In(earlier.ID) {
		ofThisPatch = ofThisPatch || edge.From == patch
	}
	return exists && earlier.Title() == command && (earlier.Stale || !ofThisPatch)
}
