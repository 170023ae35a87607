package git

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
)

// unfinished lists the file that each git command keeps while it is stopped halfway.
var unfinished = [...]struct{ sign, command string }{
	{"rebase-apply/applying", "am"},
	{"rebase-apply", "rebase"},
	{"rebase-merge", "rebase"},
	{"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"},
	{"sequencer", "cherry-pick"}, // between two commits of a series; cherry-pick also continues a revert
	{"BISECT_START", "bisect"},
}

// Busy names the git command that is stopped halfway, if any.
func (d Dir) Busy() string {
	for _, u := range unfinished {
		if _, err := os.Stat(filepath.Join(d.Git, u.sign)); err == nil {
			return u.command
		}
	}
	return ""
}

// CheckIdle fails while a git command is stopped halfway, because ending it can throw away what was written meanwhile.
func (d Dir) CheckIdle() error {
	command := d.Busy()
	if command == "" {
		return nil
	}
	err := fmt.Errorf("%w: a git %s %w in %s", eventlog.ErrConflict, command, gitcmd.ErrInProgress, d.Work)
	if command == "bisect" {
		return remedy.Run(err, "end it", "git", "-C", d.Work, "bisect", "reset")
	}
	err = remedy.Run(err, "finish it", "git", "-C", d.Work, command, "--continue")
	return remedy.Run(err, "give it up", "git", "-C", d.Work, command, "--abort")
}
