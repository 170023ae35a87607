package viewer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// projectFile is a file in a list, and how many patches say that they modify it.
type projectFile struct {
	Path    string `json:"path"`
	Patches int    `json:"patches"`
}

type fileList struct {
	Items []projectFile `json:"items"`
	Total int           `json:"total"`
}

// files lists the project's files whose path holds every word, those with the most recorded work first.
func (v *view) files(ctx context.Context, words string, limit int) (fileList, error) {
	paths, err := v.service.TrackedFiles(ctx)
	files, wanted := []projectFile{}, strings.Fields(strings.ToLower(words))
	for _, path := range paths {
		if slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(strings.ToLower(path), word) }) {
			continue
		}
		file := projectFile{Path: path}
		for r := range v.g.In(fold.ID("file:" + path)) {
			if r.Rel == fold.Modifies {
				file.Patches++
			}
		}
		files = append(files, file)
	}
	slices.SortStableFunc(files, func(a, b projectFile) int { return b.Patches - a.Patches })
	return fileList{files[:min(limit, len(files))], len(files)}, err
}

// stretch is some lines of a file, with the work that wrote them.
type stretch struct {
	why.Range
	Text string `json:"text"`
	Work *row   `json:"work"` // the patch, if one is recorded
}

func (v *view) blame(ctx context.Context, path string) ([]stretch, error) {
	text, ranges, err := v.service.In(service.Scope{At: v.opts.At}).BlameTracked(ctx, path)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%w: %s is a binary file", ledger.ErrInvalid, path)
	}
	lines, stretches := slices.Collect(strings.Lines(text)), []stretch{}
	for _, r := range ranges {
		r.Prompt = plain.Clip(r.Prompt, proseLimit)
		s := stretch{Range: r, Text: strings.Join(lines[r.Start-1:r.End], "")}
		if _, exists := v.g.Kind(r.Patch); exists {
			s.Work = new(v.rowOf(r.Patch))
		}
		stretches = append(stretches, s)
	}
	return stretches, nil
}
