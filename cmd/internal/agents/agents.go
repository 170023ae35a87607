// Package agents connects foldlog to coding agents: it sets them up, serves
// their hooks and imports their transcripts. All that is particular to one
// agent is in a package of its own. To add one, implement [Agent] and list it in [All].
package agents

import (
	"io"

	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/cmd/internal/agents/gemini"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/agents/opencode"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// Agent is a coding agent whose formats are known.
type Agent interface {
	Profile() wire.Profile
	// Settings returns the files of a project that register foldlog.
	Settings(wanted settings.Wanted) []settings.File

	// ReadHook reads a hook's input.
	ReadHook(payload wire.Payload) steps.Delivery
	// AddContext returns what a hook prints to put text before the model.
	AddContext(event, text string) []byte
}

// Reader is an agent whose transcripts can be read.
type Reader interface {
	Agent
	// IsTranscript reports whether a file in a folder, given by its slashed path from there, is a conversation.
	IsTranscript(name string) bool
	// Subagents returns the files that are read along with a transcript.
	Subagents(transcript string) []string
	// Parser starts the reading of a transcript, with the setting at its first line.
	Parser(from steps.Setting, emit func(steps.Step)) wire.Parser
}

// All lists the agents.
var All = []Agent{
	claudecode.Agent{},
	codex.Agent{},
	gemini.Agent{},
	opencode.Agent{},
}

// Named returns the agent with an id, or nil.
func Named(id string) Agent {
	for _, agent := range All {
		if agent.Profile().ID == id {
			return agent
		}
	}
	return nil
}

func sourceOf(agent Agent) ingest.Source {
	source := ingest.Source{ID: agent.Profile().ID, Name: agent.Profile().Name}
	if reader, reads := agent.(Reader); reads {
		source.Subagents = reader.Subagents
		source.Read = func(part io.Reader, from steps.Setting, visit func(steps.Step) error) error {
			_, err := Read(reader, part, from, visit)
			return err
		}
	}
	return source
}
