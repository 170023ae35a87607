package ingest_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
)

func pins(patch fold.Node) []fold.Artifact {
	return slices.DeleteFunc(patch.Artifacts, func(a fold.Artifact) bool { return a.Kind != fold.CommitArtifact })
}

func TestACommitIsPinnedToThePatchesWhoseFilesItHas(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, always)
	k.dir = t.TempDir()
	commit := func(file string) string {
		agenttest.Git(t, k.dir, "add", file)
		return agenttest.Git(t, k.dir, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-m", "Add "+file)
	}
	agenttest.Git(t, k.dir, "init", "-q")
	agenttest.Write(t, k.dir, "README", "shop\n")
	commit("README")
	for _, file := range []string{"a.go", "b.go", "c.go"} {
		k.prompt("write " + file)
		agenttest.Write(t, k.dir, file, "package shop\n")
		k.edit(filepath.Join(k.dir, file))
		k.answer("done")
	}
	explain := func(file string) (fold.Node, bool) {
		answer, err := why.Line(t.Context(), why.Source{Graph: k.graph()}, filepath.Join(k.dir, file), 1)
		require.NoError(t, err, file)
		patch, _ := k.graph().Node(answer.Blame.Patch)
		return patch, answer.Blame.Inferred
	}
	patch, inferred := explain("c.go")
	assert.Equal(t, "write c.go", patch.Title(), "an uncommitted edit leads to its patch")
	assert.True(t, inferred)

	k.prompt("commit b, and then a")
	for _, file := range []string{"b.go", "a.go"} {
		k.bash("git commit -m 'Add "+file+"'", commit(file))
		patch, inferred = explain(file)
		assert.Equal(t, "Add "+file, patch.Title())
		assert.Len(t, pins(patch), 1)
		assert.False(t, inferred)
	}
	kinds, _ := k.graph().Size()
	assert.Equal(t, 3, kinds[fold.KindPatch])
	for patch := range k.graph().Newest(fold.KindPatch) {
		assert.Equal(t, patch.Title() == "write c.go", len(pins(patch)) == 0, patch.Title())
	}
}
