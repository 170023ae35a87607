package ingest

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// searchedRuns is how many of the latest runs a new conversation is compared with.
const searchedRuns = 3000

// copies leaves out the history that a fork or a branch copied from a conversation that is already recorded.
// That history comes first. A prompt does not show whose it is, so it waits for the reply that does.
type copies struct {
	own      string       // the conversation's key
	original string       // the key of the one that the last steps were copied from, or empty
	turn     string       // the last turn that was copied, if the agent names its turns
	held     []steps.Step // from a prompt on
	past     bool         // a step has come that is recorded nowhere
}

// sift takes the next step, and returns those that are now known to be the conversation's own.
func (f *copies) sift(g *fold.Graph, step steps.Step) []steps.Step {
	identifies := step.Kind == steps.Reply || step.Kind == steps.Prompt && step.Turn != ""
	switch {
	case f.past:
		return []steps.Step{step}
	case step.Subagent != "" && f.held == nil: // a copy may lack these, so they do not show where it ends
		if _, copied := g.Kind(nodeID(f.original, step)); copied {
			return nil
		}
		return []steps.Step{step}
	case f.original != "" && step.Turn != "" && step.Turn == f.turn:
		return nil
	case !identifies && (step.Kind == steps.Prompt || f.held != nil):
		f.held = append(f.held, step)
		return nil
	case !identifies && f.original != "":
		return nil
	case !identifies:
		return []steps.Step{step}
	}
	if _, known := g.Kind(nodeID(f.own, step)); !known {
		original := f.search(g, step)
		if original != "" {
			f.original, f.turn, f.held = original, step.Turn, nil
			return nil
		}
		f.past = true
	}
	return append(f.rest(g), step)
}

// rest returns the held steps, after any prompts that the original also left unanswered.
func (f *copies) rest(g *fold.Graph) []steps.Step {
	held := f.held
	for f.original != "" && len(held) > 0 {
		origin, known := g.Origin(nodeID(f.original, held[0]))
		if held[0].Kind == steps.Prompt && (!known || origin.Time().Sub(held[0].Time).Abs() > hookDelay) {
			break
		}
		held = held[1:]
	}
	f.original, f.held = "", nil
	return held
}

// search returns the key of another conversation that has this very step, or the empty string.
func (f *copies) search(g *fold.Graph, step steps.Step) string {
	if f.original != "" && f.holds(g, f.original, step) {
		return f.original
	}
	searched := 0
	for run := range g.Runs() {
		key := ConversationOf(run.ID)
		if strings.HasPrefix(string(run.ID), "run_") && f.holds(g, key, step) {
			return key
		}
		searched++
		if searched == searchedRuns {
			break
		}
	}
	return ""
}

func (f *copies) holds(g *fold.Graph, key string, step steps.Step) bool {
	id := nodeID(key, step)
	origin, known := g.Origin(id)
	if !known {
		return false
	}
	if step.Kind == steps.Prompt {
		return hasTurn(g, id, step.Turn)
	}
	// A reply's id may be no more than a count of tokens, so its time and its prompt must agree too.
	asked := slices.IndexFunc(f.held, func(held steps.Step) bool { return held.Kind == steps.Prompt })
	if asked >= 0 && key != f.original {
		_, known = g.Kind(nodeID(key, f.held[asked]))
	}
	return known && origin.TimeMS == step.Time.UnixMilli()
}

// hasTurn reports whether one of the times that a prompt was said began a turn.
func hasTurn(g *fold.Graph, first ledger.ID, turn string) bool {
	for n := 1; ; n++ {
		task, exists := g.Node(numbered(first, n))
		if !exists || task.Text("metadata", "turn") == turn {
			return exists
		}
	}
}

// nodeID names a prompt, a call or a reply within a conversation.
func nodeID(key string, step steps.Step) ledger.ID {
	kind := "model"
	switch step.Kind {
	case steps.Prompt:
		kind = fold.KindTask
	case steps.Call:
		kind = "tool"
	}
	return idOf(kind, key, step)
}
