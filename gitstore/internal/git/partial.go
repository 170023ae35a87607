package git

import (
	"context"
	"strings"

	"github.com/foldlog/foldlog/internal/gitcmd"
)

// Complete fetches the files that a partial clone lacks of the given commits. In any other clone it does nothing.
func (r *Repo) Complete(ctx context.Context, remote string, commits ...Hash) error {
	if !r.IsPartial() || !HaveProgram() {
		return nil
	}
	var names strings.Builder
	for _, commit := range commits {
		if !commit.IsZero() {
			names.WriteString(commit.String() + "\n")
		}
	}
	for range 2 { // a missing tree hides its missing files until it has come
		list := gitcmd.Command(ctx, r.Work, "rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk", "--stdin")
		list.Stdin = strings.NewReader(names.String())
		objects, err := output(list, nil)
		if err != nil {
			return err
		}
		var missing strings.Builder
		for line := range strings.Lines(objects) {
			if name, ok := strings.CutPrefix(line, "?"); ok {
				missing.WriteString(name)
			}
		}
		if missing.Len() == 0 {
			break
		}
		// This is the fetch that git itself makes for an object that it misses.
		fetch := r.fetchCommand(ctx, "--no-write-fetch-head", "--filter=blob:none", "--stdin", "--", remote)
		fetch.Args = append([]string{"git", "-c", "fetch.negotiationAlgorithm=noop"}, fetch.Args[1:]...)
		fetch.Stdin = strings.NewReader(missing.String())
		if _, err := output(fetch, nil); err != nil {
			return err
		}
	}
	r.store.Reindex()
	return nil
}
