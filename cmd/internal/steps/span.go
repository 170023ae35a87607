package steps

import (
	"time"

	"github.com/foldlog/foldlog/ledger"
)

// Span is one span of an OpenTelemetry trace, in whatever dialect it came.
// If it is a model call or a tool call, its step says so; other spans have a step of no kind.
type Span struct {
	Step          // its ID is the span's, and its session the trace
	Parent string // empty for the root
	End    time.Time
	// Agent marks the span of an agent, a workflow or one of their stages.
	Agent bool
	// Name says what it is about, if there is no Request.
	Name string
	// Request is what the user last said, as far as the span tells.
	Request string
	// Conversation is shared by the traces of one session, if the sender says.
	Conversation string
	// Response is the model's own id for its reply.
	Response string
	// Usage is empty unless the span states it.
	Usage ledger.Usage

	Scores []Score
	// Aside marks log records, which only add scores or texts to the span that they name.
	Aside bool
}

// Score is the result of an evaluation.
type Score struct {
	Name, Label, Explanation string
	Value                    *float64
	Error                    string // why it could not be made
}
