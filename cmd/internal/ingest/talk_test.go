package ingest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

type object = map[string]any

// talk plays a coding agent: it writes a transcript and, while hooked, calls the hook as it goes.
type talk struct {
	*testing.T
	ledger  *ledger.Ledger
	agent   agents.Reader
	session string
	file    string
	dir     string
	clock   time.Time
	// hooked is how many more events reach the hook. Each is delivered twice.
	hooked int
	count  int
}

func newTalk(t *testing.T, l *ledger.Ledger, agent agents.Reader, hooked int) *talk {
	return &talk{T: t, ledger: l, agent: agent, session: "one", dir: "/home/ada/shop", hooked: hooked, file: filepath.Join(t.TempDir(), "one.jsonl"), clock: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)}
}

func newAgent(t *testing.T) *ledger.Ledger { return agenttest.New(t, ledger.Options{Redact: true}) }

const always = 1 << 30

func (k *talk) write(line object) {
	k.clock = k.clock.Add(time.Second)
	line["timestamp"] = k.clock
	if k.agent.Profile().ID == "claude-code" {
		line["sessionId"], line["cwd"] = k.session, k.dir
	}
	f, err := os.OpenFile(k.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	require.NoError(k, err)
	require.NoError(k, json.NewEncoder(f).Encode(line))
	require.NoError(k, f.Close())
}

func (k *talk) deliver(event string, payload object) error {
	payload["hook_event_name"], payload["session_id"], payload["cwd"], payload["transcript_path"] = event, k.session, k.dir, k.file
	data, err := json.Marshal(payload)
	require.NoError(k, err)
	d, err := agents.Receive(k.agent, bytes.NewReader(data))
	require.NoError(k, err)
	return k.send(d)
}

func (k *talk) send(d steps.Delivery) error {
	_, err := agents.Hook(k.Context(), k.ledger, k.agent, d)
	return err
}

func (k *talk) hook(event string, payload object) {
	if k.hooked--; k.hooked >= 0 {
		require.NoError(k, k.deliver(event, payload))
		once := k.graph().Events()
		require.NoError(k, k.deliver(event, payload))
		require.Equal(k, once, k.graph().Events(), "%s was recorded twice", event)
	}
}

func (k *talk) prompt(text string) {
	k.hook("UserPromptSubmit", object{"prompt": text})
	k.write(object{"type": "user", "message": object{"content": text}})
}

func (k *talk) reply(block object) {
	k.count++
	k.write(object{"type": "assistant", "message": object{"id": fmt.Sprint("msg", k.count), "model": "m", "content": []object{block}}})
}

func (k *talk) tool(name string, input object, output string, failed bool) {
	id := fmt.Sprint("toolu", k.count)
	k.reply(object{"type": "tool_use", "id": id, "name": name, "input": input})
	if payload := (object{"tool_use_id": id, "tool_name": name, "tool_input": input}); failed {
		payload["error"] = output
		k.hook("PostToolUseFailure", payload)
	} else {
		payload["tool_response"] = object{"stdout": output}
		k.hook("PostToolUse", payload)
	}
	k.write(object{"type": "user", "message": object{"content": []object{{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}}}})
}

func (k *talk) bash(command, output string) {
	k.tool("Bash", object{"command": command}, output, strings.HasPrefix(output, "Exit code"))
}

func (k *talk) edit(path string) {
	k.tool("Write", object{"file_path": path, "content": "the new text"}, "the whole file", false)
}

func (k *talk) answer(text string) {
	k.reply(object{"type": "text", "text": text})
	k.hook("Stop", object{"last_assistant_message": text})
}

func (k *talk) load() agents.Imported {
	report, err := agents.ImportFile(k.Context(), k.ledger, k.agent, k.file)
	require.NoError(k, err)
	return report
}

func (k *talk) graph() *fold.Graph {
	g, err := k.ledger.Graph(k.Context())
	require.NoError(k, err)
	return g
}

func (k *talk) runs() (outcomes []string) {
	for run := range k.graph().Runs() {
		outcomes = slices.Insert(outcomes, 0, run.Outcome)
	}
	return outcomes
}

// story lists the tasks and what was lifted, with their edges, in sorted lines.
func (k *talk) story() (lines []string) {
	g := k.graph()
	name := func(node fold.Node) string {
		text := strings.TrimSpace(node.Kind + " " + string(node.Status()))
		if node.Stale {
			text += " stale"
		}
		return text + ": " + node.Title()
	}
	for node := range g.Nodes() {
		if !slices.Contains([]string{fold.KindTask, fold.KindPatch, fold.KindEval, fold.KindFailure}, node.Kind) {
			continue
		}
		require.Equal(k, node.Kind != fold.KindTask, node.Text("metadata", "inferred") == "true", node.ID)
		lines = append(lines, name(node))
		for edge := range g.Out(node.ID) {
			if to, _ := g.Node(edge.To); node.Kind == fold.KindPatch {
				lines = append(lines, name(node)+" > "+edge.Rel+" "+name(to))
			}
		}
		for _, artifact := range node.Artifacts {
			if artifact.Kind == fold.CommitArtifact {
				lines = append(lines, name(node)+" @ "+artifact.Hash)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (k *talk) kinds() map[string]int {
	kinds, _ := k.graph().Size()
	return kinds
}
