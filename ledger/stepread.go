package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger/internal/step"
)

// StepRecord is a step as the log has it.
type StepRecord struct {
	ID   ID     `json:"id"`
	Run  ID     `json:"run"`
	Key  string `json:"key"`
	Kind string `json:"kind"` // model_call, tool_call or eval
	Name string `json:"name"` // the model, the tool, or what the eval runs
	// Finished is false while the step runs, and for ever if it was killed.
	Finished bool   `json:"finished"`
	Error    string `json:"error,omitempty"`
	// Redacted says that the stored output is not the original.
	Redacted bool `json:"redacted"`
	// Replayed says that a fork took the output from its source, and did not run the step.
	Replayed bool `json:"replayed"`

	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
}

// stepName gives the prop that names each kind of step.
var stepName = map[string]string{fold.KindModelCall: "model", fold.KindToolCall: "tool", fold.KindEval: "command"}

// StepOf describes a node as a step, without its input and output, and reports whether it is one.
func StepOf(node fold.Node) (StepRecord, bool) {
	get := func(keys ...string) string { return node.Text(append([]string{step.Prop}, keys...)...) }
	s := StepRecord{
		ID: node.ID, Run: ID(node.Text("run_id")), Key: get("key"), Kind: node.Kind, Name: node.Text(stepName[node.Kind]),
		Finished: get("output", "hash") != "", Error: get("error"),
		Redacted: get("output", "redacted") == "true", Replayed: get("replayed") == "true",
	}
	return s, s.Key != "" && stepName[node.Kind] != ""
}

// ReadStep returns a step with its whole input and output, as a graph of this ledger has it.
func (l *Ledger) ReadStep(g *fold.Graph, id ID) (StepRecord, error) {
	node, err := g.Require(id)
	if err != nil {
		return StepRecord{}, err
	}
	return readStep(&l.bodies, g, node)
}

func readStep(bodies *step.Bodies, g *fold.Graph, node fold.Node) (StepRecord, error) {
	s, isStep := StepOf(node)
	if !isStep {
		return s, errNoStep(node)
	}
	input, err := bodies.Read(g, node.ID, step.Input, step.In(node.Props, step.Input))
	s.Input = bytes.Clone(input)
	if err != nil || !s.Finished {
		return s, err
	}
	output, err := bodies.Read(g, node.ID, step.Output, step.In(node.Props, step.Output))
	s.Output = bytes.Clone(output)
	return s, err
}

func errNoStep(node fold.Node) error {
	return fmt.Errorf("%w: the %s %q was not recorded as a step", ErrInvalid, node.Kind, node.ID)
}

// Differences says where the input, and where the output, of another step first differ from this one's.
func (s StepRecord) Differences(other StepRecord) (input, output string) {
	return step.FirstDifference("input", s.Input, other.Input), step.FirstDifference("output", s.Output, other.Output)
}
