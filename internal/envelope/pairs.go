package envelope

import "bytes"

// Creates maps each event kind whose pair the format requires to the kind of node that it makes.
var Creates = map[string]string{
	"goal.created":        "goal",
	"task.created":        "task",
	"observation.created": "observation",
	"failure.observed":    "failure",
	"hypothesis.created":  "hypothesis",
	"patch.proposed":      "patch",
	"eval.finished":       "eval",
	"decision.created":    "decision",
	"frame.created":       "frame",
}

// Paired reports whether foldlog always writes an ops event with this kind of event.
func Paired(kind string) bool {
	switch kind {
	case RunStarted, RunFinished, "model.called", "model.finished", "tool.called", "tool.finished",
		"project.snapshot_recorded", "artifact.attached", "node.created",
		"goal.status_changed", "task.status_changed", "patch.status_changed",
		"eval.started", "eval.status_changed", "decision.status_changed", "node.status_changed",
		"state.created", "state.saved", "behavior.applied":
		return true
	}
	return Creates[kind] != ""
}

// AwaitsPair reports whether a log that ends with e ends in half a pair. Other
// runtimes may leave optional pairs out, so those count only under our ids.
func (e *Event) AwaitsPair() bool {
	return Creates[string(e.Kind)] != "" || IsOurs(e.ID) && Paired(string(e.Kind))
}

// IsOurs reports whether an event's id has the shape that foldlog gives.
func IsOurs(id []byte) bool {
	const ulidLen = 26
	suffix, prefixed := bytes.CutPrefix(id, []byte("event_"))
	return prefixed && len(suffix) == ulidLen && bytes.Equal(suffix, bytes.ToUpper(suffix))
}

// MayBeRoot reports whether an event of this kind may lack a cause.
func MayBeRoot(kind []byte) bool {
	return string(kind) == OpsApplied || bytes.HasSuffix(kind, []byte(".created")) || bytes.HasSuffix(kind, []byte(".started"))
}
