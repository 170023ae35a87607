// Package gitcmd starts the git program.
package gitcmd

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ErrInProgress means that a git command, such as a rebase, has stopped half way and waits for its user.
var ErrInProgress = errors.New("is in progress")

// inherited names what git sets for its hooks, and would point ours at the wrong repository.
var inherited = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_QUARANTINE_PATH",
}

// Command returns a call of git on the repository of dir, whatever the environment names, with messages in English.
// A repository that it makes keeps its refs in files, which is the only form that foldlog reads.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(inherited, name)
	}), "LC_ALL=C", "GIT_DEFAULT_REF_FORMAT=files")
	return cmd
}
