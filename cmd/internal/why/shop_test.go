package why_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

type object = map[string]any

const cart = `def total(cart):
    price = cart.first_price()
    count = len(cart.items)
    return price + count
`

// shop is a git project in which a person and a hooked agent take turns.
type shop struct {
	*testing.T
	dir    string
	ledger *ledger.Ledger
	calls  int
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	s := &shop{T: t, dir: t.TempDir(), ledger: agenttest.New(t, ledger.Options{Redact: true})}
	agenttest.Write(t, s.dir, "cart.py", cart)
	agenttest.Write(t, s.dir, ".gitignore", "local.cfg\n")
	s.person("git init -qb main && git config user.name Ada && git config user.email ada@example.com && git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm start")
	return s
}

// person runs a command that no hook hears of.
func (s *shop) person(script string) string {
	s.Helper()
	cmd := exec.Command(agenttest.Need(s.T, "bash"), "-c", script)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
	return string(out)
}

func (s *shop) hook(event string, payload object) {
	s.Helper()
	payload["hook_event_name"], payload["session_id"], payload["cwd"] = event, "one", s.dir
	data, err := json.Marshal(payload)
	require.NoError(s, err)
	d, err := agents.Receive(claudecode.Agent{}, bytes.NewReader(data))
	require.NoError(s, err)
	d.Patience = time.Minute
	_, err = agents.Hook(s.Context(), s.ledger, claudecode.Agent{}, d)
	require.NoError(s, err)
}

// turn has the agent do some work for a prompt.
func (s *shop) turn(prompt string, work ...func()) {
	s.hook("UserPromptSubmit", object{"prompt": prompt})
	for _, do := range work {
		do()
	}
	s.hook("Stop", object{"last_assistant_message": "That is " + prompt + ". More?"})
}

func (s *shop) tool(name string, input, response object) {
	s.calls++
	s.hook("PostToolUse", object{"tool_use_id": fmt.Sprint(s.calls), "tool_name": name, "tool_input": input, "tool_response": response})
}

func (s *shop) edit(file, before, after string) func() {
	return func() {
		agenttest.Write(s.T, s.dir, file, strings.Replace(agenttest.Read(s.T, s.dir, file), before, after, 1))
		s.tool("Edit", object{"file_path": filepath.Join(s.dir, file), "old_string": before, "new_string": after}, object{})
	}
}

func (s *shop) write(file, content string) func() {
	return func() {
		agenttest.Write(s.T, s.dir, file, content)
		s.tool("Write", object{"file_path": filepath.Join(s.dir, file), "content": content}, object{})
	}
}

func (s *shop) shell(script string) func() {
	return func() { s.tool("Bash", object{"command": script}, object{"stdout": s.person(script)}) }
}

func (s *shop) source() why.Source {
	g, err := s.ledger.Graph(s.Context())
	require.NoError(s, err)
	return why.Source{Graph: g, Content: s.ledger.Content, Cache: s.ledger.CacheDir()}
}

func (s *shop) why(file string, line int) why.Answer {
	s.Helper()
	answer, err := why.Line(s.Context(), s.source(), filepath.Join(s.dir, file), line)
	require.NoError(s, err)
	return answer
}

// prompts returns the reason of each line, or a dash. It holds why and blame to the same answers.
func (s *shop) prompts(file string) string {
	s.Helper()
	ranges, err := why.File(s.Context(), s.source(), filepath.Join(s.dir, file))
	require.NoError(s, err)
	var prompts []string
	for _, r := range ranges {
		answer, err := why.Line(s.Context(), s.source(), filepath.Join(s.dir, file), r.End)
		require.Equal(s, r.Prompt, answer.Reason.Prompt, "line %d", r.End)
		if r.Patch == "" {
			require.ErrorIs(s, err, ledger.ErrNotFound)
		}
		prompts = append(prompts, slices.Repeat([]string{cmp.Or(r.Prompt, "-")}, r.End-r.Start+1)...)
	}
	return strings.Join(prompts, " ")
}

func (s *shop) nodes(kind string) (told []string) {
	for node := range s.source().Graph.Newest(kind) {
		if !node.Tombstoned {
			told = slices.Insert(told, 0, strings.TrimSpace(string(node.Status())+" "+node.Title()))
		}
	}
	return told
}

// stored returns all that the agent repo holds as plain files, its caches included.
func (s *shop) stored() string {
	var all strings.Builder
	require.NoError(s, filepath.WalkDir(s.ledger.Repo().Dir(), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all.Write(data)
		return err
	}))
	return all.String()
}
