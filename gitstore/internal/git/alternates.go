package git

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/memfs"

	"github.com/foldlog/foldlog/internal/remedy"
)

// A clone made with --shared or --reference borrows objects from the folders that this file lists.
const alternatesFile = "objects/info/alternates"

// lenders returns every object folder that a repository borrows from, directly or
// through another, by its absolute path. Those that do not exist are in gone.
func lenders(common string) (found, gone []string) {
	own, _ := filepath.EvalSymlinks(filepath.Join(common, "objects"))
	all := []string{own}
	for i := 0; i < len(all); i++ {
		text, _ := os.ReadFile(filepath.Join(all[i], "info", "alternates"))
		for line := range strings.Lines(string(text)) {
			line = strings.TrimRight(line, "\r\n")
			if line == "" || line[0] == '#' {
				continue
			}
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
			if !filepath.IsAbs(line) {
				line = filepath.Join(all[i], line)
			}
			folder, err := filepath.EvalSymlinks(line)
			if err != nil {
				gone = append(gone, filepath.Clean(line))
			} else if !slices.Contains(all, folder) {
				all = append(all, folder)
			}
		}
	}
	return all[1:], gone
}

// openAlternates lists the lenders as go-git needs them: it follows no relative path, and no lender's own list.
func openAlternates(common string) (billy.File, error) {
	found, _ := lenders(common)
	if len(found) == 0 {
		return nil, os.ErrNotExist
	}
	file, err := memfs.New().Create(alternatesFile)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(file, strings.Join(found, "\n")); err != nil {
		return nil, err
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}

// explainLender adds to the error for a missing object that a lender is gone, if one is.
func (d Dir) explainLender(err error) error {
	_, gone := lenders(d.Common)
	if len(gone) == 0 {
		return err
	}
	err = fmt.Errorf("%w; %s says to borrow objects from %s, which is gone", err, filepath.Join(d.Common, alternatesFile), gone[0])
	return remedy.Run(err, "start from what was synced, if that folder cannot be put back", "foldlog", "restore", "URL", "FOLDER")
}
