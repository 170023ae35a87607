package gitstore_test

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// Each case is the state in which a killed sync leaves a clone that is receiving one commit.
func TestAKilledSyncSurvivesAPrune(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		staged, refMoved bool
		then             []string // a git command before the prune
		arrives          bool
	}{
		"after the note":              {},
		"after the index":             {staged: true},
		"after the ref":               {staged: true, refMoved: true, arrives: true},
		"and then a commit":           {then: []string{"commit", "--allow-empty", "-m", "by hand"}},
		"and then a reset":            {staged: true, refMoved: true, then: []string{"reset", "--hard", "HEAD~1"}},
		"and then a change of branch": {then: []string{"checkout", "-b", "other"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := newAgent(t)
			hash := func(name string) [20]byte {
				decoded, err := hex.DecodeString(git(t, dir, "rev-parse", name))
				require.NoError(t, err)
				return [20]byte(decoded)
			}
			workRun(t, l, "first")
			commitFile(t, l, "received", "theirs")
			entry := map[string]any{"Mode": 0o100644, "Hash": hash("HEAD:received")}
			note, err := json.Marshal(map[string]any{
				"Ref": "refs/heads/main", "Head": "refs/heads/main", "From": hash("HEAD~1"), "To": hash("HEAD"), "Reason": "sync",
				"Index": map[string]any{"received": entry}, "Files": []any{map[string]any{"Path": "received", "After": entry}},
			})
			require.NoError(t, err)
			if !c.refMoved {
				git(t, dir, "reset", "--quiet", map[bool]string{true: "--soft", false: "--mixed"}[c.staged], "HEAD~1")
			}
			require.NoError(t, os.Remove(filepath.Join(dir, "received")))
			write(t, dir, ".git/foldlog/move", string(note))

			if c.then != nil {
				git(t, dir, c.then...)
			}
			git(t, dir, "reflog", "expire", "--expire=now", "--all")
			git(t, dir, "gc", "--quiet", "--prune=now")
			workRun(t, agenttest.Open(t, dir, ledger.Options{}), "second")
			sound(t, dir)
			assert.Equal(t, []string{"first", "second"}, closedRuns(t, dir))
			assert.Equal(t, c.arrives, fileExists(filepath.Join(dir, "received")))
		})
	}
}
