package ingest_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/project"
)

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
	why := func(file string) (fold.Node, bool) {
		blame, err := project.Why(t.Context(), k.graph(), filepath.Join(k.dir, file), 1)
		require.NoError(t, err, file)
		patch, _ := k.graph().Node(blame.Patch)
		return patch, blame.Inferred
	}
	patch, inferred := why("c.go")
	assert.Equal(t, "Edit c.go", patch.Title(), "an uncommitted edit leads to its patch")
	assert.True(t, inferred)

	k.prompt("commit b, and then a")
	for _, file := range []string{"b.go", "a.go"} {
		k.bash("git commit -m 'Add "+file+"'", commit(file))
		patch, inferred = why(file)
		assert.Equal(t, "Add "+file, patch.Title())
		assert.Len(t, patch.Artifacts, 1)
		assert.False(t, inferred)
	}
	kinds, _ := k.graph().Size()
	assert.Equal(t, 3, kinds[fold.KindPatch])
	for patch := range k.graph().Newest(fold.KindPatch) {
		assert.Equal(t, patch.Title() == "Edit c.go", len(patch.Artifacts) == 0, patch.Title())
	}
}
