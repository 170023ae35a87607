package gate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// lifecycle gives the statuses that a patch may move to from each. Steps may be skipped, but not undone.
var lifecycle = map[fold.Status][]fold.Status{
	fold.Proposed:      {fold.AppliedInFork, fold.Evaluated, fold.Approved, fold.Promoted, fold.Rejected, fold.Conflicted, fold.Stale},
	fold.AppliedInFork: {fold.Evaluated, fold.Approved, fold.Promoted, fold.Rejected, fold.Conflicted, fold.Stale},
	fold.Evaluated:     {fold.Approved, fold.Promoted, fold.Rejected, fold.Conflicted, fold.Stale},
	fold.Approved:      {fold.Promoted, fold.Rejected, fold.Conflicted, fold.Stale},
	fold.Conflicted:    {fold.Proposed, fold.Rejected, fold.Stale},
	fold.Promoted:      {fold.Stale},
	fold.Rejected:      {fold.Stale},
	fold.Stale:         {},
}

// checkStatus checks a node's new status. Before is the zero Node for a new one.
func checkStatus(before, after fold.Node) error {
	allowed := fold.Statuses(after.Kind)
	if allowed == nil {
		return nil
	}
	from, to := before.Status(), after.Status()
	switch {
	case to == from:
	case !slices.Contains(allowed, to):
		return StatusError(after.Kind, to)
	case from == "":
	case after.Kind == fold.KindPatch:
		return checkLifecycle(after.ID, from, to)
	case after.Kind == fold.KindEval && from != fold.Started:
		return fmt.Errorf("%w: eval %q is %s, and a result is final; record a new eval", eventlog.ErrConflict, after.ID, from)
	case after.Kind == fold.KindDecision && from != fold.Pending && to != fold.Superseded:
		return fmt.Errorf("%w: decision %q is %s, and a verdict is final; record a new decision", eventlog.ErrConflict, after.ID, from)
	}
	return nil
}

func checkLifecycle(patch fold.ID, from, to fold.Status) error {
	next, known := lifecycle[from]
	if !known || slices.Contains(next, to) {
		return nil
	}
	way := "propose a new patch that supersedes it"
	if len(next) > 1 {
		way = "it can become " + joined(next)
	}
	return fmt.Errorf("%w: patch %q is %s, and cannot become %s; %s", eventlog.ErrConflict, patch, from, to, way)
}

// checkFinal refuses a change to what the ratchet and approvals have relied on.
func checkFinal(before, after fold.Node) error {
	var final []string
	if before.Kind == fold.KindPatch {
		final = []string{"ops", "preconditions", "expected_effects"}
	} else if before.Kind == fold.KindEval && before.Status() != fold.Started {
		final = []string{"score"}
	}
	for _, key := range final {
		if !bytes.Equal(rawjson.Member(before.Props, key), rawjson.Member(after.Props, key)) {
			return fmt.Errorf("%w: the %s of %s %q cannot change; record a new %[3]s", eventlog.ErrConflict, key, before.Kind, before.ID)
		}
	}
	return nil
}

// StatusError is the error of a status that a kind of node cannot have.
func StatusError(kind string, status fold.Status) error {
	names := joined(fold.Statuses(kind))
	if names == "" {
		return fmt.Errorf("%w status %q: a node of the kind %s has no statuses to set", eventlog.ErrInvalid, status, kind)
	}
	return fmt.Errorf("%w %s status %q: use one of %s", eventlog.ErrInvalid, kind, plain.Clip(string(status), 40), names)
}

func joined(statuses []fold.Status) string {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = string(status)
	}
	return strings.Join(names, ", ")
}
