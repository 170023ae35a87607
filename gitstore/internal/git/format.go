package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/internal/remedy"
)

// checkFormat refuses a repository that we could damage by writing to it. Like git, it goes by the repository's own config file alone.
func (d Dir) checkFormat(own configList) error {
	version, _ := strconv.Atoi(own.get("core.repositoryformatversion"))
	if version > 1 {
		return fmt.Errorf("version %d of git's repository format is not supported", version)
	}
	for _, s := range own {
		name, isExtension := strings.CutPrefix(s.key, "extensions.")
		if !isExtension {
			continue
		}
		switch value := strings.ToLower(own.get(s.key)); name {
		case "noop", "noop-v1", "partialclone", "preciousobjects", "relativeworktrees", "worktreeconfig":
		case "objectformat":
			if value != "sha1" {
				return fmt.Errorf("git repositories with %s object names are not supported, only SHA-1 ones", value)
			}
		case "refstorage":
			if value != "files" {
				err := fmt.Errorf("git repositories with %s refs are not supported", value)
				if linked, _ := os.ReadDir(filepath.Join(d.Common, "worktrees")); len(linked) > 0 {
					err = remedy.Run(err, "remove each linked work tree first, since git converts no repository that has one", "git", "-C", d.Work, "worktree", "remove", "FOLDER")
				}
				return remedy.Run(err, "convert this one", "git", "-C", d.Work, "refs", "migrate", "--ref-format=files")
			}
		default:
			if version == 1 { // in version 0, git ignores what it does not know
				err := fmt.Errorf("the git repository uses the extension %q, which is not supported", name)
				return remedy.Run(err, "copy what is committed to a plain repository", "foldlog", "restore", d.Work, "FOLDER")
			}
		}
	}
	return nil
}
