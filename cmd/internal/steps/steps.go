// Package steps is the vocabulary in which an agent's work is told: prompts,
// replies, tool calls and the ends of turns. Package agents reads it from
// hooks and transcripts, and package ingest turns it into records.
package steps

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/acarl005/stripansi"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/secrets"
)

// Kind says what a step is.
type Kind int

// The kinds of step. Only hooks report a session's start and end.
// A hook may leave a step on disk for a later version to read, so add new kinds last.
const (
	SessionStart Kind = iota + 1
	Prompt
	Reply // one answer of the model, which may only ask for tools
	Call
	TurnEnd
	SessionEnd
)

// Outcome is how a call or a turn ended.
type Outcome int

// The outcomes.
const (
	Unknown Outcome = iota // no result yet, or one that does not say
	Succeeded
	Failed
	Interrupted // stopped by the user
	Refused     // the user did not let the call run; the step's text is their words
)

// Step is one thing that happened in a conversation. Its text is bounded, but may hold secrets.
type Step struct {
	Kind Kind
	Setting
	Time time.Time // zero for now
	ID   string    // of a call or a reply
	// Text is the prompt, the reply, the output of a call, or a turn's last words.
	Text    string
	Outcome Outcome

	Tool    string
	Input   string   // what the call was given, without the content of files
	Command string   // the script of a shell call
	Files   []string // what the call edits
	// Edits is what it does to them, as far as that is known. Paths are as in Files.
	Edits []edits.Edit
	Said  string // the model's last words before a call
	Exit  *int   // nil unless the agent stated the code
	// Detached marks a command that went on running after its call returned.
	Detached bool
	// Slip marks a call that failed by being malformed, aimed at what is not there, or cancelled with another.
	Slip bool
	// Watched says that the work tree was compared around a command, so that Edits lacks nothing.
	Watched bool

	// ResultOnly marks the late result of a call that an earlier step told of. It has no tool and no input.
	ResultOnly bool
	// Alike marks a call whose ID says only what it asks, so that the same call made again has the same.
	Alike bool
	// Steers marks a prompt that was typed during a turn, and joins it.
	Steers bool

	Usage fold.Usage // of a reply

	// KeyBeforeRedaction holds the key once the text that it came from has changed.
	KeyBeforeRedaction string
}

// Setting is where a step happened. Any field may be empty.
type Setting struct {
	Session, Turn, Subagent string
	Dir, Branch, Commit     string
	Model                   string
}

// Delivery is what an agent gives a hook.
type Delivery struct {
	Step         // of no kind, for an event that tells nothing worth recording
	Event string // as the agent names it
	// Transcript is the path of the conversation's file, if there is one, and TranscriptSize its length at the event.
	Transcript     string
	TranscriptSize int64
	// Starting marks the event before a call. Took is how long a call ran, if the agent says.
	Starting bool
	Took     time.Duration
	// Patience is how long the hook may wait for another writer. Zero is the default.
	Patience time.Duration
}

// Key tells a step from the others of its conversation. A prompt is known by
// its words, which are all that hooks and transcripts always share.
func (s Step) Key() string {
	if s.KeyBeforeRedaction != "" {
		return s.KeyBeforeRedaction
	}
	source := s.ID
	if s.Kind == Prompt {
		source = s.Text
	}
	sum := sha256.Sum256([]byte(source))
	return hex.EncodeToString(sum[:6])
}

// Redacted returns the step with the same key, and without the secrets in its texts. It leaves out the edits.
func (s Step) Redacted() Step {
	s.KeyBeforeRedaction, s.ID = s.Key(), ""
	s.Text, s.Input, s.Command, s.Said, s.Edits = Redact(s.Text), Redact(s.Input), Redact(s.Command), Redact(s.Said), nil
	return s
}

// Reword gives a prompt other words, and keeps its key.
func (s *Step) Reword(text string) {
	s.KeyBeforeRedaction, s.Text = s.Key(), Window(text)
}

// Repeat gives a call that is [Step.Alike] the key of the nth time that it was made.
func (s *Step) Repeat(n int) {
	if n > 1 {
		s.KeyBeforeRedaction = s.Key() + "x" + strconv.Itoa(n)
	}
}

// Enter notes the folder that a command runs in, if it names one.
func (s *Step) Enter(dir string) {
	if path.IsAbs(dir) || filepath.IsAbs(dir) {
		s.Dir = strings.Clone(dir)
	} else if dir != "" && s.Dir != "" {
		s.Dir = filepath.Join(s.Dir, dir)
	}
}

// Redact replaces each secret in a text with a note of its kind, whatever the allow-list says.
func Redact(text string) string {
	safe, _ := (&secrets.Guard{Redact: true}).File("", []byte(text)) // a guard that redacts refuses nothing
	return string(safe)
}

// SetExit notes an exit code, and the outcome that follows from it.
func (s *Step) SetExit(code int) {
	s.Exit, s.Outcome = &code, Succeeded
	if code != 0 {
		s.Outcome = Failed
	}
}

// SetScript notes the script of a shell call. One too long to keep whole cannot be judged, and is only its input.
func (s *Step) SetScript(script string) {
	s.Input = Window(script)
	if len(script) <= 2*windowBytes {
		s.Command = strings.Clone(strings.TrimSpace(script))
	}
}

// windowBytes is kept from each end of a text. It is far more than is recorded,
// so that a secret which starts or ends in the recorded part is seen whole.
const windowBytes = 16 << 10

// Window returns the ends of a text without its colours, sharing no memory with the line that held it.
func Window(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > 2*windowBytes {
		text = text[:windowBytes] + "\n…\n" + text[len(text)-windowBytes:]
	}
	if strings.Contains(text, "\x1b[") {
		return stripansi.Strip(text)
	}
	return strings.Clone(text)
}

// Calling is the text that stands for a reply that only asks for tools.
func Calling(tools ...string) string {
	if len(tools) == 0 {
		return ""
	}
	return "(calls " + strings.Join(tools, ", ") + ")"
}
