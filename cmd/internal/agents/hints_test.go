package agents_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestAPromptGetsWhatClearlyMatchesIt(t *testing.T) {
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{})
	m := memory.Open(l)
	defer m.Close()
	remember := func(text string) string {
		receipt, err := m.Remember(ctx, memory.Note{Text: text, Force: true})
		require.NoError(t, err)
		return receipt.ID
	}
	fact := remember("CSV exports must stream, or the worker runs out of memory")
	_, err := m.Forget(ctx, remember("Invoice numbers restart each January"), "they no longer do")
	require.NoError(t, err)
	for _, subject := range []string{"latency budget", "disk quota", "retry storm", "token expiry"} {
		remember("Kafka consumer group lag\n\"" + strings.Repeat(subject+" ", 60))
	}
	run, err := l.StartRun(ctx, ledger.RunSpec{Task: "speed it up"})
	require.NoError(t, err)
	patch, err := run.ProposePatch(ctx, ledger.Patch{Title: "Cache prices in Redis"})
	require.NoError(t, err)
	_, err = run.RecordDecision(ctx, ledger.Decision{Target: patch, Status: ledger.Rejected, Reason: "stale prices were charged"})
	require.NoError(t, err)
	_, err = run.RecordFailure(ctx, ledger.Failure{Title: "TestCheckout times out on the payment sandbox"})
	require.NoError(t, err)
	ask := func(prompt string) string {
		return gjson.Get(hook(t, l, "claude-code", fmt.Sprintf(`"UserPromptSubmit","prompt":%q`, prompt)), "hookSpecificOutput.additionalContext").Str
	}

	remember("Tracked in https://linear.app/acme/issue/ENT-241")
	for _, unrelated := range []string{"yes", "see https://linear.app/acme/issue/ENT-7", "rename the export button", "please fix the failing code", "when do invoice numbers restart?"} {
		assert.Empty(t, ask(unrelated), unrelated)
	}
	t.Setenv("FOLDLOG_HINTS", "off")
	assert.Empty(t, ask("we need CSV exports"))
	t.Setenv("FOLDLOG_HINTS", "")
	assert.Contains(t, ask("add a CSV export of orders"), `"CSV exports must stream`)
	tasks := nodes(t, l, "task")
	assert.Equal(t, `["`+fact+`"]`, tasks[len(tasks)-1].Text("metadata", "shown"))
	assert.Empty(t, ask("and a CSV export of customers"), "it was shown in this conversation")
	assert.Contains(t, ask("could we put the prices in Redis?"), "stale prices were charged")
	assert.Contains(t, ask("TestCheckout is slow against the sandbox"), "times out")

	many := ask("look into the Kafka consumer group lag")
	assert.Equal(t, 4, strings.Count(many, "\n"), "a heading and three hints: %s", many)
	assert.LessOrEqual(t, utf8.RuneCountInString(many), 800)

	remember("Thumbnails are resized by the upload lambda")
	agenttest.Write(t, l.Repo().Dir(), ".agent/config.toml", agenttest.Read(t, l.Repo().Dir(), ".agent/config.toml")+"\n[hooks]\nhints = false\n")
	assert.Empty(t, ask("are thumbnails resized on upload?"))
}
