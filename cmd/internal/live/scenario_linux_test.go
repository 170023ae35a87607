package live

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

const (
	firstPrompt    = "Make the total count the quantity"
	subagentPrompt = "Raise the tax rate to twenty percent"
	secondPrompt   = "Why are invoice prices per unit in cents?"
	forkPrompt     = "Think of another way"
	fact           = "Invoice prices are per unit, in cents"
)

func TestClaudeCode(t *testing.T) { play(t, claudeCode) }
func TestCodex(t *testing.T)      { play(t, codex) }
func TestGemini(t *testing.T)     { play(t, gemini) }
func TestOpenCode(t *testing.T)   { play(t, openCode) }

// TestCodexWithOneTool has a model that can only write scripts, which call the other tools.
func TestCodexWithOneTool(t *testing.T) { play(t, codexScripts()) }

func play(t *testing.T, c client) {
	t.Helper()
	w := newWorld(t)
	t.Parallel()
	cart, tax := filepath.Join(w.project, "cart.sh"), filepath.Join(w.project, "tax.sh")
	w.write(cart, "total=$((price))\n")
	w.write(tax, "tax_percent=19\n")
	w.write(filepath.Join(w.project, "test.sh"), "price=2 quantity=3\n. ./cart.sh\necho \"cart.sh gives $total\"\n[ $total = 6 ]\n")
	w.run("sh", "-c", "git init -q && chmod +x test.sh")
	w.run("foldlog", "setup", c.id)
	w.run("sh", "-c", "git add . && git commit -qm 'Start the shop'")
	c.configure(w)
	assert.Contains(t, w.run("foldlog", "status"), "nothing recorded yet")

	edit := c.edit(cart, "total=$((price))", "total=$((price * quantity))")
	edit[len(edit)-1].say = "The total ignores how many were bought."
	main := slices.Concat([]move{c.shell("./test.sh")}, edit, []move{c.shell("./test.sh")}, c.mcp("remember", object{"text": fact}), c.delegate)
	evals := []string{"Failed", "Passed"}
	var sub []move
	if c.delegate != nil {
		sub = append(c.edit(tax, "tax_percent=19", "tax_percent=20"), c.shell("./test.sh"), c.report)
		evals = append(evals, "Passed")
	}
	w.converse(c.command(w, firstPrompt), append(main, move{say: "It multiplies now.", joins: true}), sub)
	assert.ElementsMatch(t, evals, w.props("eval", "status"))
	assert.Len(t, w.props("failure", "title"), 1)
	assert.Len(t, w.props("tool_call", "tool"), calls(main)+calls(sub))

	w.run("git", "commit", "-qam", "Count the quantity")
	heard := w.converse(c.command(w, secondPrompt), append(c.mcp("recall", object{"query": "prices"}), move{say: "So it was decided."}), nil)
	assert.Contains(t, heard, firstPrompt, "the briefing")
	assert.Contains(t, heard, "may bear on this request", "the memory that matches the prompt")

	prompts := []string{firstPrompt, secondPrompt}
	if c.fork != nil {
		session := w.ask("runs").Get(`#(task=="` + firstPrompt + `").metadata.session`).Str
		w.converse(c.fork(w, session, forkPrompt), []move{{say: "A loop would do."}}, nil)
		prompts = append(prompts, forkPrompt)
	}
	w.expectOnce(prompts)
	why := w.run("foldlog", "why", "cart.sh:1")
	assert.Contains(t, why, firstPrompt)
	assert.Contains(t, why, "ignores how many")
	if c.id == "claude-code" {
		varying := regexp.MustCompile(`[0-9a-f:-]{5,}`)
		readme := agenttest.Read(t, agenttest.Root(), "README.md")
		assert.Contains(t, varying.ReplaceAllString(readme, ""), varying.ReplaceAllString(why, ""), "the README shows this answer")
	}
	if c.delegate != nil {
		assert.Contains(t, w.run("foldlog", "why", "tax.sh:1"), firstPrompt)
	}
	status := w.ask("status")
	assert.Equal(t, "[]", status.Get("hook_trouble|@ugly").Raw)
	assert.Positive(t, status.Get(`clients.#(id=="`+c.id+`").recorded_ms`).Int())
	w.run("foldlog", "check")
	if c.transcripts == "" {
		return
	}

	recorded := len(w.props("tool_call", "tool"))
	for _, report := range w.ask("import", c.id, filepath.Join(w.home, c.transcripts)).Array() {
		assert.Empty(t, report.Get("unknown_lines").Map())
		assert.Empty(t, report.Get("added").Map(), "after the hooks")
	}
	w.expectOnce(prompts)
	w.env = append(w.env, "FOLDLOG_REPO="+filepath.Join(w.home, "imported"))
	w.run("foldlog", "init")
	w.run("foldlog", "import", c.id, filepath.Join(w.home, c.transcripts))
	w.expectOnce(prompts)
	assert.ElementsMatch(t, evals, w.props("eval", "status"))
	assert.Len(t, w.props("tool_call", "tool"), recorded)
	assert.Contains(t, w.run("foldlog", "why", "cart.sh:1"), firstPrompt)
}

func calls(script []move) (n int) {
	for _, reply := range script {
		if reply.tool != "" {
			n++
		}
	}
	return n
}

// props returns one prop of each node of a kind.
func (w *world) props(kind, path string) (values []string) {
	for _, node := range w.ask("graph").Get("nodes").Map() {
		if node.Get("kind").Str == kind {
			values = append(values, node.Get("props."+path).String())
		}
	}
	return values
}

// expectOnce checks that each prompt has one task and one finished run, and that the tokens are those that the model gave out.
func (w *world) expectOnce(prompts []string) {
	w.t.Helper()
	require.ElementsMatch(w.t, prompts, w.props("task", "title"))
	assert.Equal(w.t, slices.Repeat([]string{"Done"}, len(prompts)), w.props("task", "status"))
	runs := w.ask("runs").Array()
	assert.Len(w.t, runs, len(prompts))
	for _, run := range runs {
		assert.NotEmpty(w.t, run.Get("outcome").Str)
	}
	var counted usage
	for _, text := range w.props("model_call", "metadata") {
		count := func(name string) int64 { return gjson.Get(text, name).Int() }
		counted = usage{counted.Replies + 1, counted.Input + count("input_tokens"), counted.Cached + count("cache_read_tokens"), counted.Output + count("output_tokens")}
	}
	_, _, spent := w.model.state()
	assert.Equal(w.t, spent, counted)
}

// Codex gives an MCP server only the variables that its settings name.
func TestCodexServerWritesWhereItsHooksDo(t *testing.T) {
	w := newWorld(t)
	t.Parallel()
	w.write(filepath.Join(w.project, "README"), "")
	w.run("git", "init", "-q")
	w.run("foldlog", "setup", "codex")
	codex.configure(w)
	w.env = append(w.env, "FOLDLOG_REPO="+filepath.Join(w.home, "elsewhere"))
	w.run("foldlog", "init")
	w.converse(codex.command(w, firstPrompt), append(codex.mcp("remember", object{"text": fact}), move{say: "Noted."}), nil)
	w.expectOnce([]string{firstPrompt})
	assert.Contains(t, w.run("foldlog", "facts", "list"), fact)
}
