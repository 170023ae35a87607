package why_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestTheAnswerOutlivesWhatGitDoes(t *testing.T) {
	s := newShop(t)
	s.person("git checkout -qb work")
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"))
	s.turn("multiply", s.shell("perl -pi -e 's/price \\+ count/price * count/' cart.py"))
	const want = "- discount - multiply"
	for _, script := range []string{
		"true", "git commit -qam both", "git commit -q --amend -m again",
		"git checkout -q main && echo hi > README && git add . && git commit -qm readme && git checkout -q work && git rebase -q main",
		"git checkout -qb picked main~1 && git cherry-pick work",
		"git checkout -q main && git merge -q --squash work && git commit -qm squashed",
		"perl -pi -e 's/    /\\t/; s/ = /=/; s/\\n/\\r\\n/' cart.py && git commit -qam format",
	} {
		s.person(script)
		assert.Equal(t, want, s.prompts("cart.py"), script)
	}
	s.person("git mv cart.py basket.py && git commit -qm rename")
	assert.Equal(t, want, s.prompts("basket.py"))
}

const shipping = `export function shippingCost(order, destination) {
  const weight = order.items.reduce((sum, item) => sum + item.grams, 0)
  return lookUpTariff(destination.country, weight, { express: order.express })
}
`

func TestMovedCopiedAndRewrapped(t *testing.T) {
	s := newShop(t)
	s.turn("ship", s.write("order.js", shipping))
	s.person("git add . && git commit -qm ship && cp order.js copy.js")
	assert.Equal(t, "- - - -", s.prompts("copy.js"), "a person's copy")
	s.person("echo '// moved' > order.js && git add . && git commit -qm move")
	assert.Equal(t, "ship ship ship ship", s.prompts("copy.js"))
	assert.Equal(t, "order.js", s.why("copy.js", 2).Reason.From)

	s.turn("tidy", s.write("order.js", shipping), s.write("copy.js", "\n"))
	assert.Equal(t, "ship ship ship ship", s.prompts("order.js"), "the agent only moved them")
	rewrapped := strings.Replace(shipping, "(destination.country, weight, { express: order.express })", "(\n    destination.country,\n    weight,\n    { express: order.express },\n  );", 1)
	agenttest.Write(t, s.dir, "order.js", rewrapped)
	assert.Equal(t, strings.TrimSpace(strings.Repeat("ship ", 8)), s.prompts("order.js"))
}

func TestAPersonsLinesHaveNoAnswer(t *testing.T) {
	s := newShop(t)
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"), s.shell("git checkout -q cart.py"))
	s.person("perl -pi -e 's/first_price/discounted_price/' cart.py")
	assert.Equal(t, "- - - -", s.prompts("cart.py"), "the attempt was undone")
	assert.Equal(t, []string{"Rejected discount"}, s.nodes(fold.KindPatch))

	s.turn("indent", s.edit("cart.py", "    count = len(cart.items)\n", "    if cart.items is not None:\n        count = len(cart.items)\n"),
		func() { s.person("echo 'TAX_RATE = read_setting(19)' >> cart.py") }, s.shell("git commit -am all"))
	assert.Equal(t, "- - indent - - -", s.prompts("cart.py"), "not those that the agent indented, or committed")

	s.person("git checkout -qb other && echo 'CURRENCY = read_setting(1)' >> cart.py && git commit -qam mine && git checkout -q main")
	s.turn("merge", s.shell("git merge --squash other"))
	s.turn("rewrite", s.write("cart.py", agenttest.Read(t, s.dir, "cart.py")+"ROUNDING = read_setting(2)\n"))
	assert.Equal(t, "- - indent - - - - rewrite", s.prompts("cart.py"))
	s.turn("rename", s.shell("mv cart.py basket.py"))
	assert.Equal(t, "- - indent - - - - rewrite", s.prompts("basket.py"))
}

func TestTheReason(t *testing.T) {
	s := newShop(t)
	s.turn("totals ignore the quantity", s.edit("cart.py", "price + count", "price ** count"))
	s.turn("Yes, please!", s.edit("cart.py", "price ** count", "price * count"), func() {
		s.tool("Bash", object{"command": "pytest | tail -1"}, object{"stdout": "1 passed in 0.1s"})
	})
	answer := s.why("cart.py", 4)
	assert.Regexp(t, `^cart.py:4 comes from an uncommitted edit.
Written .* UTC by claude-code, in conversation one.

    def total\(cart\):
        price = cart.first_price\(\)
        count = len\(cart.items\)
  -     return price \*\* count
> \+     return price \* count

asked    totals ignore the quantity
offered  That is totals ignore the quantity. More\?
agreed   Yes, please!
tried    return price \*\* count \(replaced\)
checked  passed: pytest \| tail -1
`, answer.String())
	assert.Contains(t, answer.Reason.Hunk, "-    return price ** count\n+    return price * count\n")
	assert.Equal(t, []string{"Stale totals ignore the quantity", "Proposed totals ignore the quantity"}, s.nodes(fold.KindPatch))
	patch, _ := s.source().Graph.Node(answer.Blame.Patch)
	diff, err := s.ledger.Content(patch.Artifacts[0])
	require.NoError(t, err)
	assert.Contains(t, string(diff), "+    return price * count\n")

	long := strings.Repeat("word\x1b[2J ", 900)
	r := &answer.Reason
	r.Prompt, r.Offer, r.Agreed, r.Steered, r.Said, r.Command, r.Addresses, r.Verdict = long, long, long, long, long, long, long, long
	r.Tried = slices.Repeat(r.Tried, 3)
	assert.LessOrEqual(t, strings.Count(answer.String(), "\n"), 25)
	assert.NotContains(t, answer.String(), "\x1b")
}

func TestTheCheckShownIsTheLastThatCoversTheFile(t *testing.T) {
	s := newShop(t)
	ran := func(command, output string) func() {
		return func() { s.tool("Bash", object{"command": command}, object{"stdout": output}) }
	}
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"), s.write("NOTES.md", "Prices are now discounted at the till.\n"),
		ran("pytest", ""), ran("pytest | tail", "1 failed in 1s"), ran("ruff check", ""), ran("cargo test", ""))
	assert.Equal(t, "Failed pytest | tail", fmt.Sprint(s.why("cart.py", 2).Reason.Check.Status, " ", s.why("cart.py", 2).Reason.Check.Command))
	assert.Nil(t, s.why("NOTES.md", 1).Reason.Check)
}

func TestALineThatIsSetAsideAndPutBackKeepsItsReason(t *testing.T) {
	s := newShop(t)
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"))
	s.turn("split", s.shell("git checkout cart.py"), s.edit("cart.py", "first_price", "discounted_price"), s.edit("cart.py", "price + count", "price * count"))
	assert.Equal(t, "- discount - split", s.prompts("cart.py"))
	assert.Equal(t, []string{"Proposed discount", "Proposed split"}, s.nodes(fold.KindPatch))
}

func TestATersePromptIsExplained(t *testing.T) {
	s := newShop(t)
	s.turn("prices ignore the discount")
	s.turn("jo", s.edit("cart.py", "first_price", "discounted_price"))
	s.hook("UserPromptSubmit", object{"prompt": "push it"})
	s.edit("cart.py", "price + count", "price * count")()
	s.hook("Stop", object{"last_assistant_message": "Done.\n\nThe total **now multiplies** by the count. Pushed."})
	assert.Equal(t, []string{"Proposed prices ignore the discount", "Proposed push it — The total now multiplies by the count"}, s.nodes(fold.KindPatch))
}

func TestPatchesRecordedByThemselves(t *testing.T) {
	s := newShop(t)
	goal, err := s.ledger.RecordGoal(t.Context(), ledger.Goal{Title: "right"})
	require.NoError(t, err)
	var ids []fold.ID
	for _, script := range []string{"s/first_price/discounted_price/", "s/price \\+ count/price * count/"} {
		s.person("perl -pi -e '" + script + "' cart.py")
		patch := ledger.Patch{Title: script, Advances: goal}
		require.NoError(t, patch.ReadProject(t.Context(), s.dir, ""))
		id, err := s.ledger.ProposePatch(t.Context(), patch)
		require.NoError(t, err)
		ids = append(ids, id)
	}
	s.person("echo 'TAX_RATE = read_setting(19)' >> cart.py && git commit -qam all && git commit -q --amend -m again")
	assert.Equal(t, "- right - right -", s.prompts("cart.py"))
	assert.Equal(t, ids, []fold.ID{s.why("cart.py", 2).Blame.Patch, s.why("cart.py", 4).Blame.Patch}, "the second diff repeats the first")

	_, err = s.ledger.ProposePatch(t.Context(), ledger.Patch{Title: "tax", Advances: goal, Commits: strings.Fields(s.person("git rev-parse HEAD"))})
	require.NoError(t, err)
	assert.Equal(t, why.ByCommit, s.why("cart.py", 5).Reason.Basis)
	assert.Equal(t, why.ByContent, s.why("cart.py", 4).Reason.Basis)
}

func TestWhatIsKept(t *testing.T) {
	s := newShop(t)
	token := "ghp_" + "x7Kq2mVb9TzL4wNc8RfY1uHd6JsA3eGp5iXo"
	var table strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&table, "row_number_%d = compute_the_row(%[1]d)\n", i)
	}
	s.turn("login", s.write("local.cfg", "ignored by git\n"), s.write(".env", "private by name\n"), s.shell("tr a-z A-Z < local.cfg > up && mv up local.cfg"),
		s.write("login.py", "client = connect_with('"+token+"')\n"), s.write("table.py", table.String()))
	assert.Equal(t, "login", s.prompts("login.py"))
	assert.Equal(t, "login", s.why("table.py", 1999).Reason.Prompt)

	agenttest.Write(t, s.ledger.Repo().Dir(), layout.Config, "[capture]\ncode = 'fingerprints'\n")
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"))
	assert.Contains(t, s.why("cart.py", 2).Reason.Hunk, "+    price = cart.discounted_price()")
	stored := s.stored()
	assert.Contains(t, stored, "row_number_1 ")
	for _, text := range []string{"ignored by git", "IGNORED BY GIT", "private by name", token[:12], "row_number_1998", "discounted_price", "first_price"} {
		assert.False(t, strings.Contains(stored, text), text) //nolint:testifylint // a failure would print the whole repo
	}
}

func TestAnImportAddsWhatARecordLacks(t *testing.T) {
	s := newShop(t)
	at := steps.Setting{Session: "one", Dir: "/elsewhere/shop"}
	edit := []edits.Edit{{Path: "cart.py", Kind: edits.Fragment, Hunks: edits.Replace("first_price", "discounted_price")}}
	told := []steps.Step{
		{Kind: steps.Prompt, Text: "discount"},
		{Kind: steps.Call, ID: "slip", Tool: "Read", Outcome: steps.Failed, Slip: true},
		{Kind: steps.Call, ID: "refused", Tool: "Bash", Input: "rm cart.py", Command: "rm cart.py", Outcome: steps.Refused, Text: "keep the file"},
		{Kind: steps.Call, ID: "unexplained", Tool: "Bash", Input: "ls", Command: "ls", Outcome: steps.Refused},
		{Kind: steps.Call, ID: "edit", Tool: "Edit", Files: []string{"cart.py"}, Edits: edit, Said: "Using the discount.", Outcome: steps.Succeeded},
		{Kind: steps.Call, ID: "test", Tool: "Bash", Input: "pytest | tail", Command: "pytest | tail", Text: "1 passed in 0.1s", Outcome: steps.Succeeded},
		{Kind: steps.Call, ID: "doc", Tool: "Bash", Command: "cat >> cart.py <<'END'\nTAX_RATE = read_setting(19) * 100\nEND", Outcome: steps.Succeeded},
		{Kind: steps.TurnEnd, Outcome: steps.Succeeded},
	}
	load := func(poorly bool) int {
		report, err := ingest.Import(t.Context(), s.ledger, ingest.Source{ID: "test"}, func(visit func(steps.Step) error) (err error) {
			for _, step := range told {
				step.Setting = at
				if poorly && step.Kind == steps.Call {
					step.Edits, step.Said, step.Slip, step.Text = nil, "", false, ""
					step.Outcome = min(step.Outcome, steps.Interrupted)
				}
				err = errors.Join(err, visit(step))
			}
			return err
		})
		require.NoError(t, errors.Join(err, report.Refusal))
		return report.Events
	}
	load(true)
	assert.Len(t, s.nodes(fold.KindFailure), 1)
	load(false)
	assert.Zero(t, load(false))
	s.person("perl -pi -e 's/first_price/discounted_price/' cart.py && echo 'TAX_RATE = read_setting(19) * 100' >> cart.py")
	assert.Equal(t, "- discount - - discount", s.prompts("cart.py"))
	reason := s.why("cart.py", 2).Reason
	assert.Equal(t, []string{"Using the discount.", "Passed"}, []string{reason.Said, string(reason.Check.Status)})
	assert.Empty(t, s.nodes(fold.KindFailure))
	assert.Len(t, s.nodes(fold.KindRun), 1)
	assert.Empty(t, agenttest.Git(t, s.ledger.Repo().Dir(), "status", "--porcelain"))
	text, err := briefing.By(t.Context(), s.ledger, time.Time{}, briefing.DefaultBudget)
	require.NoError(t, err)
	assert.Regexp(t, `Rejected, and why\n.*"Bash rm cart.py"\n  because "keep the file"`, text)
	assert.NotContains(t, text, "Bash ls")

	m := memory.Open(s.ledger)
	defer m.Close()
	hits, err := m.Search(t.Context(), s.source().Graph, memory.Query{Text: "first_price"})
	require.NoError(t, err)
	require.Len(t, hits, 2)
	assert.Equal(t, []string{fold.KindPatch, fold.KindToolCall}, []string{hits[0].Kind, hits[1].Kind})
}

func TestTheIndexNeverChangesAnAnswer(t *testing.T) {
	s := newShop(t)
	s.turn("discount", s.edit("cart.py", "first_price", "discounted_price"))
	require.NoError(t, s.ledger.Batch(t.Context(), func(ctx context.Context) (err error) {
		for range 150 {
			_, err = s.ledger.RecordGoal(ctx, ledger.Goal{Title: "filler"})
		}
		return err
	}))
	why.Prepare(s.source())
	s.turn("multiply", s.edit("cart.py", "price + count", "price * count"))
	assert.Equal(t, "- discount - multiply", s.prompts("cart.py"))
	index := agenttest.Read(t, s.ledger.CacheDir(), "edits-1.index")
	for _, damaged := range []string{strings.Replace(index, "cart.py", "dart.py", 1), index[:len(index)/2], ""} {
		agenttest.Write(t, s.ledger.CacheDir(), "edits-1.index", damaged)
		assert.Equal(t, "discount", s.why("cart.py", 2).Reason.Prompt)
	}
}
