package ledger_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// madeUpToken is put together at run time, so that no scanner finds one in this file.
func madeUpToken() string {
	return strings.Join([]string{"gh", "p_", "x7Kq2mW9vB4n", "R8tY1cZ5hJ3d", "L6fG0sPa9eUo"}, "")
}

func TestSecretsAreRefusedEverywhere(t *testing.T) {
	t.Parallel()
	ctx, token := t.Context(), madeUpToken()
	l, run := story(t, ledger.Options{})
	require.NoError(t, errOf(l.Commit(ctx)))
	dir := l.Repo().Dir()
	agenttest.Write(t, dir, "skills/a/SKILL.md", "one\nuse "+token+"\n")
	agenttest.Write(t, dir, "notes/"+token, "harmless")
	agenttest.Write(t, dir, "identity/KEYS.md", token)
	before, head := logOf(t, l), agenttest.Git(t, dir, "rev-parse", "HEAD")
	goal := func(g ledger.Goal) error { return errOf(run.RecordGoal(ctx, g)) }

	for where, err := range map[string]error{
		"field title":              goal(ledger.Goal{Title: "use " + token}),
		"field summary":            goal(ledger.Goal{Title: "t", Summary: "postgres://app:" + "Zk39qLw0Pd" + "@db.internal/shop"}),
		"field id":                 goal(ledger.Goal{Title: "t", ID: ledger.ID(token)}),
		"metadata.a.0":             goal(ledger.Goal{Title: "t", Metadata: raw(`{"a":["\u0067` + token[1:] + `"]}`)}),
		"metadata.(a key)":         goal(ledger.Goal{Title: "t", Metadata: raw(`{"` + token + `":1}`)}),
		"the actor":                errOf(run.As(ledger.Actor{Kind: "user", ID: token}).RecordFailure(ctx, ledger.Failure{Title: "t"})),
		"field reason":             run.SetStatus(ctx, "goal", ledger.Blocked, token),
		"field note":               run.Apply(ctx, ledger.UpdateNode("goal", raw(`{"note":"`+token+`"}`))),
		"an id":                    run.Link(ctx, "goal", "references", ledger.ID(token)),
		"holds":                    run.MarkStale(ctx, "goal", token),
		"artifact.uri":             run.Attach(ctx, "goal", ledger.Artifact{Kind: "log", URI: "logs/" + token}),
		"field text":               errOf(run.RecordEvent(ctx, ledger.Event{Kind: "a.b", Payload: raw(`{"text":"` + token + `"}`)})),
		"field outcome":            errOf(run.Finish(ctx, token)),
		"the attached file line 1": errOf(run.AttachContent(ctx, "goal", ledger.Artifact{Kind: "log"}, strings.NewReader(token))),
		"SKILL.md line 2":          errOf(run.Finish(ctx, "done", "skills")),
		"the name of a file":       errOf(l.Commit(ctx, "notes")),
		"KEYS.md line 1":           errOf(l.UpdateIdentity(ctx, "owner", "keys")),
	} {
		if assert.ErrorIs(t, err, ledger.ErrSecret, where) {
			assert.ErrorContains(t, err, where)
			assert.NotContains(t, err.Error(), token[4:], where)
		}
	}
	assert.Equal(t, before, logOf(t, l))
	assert.Equal(t, head, agenttest.Git(t, dir, "rev-parse", "HEAD"))
	assert.NoDirExists(t, dir+"/artifacts")
}

func TestRedaction(t *testing.T) {
	t.Parallel()
	ctx, token := t.Context(), madeUpToken()
	l, run := story(t, ledger.Options{Redact: true})
	dir := l.Repo().Dir()
	agenttest.Write(t, dir, "notes.md", token)
	assert.ErrorIs(t, errOf(run.Finish(ctx, "done", "notes.md")), ledger.ErrSecret, "a user's file is never rewritten")
	assert.ErrorIs(t, errOf(run.RecordGoal(ctx, ledger.Goal{ID: ledger.ID(token), Title: "t"})), ledger.ErrSecret, "nor is an id")
	a, err := run.AttachContent(ctx, "goal", ledger.Artifact{Kind: "log"}, strings.NewReader("got "+token))
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, errOf(run.RecordFailure(ctx, ledger.Failure{ID: "leak", Title: "saw " + token + " here"})))
		require.NoError(t, errOf(run.Finish(ctx, "rotated "+token)))
	}
	assert.Regexp(t, `^saw \[REDACTED [a-z-]+\] here$`, nodeOf(t, l, "leak").Title())
	content, err := l.Content(a)
	require.NoError(t, err)
	assert.Contains(t, string(content), "got [REDACTED")
	assert.NotContains(t, agenttest.Git(t, dir, "log", "--patch"), token[4:])
}

func TestOnlyACommittedAllowListCounts(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	record := func(title string) error { return errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: title})) }
	err := record(madeUpToken())
	require.ErrorIs(t, err, ledger.ErrSecret)
	assert.ErrorContains(t, err, "github")
	hint := regexp.MustCompile(`adding the line (\S+) to (\S+), run`).FindStringSubmatch(remedy.Explain(err))
	require.NotNil(t, hint)
	agenttest.Write(t, l.Repo().Dir(), hint[2], hint[1]+" # a sample\n")
	require.ErrorIs(t, record(madeUpToken()), ledger.ErrSecret)
	require.NoError(t, errOf(l.Commit(t.Context(), hint[2])))
	assert.NoError(t, record(madeUpToken()))
	assert.ErrorIs(t, record(strings.Replace(madeUpToken(), "x7", "y8", 1)), ledger.ErrSecret)
}
