package service

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
)

// TrackedFiles lists the files of the project that may be shown: those that git
// tracks, that are there, and that are reached by no symbolic link. With paths, it keeps to those.
func (s *Service) TrackedFiles(ctx context.Context, paths ...string) ([]string, error) {
	if s.Project == "" {
		return nil, Usage("no project was named; give --project DIR")
	}
	tracked, err := project.Repo{Top: s.Project}.Tracked(ctx)
	folders := map[string]bool{".": true}
	var isFolder func(path string) bool
	isFolder = func(path string) bool {
		if _, known := folders[path]; !known {
			folders[path] = isFolder(filepath.Dir(path)) && s.typeOf(path) == fs.ModeDir
		}
		return folders[path]
	}
	return slices.DeleteFunc(tracked, func(path string) bool {
		return len(paths) > 0 && !slices.Contains(paths, path) || !utf8.ValidString(path) || !filepath.IsLocal(path) ||
			!isFolder(filepath.Dir(path)) || !s.typeOf(path).IsRegular()
	}), err
}

func (s *Service) typeOf(path string) fs.FileMode {
	info, err := os.Lstat(filepath.Join(s.Project, path))
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}

// BlameTracked returns the text of one of the [Service.TrackedFiles], and what the blame operation says of it.
func (s *Service) BlameTracked(ctx context.Context, path string) (text string, ranges []why.Range, err error) {
	found, err := s.TrackedFiles(ctx, path)
	if err != nil {
		return "", nil, err
	}
	if len(found) == 0 {
		return "", nil, fmt.Errorf("file %.200q %w among those that git tracks in the project", path, ledger.ErrNotFound)
	}
	ranges, err = Do(ctx, s, blame{Path: path}) // it refuses a huge file
	if err != nil {
		return "", nil, err
	}
	data, err := os.ReadFile(filepath.Join(s.Project, path))
	if err == nil && len(ranges) > 0 && ranges[len(ranges)-1].End != len(edits.Split(string(data))) {
		err = fmt.Errorf("%w: %s changed while it was read; ask again", ledger.ErrConflict, path)
	}
	return string(data), ranges, err
}
