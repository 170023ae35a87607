//go:build unix

package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPermissionsAreGits(t *testing.T) {
	mode := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		require.NoError(t, err)
		return info.Mode()
	}
	defer syscall.Umask(syscall.Umask(0))
	for _, umask := range []int{0o077, 0o002} {
		for _, shared := range []string{"false", "group", "all", "0640", "0600"} {
			syscall.Umask(umask)
			d := newRepo(t, "sharedRepository = "+shared+"\n")
			r := open(t, d)
			blob, err := r.WriteBlob(Bytes([]byte("ours")))
			require.NoError(t, err)
			commit, err := r.WriteCommit(Commit{}, Changes{"a": {Mode: Regular, Hash: blob}}, r.Author("agent"), "first")
			require.NoError(t, err)
			require.NoError(t, r.Apply(t.Context(), Update{Ref: Heads + "ours/a", To: commit.Hash}))

			theirs, err := runGit(t, d, "hash-object", "-w", "--stdin")
			require.NoError(t, err)
			_, err = runGit(t, d, "update-ref", "--create-reflog", Heads+"theirs/a", commit.Hash.String())
			require.NoError(t, err)
			for ours, theirs := range map[string]string{
				d.loosePath(blob):                             d.loosePath(ParseHash(strings.TrimSpace(theirs))),
				d.refPath(Heads + "ours/a"):                   d.refPath(Heads + "theirs/a"),
				filepath.Join(d.Git, "logs", Heads, "ours/a"): filepath.Join(d.Git, "logs", Heads, "theirs/a"),
			} {
				assert.Equal(t, mode(theirs), mode(ours), "umask %o, %s: %s", umask, shared, ours)
				assert.Equal(t, mode(filepath.Dir(theirs)), mode(filepath.Dir(ours)), "umask %o, %s: the folder of %s", umask, shared, ours)
			}
		}
	}
}
