package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Stage sets entries of the index, and leaves the others as they are.
func (r *Repo) Stage(ctx context.Context, changes Changes) error {
	if len(changes) == 0 {
		return nil
	}
	lock, err := r.lock(ctx, filepath.Join(r.Git, "index"))
	if err != nil {
		return err
	}
	idx, err := r.readIndex()
	if err != nil {
		lock.release()
		return r.stageWithProgram(ctx, changes, err)
	}
	defer lock.release()
	folders := map[string]bool{}
	for name, e := range changes {
		for dir := path.Dir(name); dir != "." && !e.Hash.IsZero(); dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	idx.Entries = slices.DeleteFunc(idx.Entries, func(e *index.Entry) bool {
		_, changed := changes[e.Name]
		return changed || folders[e.Name]
	})
	if i := slices.IndexFunc(idx.Entries, func(e *index.Entry) bool { return e.Stage != 0 }); i >= 0 {
		err := fmt.Errorf("%w: %s has an unresolved git conflict", eventlog.ErrConflict, idx.Entries[i].Name)
		return remedy.Run(err, "mark it resolved once it reads right", "git", "-C", r.Work, "add", "--", idx.Entries[i].Name)
	}
	for name, e := range changes {
		if !e.Hash.IsZero() { // with no size or times, git compares the content once
			idx.Entries = append(idx.Entries, &index.Entry{Name: name, Mode: e.Mode, Hash: e.Hash})
		}
	}
	var data bytes.Buffer
	if err := index.NewEncoder(&data).Encode(idx); err != nil {
		return err
	}
	return lock.commit(data.Bytes())
}

func (r *Repo) readIndex() (*index.Index, error) {
	idx, file := &index.Index{Version: 2}, filepath.Join(r.Git, "index")
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return idx, nil
	}
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err == nil {
		err = index.NewDecoder(bytes.NewReader(data)).Decode(idx)
	}
	for _, e := range idx.Entries {
		// Git compares the content of a file that is as new as the index. Our index will be
		// newer than the file, so we ask for the same comparison by clearing the size.
		if !e.ModifiedAt.Before(info.ModTime().Truncate(time.Second)) {
			e.Size = 0
		}
	}
	return idx, err
}

// stageWithProgram serves the split and sparse indexes that go-git cannot read.
func (r *Repo) stageWithProgram(ctx context.Context, changes Changes, cause error) error {
	if !HaveProgram() {
		return fmt.Errorf("this git index is damaged, or of a kind that needs the git program: %w", cause)
	}
	var input strings.Builder
	for name, e := range changes {
		fmt.Fprintf(&input, "%o %s\t%s\x00", uint32(e.Mode), e.Hash, name)
	}
	cmd := gitcmd.Command(ctx, r.Work, "update-index", "-z", "--index-info")
	cmd.Stdin = strings.NewReader(input.String())
	_, err := output(cmd, nil)
	return err
}
