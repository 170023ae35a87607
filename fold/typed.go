package fold

import (
	"encoding/json"
	"iter"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
)

// Record is a typed view of a node. Props that are absent, or of another type
// than the format gives them, read as zero.
type Record[T any] interface {
	kind() string
	from(Node) T
}

// Get returns a node as a typed record, if it exists and is of that kind.
func Get[T Record[T]](g *Graph, id ID) (record T, ok bool) {
	if node, ok := g.Node(id); ok && node.Kind == record.kind() {
		return record.from(node), true
	}
	return record, false
}

// All yields the records of a type, newest first.
func All[T Record[T]](g *Graph) iter.Seq[T] {
	return func(yield func(T) bool) {
		var record T
		for node := range g.Newest(record.kind()) {
			if !yield(record.from(node)) {
				return
			}
		}
	}
}

// Summary returns the node's summary, if it has one.
func (n Node) Summary() string { return n.Text("summary") }

// Metadata returns the node's metadata, or nil.
func (n Node) Metadata() json.RawMessage {
	if raw := n.prop("metadata").Raw; raw != "" {
		return json.RawMessage(raw)
	}
	return nil
}

func (n Node) actor(key string) eventlog.Actor {
	return eventlog.Actor{Kind: n.Text(key, "kind"), ID: n.Text(key, "id")}
}

func (n Node) number(key string) *float64 {
	value := n.prop(key)
	if value.Type == gjson.Number {
		return &value.Num
	}
	return nil
}

// Project names a state of the code that an agent works on.
type Project struct {
	Repo     string `json:"repo"`
	Branch   string `json:"branch"`
	Commit   string `json:"commit"`
	Worktree string `json:"worktree"`
}

func (n Node) project(key string) Project {
	return Project{Repo: n.Text(key, "repo"), Branch: n.Text(key, "branch"), Commit: n.Text(key, "commit"), Worktree: n.Text(key, "worktree")}
}

// Goal is something that the agent wants.
type Goal struct {
	Node
	Owner eventlog.Actor
}

// Task is a piece of work.
type Task struct{ Node }

// Observation is something that the agent noticed.
type Observation struct{ Node }

// Failure is something that went wrong.
type Failure struct{ Node }

// Frame groups related work.
type Frame struct{ Node }

// Hypothesis is a possible explanation of a failure.
type Hypothesis struct {
	Node
	Confidence *float64
}

// Patch is a proposed change.
type Patch struct {
	Node
	Base Project
}

// Eval is one test of a patch.
type Eval struct {
	Node
	Command string
	Score   *float64
}

// Decision is a verdict with its reason.
type Decision struct {
	Node
	Reason    string
	DecidedBy eventlog.Actor
}

// ModelCall is one request to a model.
type ModelCall struct {
	Node
	Model, Prompt, Output string
}

// ToolCall is one use of a tool.
type ToolCall struct {
	Node
	Tool, Input, Output string
	Success             *bool // nil until the result is known
}

// ProjectSnapshot is the state of a project at some moment.
type ProjectSnapshot struct {
	Node
	Project Project
}

func (Goal) kind() string            { return KindGoal }
func (Task) kind() string            { return KindTask }
func (Observation) kind() string     { return KindObservation }
func (Failure) kind() string         { return KindFailure }
func (Frame) kind() string           { return KindFrame }
func (Hypothesis) kind() string      { return KindHypothesis }
func (Patch) kind() string           { return KindPatch }
func (Eval) kind() string            { return KindEval }
func (Decision) kind() string        { return KindDecision }
func (ModelCall) kind() string       { return KindModelCall }
func (ToolCall) kind() string        { return KindToolCall }
func (ProjectSnapshot) kind() string { return KindProjectSnapshot }

func (Goal) from(n Node) Goal                       { return Goal{n, n.actor("owner")} }
func (Task) from(n Node) Task                       { return Task{n} }
func (Observation) from(n Node) Observation         { return Observation{n} }
func (Failure) from(n Node) Failure                 { return Failure{n} }
func (Frame) from(n Node) Frame                     { return Frame{n} }
func (Hypothesis) from(n Node) Hypothesis           { return Hypothesis{n, n.number("confidence")} }
func (Patch) from(n Node) Patch                     { return Patch{n, n.project("base_project_ref")} }
func (Eval) from(n Node) Eval                       { return Eval{n, n.Text("command"), n.number("score")} }
func (Decision) from(n Node) Decision               { return Decision{n, n.Text("reason"), n.actor("decided_by")} }
func (ProjectSnapshot) from(n Node) ProjectSnapshot { return ProjectSnapshot{n, n.project("project")} }

func (ModelCall) from(n Node) ModelCall {
	return ModelCall{n, n.Text("model"), n.Text("prompt_summary"), n.Text("output_summary")}
}

func (ToolCall) from(n Node) ToolCall {
	call := ToolCall{Node: n, Tool: n.Text("tool"), Input: n.Text("input_summary"), Output: n.Text("output_summary")}
	success := n.prop("success")
	if success.IsBool() {
		call.Success = new(success.Bool())
	}
	return call
}
