package gitstore

import (
	"fmt"
	"path"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Side picks a winner where two histories disagree.
type Side string

// The sides. The zero Side picks neither, and makes a disagreement an error.
const (
	Ours   Side = "ours"
	Theirs Side = "theirs"
)

// Validate reports a Side that is none of the three.
func (s Side) Validate() error {
	if s != "" && s != Ours && s != Theirs {
		return fmt.Errorf("%w side %q: use ours or theirs", eventlog.ErrInvalid, string(s))
	}
	return nil
}

// contested lists the ordinary files that both sides changed, and differently.
func contested(ours, theirs git.Changes) (paths []string) {
	for _, name := range ours.Paths() {
		other, both := theirs[name]
		if both && other != ours[name] && !isAppendOnly(name) && !isDerived(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// checkFolders refuses a name that one side made a file and the other a folder.
func checkFolders(ours, theirs git.Changes, whose string) error {
	for _, sides := range [...][2]git.Changes{{ours, theirs}, {theirs, ours}} {
		for name, entry := range sides[0] {
			for dir := path.Dir(name); dir != "." && !entry.Hash.IsZero(); dir = path.Dir(dir) {
				if !sides[1][dir].Hash.IsZero() {
					err := fmt.Errorf("%w: %s is a file on one side and a folder on the other, here and on %s; nothing was changed", eventlog.ErrConflict, dir, whose)
					return remedy.Run(err, "rename it here, which you then commit", "git", "mv", "--", dir, "NEW_NAME")
				}
			}
		}
	}
	return nil
}

// isDerived reports a file that can be made again from the streams.
func isDerived(name string) bool { return isSnapshot(name) || isDigest(name) }

func isDigest(name string) bool { return name == "memory/active_memory.md" }
