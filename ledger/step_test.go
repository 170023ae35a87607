package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// counted runs steps that return a given output, and notes the keys of those that ran.
type counted struct {
	t   *testing.T
	run *ledger.Run
	ran []string
}

func (c *counted) step(spec ledger.StepSpec, input any, output string, failure error) (string, error) {
	return ledger.Step(c.t.Context(), c.run, spec, input, func(_ context.Context, report *ledger.StepReport) (string, error) {
		c.ran = append(c.ran, spec.Key)
		*report = ledger.StepReport{Usage: ledger.Usage{InputTokens: 7, OutputTokens: 2}, Status: ledger.Passed, Score: new(0.5)}
		return output, failure
	})
}

func (c *counted) must(spec ledger.StepSpec, input any, output string) string {
	c.t.Helper()
	got, err := c.step(spec, input, output, nil)
	require.NoError(c.t, err)
	return got
}

func reopened(t *testing.T, dir string) (*ledger.Ledger, *counted) {
	t.Helper()
	l, err := ledger.Open(t.Context(), dir, ledger.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	run, err := l.ResumeRun(t.Context(), "run")
	require.NoError(t, err)
	return l, &counted{t: t, run: run}
}

func prose(seed uint64, words int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "wörd%d ", random.IntN(5000))
	}
	return text.String()
}

func TestStepRunsOnce(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	first := &counted{t: t, run: run}
	specs := []ledger.StepSpec{{Key: "ask", Model: "small"}, {Key: "plain"}, {Key: "test", Eval: "go test", Patch: "patch"}}
	for _, spec := range specs {
		assert.Equal(t, "<first>", first.must(spec, raw(`{"a":[1,"one\ntwo"],"b":2}`), "<first>"))
	}
	assert.EqualValues(t, 7, nodeOf(t, l, "run:ask").Usage().InputTokens)
	assert.Equal(t, ledger.Passed, nodeOf(t, l, "run:test").Status())
	assert.Equal(t, "0.5", nodeOf(t, l, "run:test").Text("score"))
	require.NoError(t, errOf(run.Finish(t.Context(), "done")))

	_, again := reopened(t, l.Repo().Dir())
	for _, spec := range specs {
		assert.Equal(t, "<first>", again.must(spec, raw(`{"b":2, "a":[1,"one\ntwo"]}`), "second"))
	}
	for input, want := range map[string]string{
		`{"a":[1,"one\ntoo"],"b":3}`:   `input.a[1] line 2 was "one\ntwo", and is now "one\ntoo"`,
		`{"a":[1,"one\ntwo",3],"b":2}`: `input.a[2] was absent, and is now 3`,
		`{"a":[1,"one\ntwo"]}`:         `input.b was 2, and is now absent`,
	} {
		_, err := again.step(specs[0], raw(input), "", nil)
		require.ErrorIs(t, err, ledger.ErrStepChanged)
		assert.ErrorContains(t, err, want)
	}
	_, err := again.step(ledger.StepSpec{Key: "ask", Model: "large"}, nil, "", nil)
	assert.ErrorContains(t, err, `model was "small", and is now "large"`)
	assert.Empty(t, again.ran)
}

func TestStepWithNoResult(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	c, secret := &counted{t: t, run: run}, "ghp_"+"R8x2Lq9vT4mZk7Wn3Yb6Hc1Jd5Fs0Ga8PeUi"
	require.NoError(t, errOf(run.StartStep(t.Context(), ledger.StepSpec{Key: "killed", Claim: "mine"}, nil)))
	require.NoError(t, errOf(run.StartStep(t.Context(), ledger.StepSpec{Key: "killed", Claim: "mine"}, nil)))
	broken := errors.New("overloaded, with " + secret)
	require.ErrorIs(t, errOf(c.step(ledger.StepSpec{Key: "failed"}, nil, "", broken)), broken)
	assert.Equal(t, secret, c.must(ledger.StepSpec{Key: "leaked"}, nil, secret), "the first caller gets the original")

	for key, want := range map[string]error{"killed": ledger.ErrStepInDoubt, "failed": ledger.ErrStepFailed, "leaked": ledger.ErrStepRedacted} {
		c.ran = nil
		require.ErrorIs(t, errOf(c.step(ledger.StepSpec{Key: key, Claim: "other"}, nil, "", nil)), want)
		assert.Equal(t, "again", c.must(ledger.StepSpec{Key: key, Repeatable: true}, nil, "again"))
		assert.Equal(t, "again", c.must(ledger.StepSpec{Key: key}, nil, "third"))
		assert.Equal(t, []string{key}, c.ran)
	}
	assert.Equal(t, "ok", c.must(ledger.StepSpec{Key: "told"}, "use "+secret, "ok"))
	assert.Equal(t, "ok", c.must(ledger.StepSpec{Key: "told"}, "use "+secret, "other"))
	assert.NotContains(t, logOf(t, l), secret)

	err := l.Batch(t.Context(), func(ctx context.Context) error { return errOf(run.StartStep(ctx, ledger.StepSpec{Key: "k"}, nil)) })
	require.ErrorIs(t, err, ledger.ErrInvalid)
}

func TestStepBodiesGrowWithWhatIsNew(t *testing.T) {
	t.Parallel()
	for name, prompt := range map[string]func(turn int, history []string) any{
		"messages": func(_ int, history []string) any { return history },
		"window":   func(_ int, history []string) any { return history[max(0, len(history)-20):] },
		"text":     func(turn int, history []string) any { return fmt.Sprint("It is ", turn, strings.Join(history, "\n")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := eventlog.NewMemory()
			l, err := ledger.New(t.Context(), store, ledger.Options{})
			require.NoError(t, err)
			run, err := l.StartRun(t.Context(), ledger.RunSpec{ID: "run", Task: "talk"})
			require.NoError(t, err)
			c, histories, said := &counted{t: t, run: run}, [2][]string{}, 0
			var inputs []any
			for turn := range 160 { // two conversations take turns
				history := &histories[turn%2]
				*history = append(*history, prose(uint64(turn), 80))
				said += len((*history)[len(*history)-1])
				inputs = append(inputs, prompt(turn, *history))
				c.must(ledger.StepSpec{Key: fmt.Sprint(turn), Model: "m"}, inputs[turn], "ok")
			}
			stored := 0
			for _, e := range eventsOf(t, store) {
				stored += len(e.Payload)
			}
			assert.Less(t, stored, 5*said)

			fresh, err := ledger.New(t.Context(), store, ledger.Options{})
			require.NoError(t, err)
			c.ran = nil
			c.run, err = fresh.ResumeRun(t.Context(), "run")
			require.NoError(t, err)
			for turn := len(inputs) - 1; turn >= 0; turn -= 13 {
				c.must(ledger.StepSpec{Key: fmt.Sprint(turn), Model: "m"}, inputs[turn], "")
			}
			assert.Empty(t, c.ran)
		})
	}
}

func TestForkReplaysStepsUntilAnInputDiffers(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	g := agenttest.Graph(t, l)
	start, _ := g.EventAt(g.Events())
	large := prose(1, 100_000)
	loop := func(c *counted, prompt, answer string) []string {
		return []string{
			c.must(ledger.StepSpec{Key: "read", Model: "m"}, "file", answer+large)[:3],
			c.must(ledger.StepSpec{Key: "test", Eval: "make", Patch: "patch"}, nil, answer),
			c.must(ledger.StepSpec{Key: "ask", Model: "m"}, prompt, answer),
			c.must(ledger.StepSpec{Key: "list"}, nil, answer),
		}
	}
	loop(&counted{t: t, run: run}, "be careful", "old")
	require.NoError(t, errOf(run.Finish(t.Context(), "done")))

	memory, err := l.ForkInMemory(t.Context(), start.EventID)
	require.NoError(t, err)
	run, err = memory.ResumeRun(t.Context(), "run")
	require.NoError(t, err)
	assert.Equal(t, []string{"old", "old", "old", "old"}, loop(&counted{t: t, run: run}, "be careful", "new"))

	dir := filepath.Join(t.TempDir(), "bold")
	require.NoError(t, errOf(l.Fork(t.Context(), ledger.ForkSpec{Name: "bold", At: start.EventID, Dir: dir})))
	require.NoError(t, errOf(l.Fork(t.Context(), ledger.ForkSpec{Name: "here", At: start.EventID})))
	require.NoError(t, l.Switch(t.Context(), "here")) // so that the source is read from its commit
	fork, c := reopened(t, dir)
	assert.Equal(t, []string{"old", "old", "new", "new"}, loop(c, "be bold", "new"))
	assert.Equal(t, []string{"ask", "list"}, c.ran)
	assert.Equal(t, ledger.Usage{Cost: new(0.0)}, nodeOf(t, fork, "run:read").Usage())
	assert.Equal(t, "0.5", nodeOf(t, fork, "run:test").Text("score"))
	require.NoError(t, errOf(c.run.Finish(t.Context(), "done")))
	agenttest.Conforms(t, dir)
}

func TestMergingOneRunBringsTheBasesOfItsSteps(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	dir, prompt := filepath.Join(t.TempDir(), "side"), prose(1, 500)
	require.NoError(t, errOf(l.Fork(t.Context(), ledger.ForkSpec{Name: "side", Dir: dir})))
	side, err := ledger.Open(t.Context(), dir, ledger.Options{})
	require.NoError(t, err)
	defer side.Close()
	for _, id := range []ledger.ID{"one", "two"} {
		run, err := side.StartRun(t.Context(), ledger.RunSpec{ID: id, Task: "ask"})
		require.NoError(t, err)
		(&counted{t: t, run: run}).must(ledger.StepSpec{Key: "ask"}, prompt+string(id), "ok")
		require.NoError(t, errOf(run.Finish(t.Context(), "done")))
	}
	require.NoError(t, errOf(l.Merge(t.Context(), ledger.MergeSpec{Branch: "side", Only: []string{"two"}})))
	step, err := l.ReadStep(agenttest.Graph(t, l), "two:ask")
	require.NoError(t, err)
	assert.Equal(t, `"`+prompt+`two"`, string(step.Input))
}
