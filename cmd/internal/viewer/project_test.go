package viewer

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestProjectFiles(t *testing.T) {
	ctx, l, outside := t.Context(), agenttest.New(t, ledger.Options{}), t.TempDir()
	dir := filepath.Join(outside, "shop")
	for name, text := range map[string]string{"cart.py": "def total(cart):\n    return price + count\n", "logo.png": "\x00", "moved/a.txt": "a\n", "gone.txt": "b\n"} {
		agenttest.Write(t, dir, name, text)
	}
	agenttest.Write(t, outside, "a.txt", "private\n")
	agenttest.Write(t, outside, "private.txt", "private\n")
	require.NoError(t, os.Symlink("../private.txt", filepath.Join(dir, "link.txt")))
	agenttest.Git(t, dir, "init")
	agenttest.Git(t, dir, "add", ".")
	agenttest.Git(t, dir, "commit", "-m", "Start")
	agenttest.Write(t, dir, "cart.py", "def total(cart):\n    return price * count  # <b>each</b> item\n")
	run := must(l.StartRun(ctx, ledger.RunSpec{Task: "Totals ignore the quantity"}))
	must(run.ProposePatch(ctx, ledger.Patch{ID: "patch_multiply", Title: "Multiply", Modifies: []string{"cart.py"}, Diff: []byte(agenttest.Git(t, dir, "diff") + "\n")}))
	must(run.Finish(ctx, "done"))
	agenttest.Write(t, dir, "untracked.txt", "private\n")
	require.NoError(t, os.Remove(filepath.Join(dir, "gone.txt")))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "moved")))
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "moved")))

	address, _ := servedFrom(t, service.Over(l, service.Config{Project: dir}), Options{})
	for _, path := range []string{"untracked.txt", "link.txt", "moved/a.txt", "gone.txt", "../private.txt", filepath.Join(outside, "private.txt"), ".git/config", "*.py", ".", ""} {
		assert.Contains(t, ask(t, address, "blame?path="+url.QueryEscape(path)).Get("error").String(), "among those that git tracks", path)
	}
	assert.Contains(t, ask(t, address, "blame?path=logo.png").Get("error").String(), "binary")

	p := open(t, address)
	p.click("#files-tab")
	assert.Equal(t, []string{"cart.py 1 patch", "logo.png"}, p.texts(".entry"))
	p.click(".entry")
	assert.Equal(t, []string{"def total(cart):", "return price * count # <b>each</b> item"}, p.texts(".stretch .code"))
	assert.Equal(t, "No recorded work", p.texts(".reason")[0])
	assert.Contains(t, p.texts(".reason")[1], "Multiply Totals ignore the quantity")
	p.click(".reason a")
	p.click(".card.is-other")
	p.click(`[data-key="blame"]`)
	assert.Equal(t, "#/file/cart.py", p.hash())

	without, _ := served(t, l, Options{})
	assert.Contains(t, ask(t, without, "blame?path=cart.py").Get("error").String(), "--project")
}
