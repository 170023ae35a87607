package service

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// ListSteps asks for the steps, or for one with its input and output.
type ListSteps struct {
	ID    ledger.ID `key:"id" help:"a step, as RUN:KEY, to print with its whole input and output"`
	Limit int       `key:"limit" min:"0" default:"50" help:"list only the last <N>; 0 is all"`
}

func (ListSteps) about() About {
	return reading(Stream, "steps [ID]", "List the steps, or print one with its whole input and output", "run_1:plan")
}

func (r ListSteps) do(_ context.Context, c *call) ([]ledger.StepRecord, error) {
	if r.ID != "" {
		step, err := c.ledger.ReadStep(c.graph, r.ID)
		return []ledger.StepRecord{step}, err
	}
	run, err := c.runFilter()
	if err != nil {
		return nil, err
	}
	steps := []ledger.StepRecord{}
	for glance := range c.graph.Glances("") {
		if !strings.Contains(string(glance.ID), string(run)+":") { // a step's id is RUN:KEY, so most nodes need no reading
			continue
		}
		node, _ := c.graph.Node(glance.ID)
		step, isStep := ledger.StepOf(node)
		if !isStep || run != "" && step.Run != run {
			continue
		}
		if len(steps) == r.Limit && r.Limit > 0 {
			c.warn(remedy.Line(remedy.Repeat(errors.New("there are earlier steps"), "list them too", "limit", "0")))
			break
		}
		steps = append(steps, step)
	}
	slices.Reverse(steps)
	return steps, nil
}

func (r ListSteps) print(out *screen.Screen, steps []ledger.StepRecord) {
	var rows [][]string
	for _, s := range steps {
		rows = append(rows, []string{string(s.ID), strings.TrimSuffix(s.Kind, "_call"), screen.Short(s.Name), stepStanding(s)})
	}
	out.Listing(rows, "No steps.")
	if r.ID != "" {
		printBody(out, "Input:", steps[0].Input)
		printBody(out, "Output:", steps[0].Output)
	}
}

func stepStanding(s ledger.StepRecord) string {
	switch {
	case !s.Finished:
		return "running or in doubt"
	case s.Error != "":
		return "failed: " + screen.Short(s.Error)
	case s.Redacted:
		return "finished, redacted"
	case s.Replayed:
		return "replayed"
	}
	return "finished"
}

func printBody(out *screen.Screen, title string, body json.RawMessage) {
	if body == nil {
		return
	}
	out.Line("")
	out.Line("%s", title)
	var text string
	if body[0] == '"' && json.Unmarshal(body, &text) == nil {
		out.Content([]byte(strings.TrimSuffix(text, "\n") + "\n"))
	} else {
		out.JSON(body)
	}
}

// stepChange says how a step differs between two graphs.
type stepChange struct {
	ID       fold.ID `json:"id"`
	Replayed bool    `json:"replayed"`
	Input    string  `json:"input,omitempty"` // its first difference
	Output   string  `json:"output,omitempty"`
}

// compareSteps describes those changed nodes that are steps on both sides, with bodies that can be read here.
func (c *call) compareSteps(from, to *fold.Graph, changed []fold.ID) (changes []stepChange) {
	for _, id := range changed {
		before, errBefore := c.ledger.ReadStep(from, id)
		after, errAfter := c.ledger.ReadStep(to, id)
		if errBefore == nil && errAfter == nil {
			input, output := before.Differences(after)
			changes = append(changes, stepChange{id, before.Replayed != after.Replayed, input, output})
		}
	}
	slices.SortFunc(changes, func(a, b stepChange) int {
		first, _ := to.Origin(a.ID)
		second, _ := to.Origin(b.ID)
		return first.Seq - second.Seq
	})
	return changes
}

// printSteps prints how steps differ, and returns the changes that this does not already tell.
func printSteps(out *screen.Screen, steps []stepChange, changes []fold.FieldChange) []fold.FieldChange {
	told, replayed := map[fold.ID]stepChange{}, 0
	for _, s := range steps {
		told[s.ID] = s
		if s.Replayed {
			replayed++
		}
	}
	if replayed > 0 {
		out.Line("= %s replayed", plain.Count(replayed, "step"))
	}
	for _, s := range steps {
		for _, difference := range [...]string{s.Input, s.Output} {
			if difference != "" {
				out.Line("~ %s %s", s.ID, difference)
			}
		}
	}
	return slices.DeleteFunc(changes, func(c fold.FieldChange) bool {
		s, isStep := told[c.ID]
		stored := strings.HasPrefix(c.Field, "props.step.") && c.Field != "props.step.error" || strings.HasSuffix(c.Field, "_summary")
		return isStep && (stored || s.Replayed && strings.HasPrefix(c.Field, "props.metadata."))
	})
}
