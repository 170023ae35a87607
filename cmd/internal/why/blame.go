package why

import (
	"context"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
)

// Range is a run of lines that one patch wrote for one reason. Its texts are empty where no recorded work did.
type Range struct {
	Start  int     `json:"start"`
	End    int     `json:"end"`
	Patch  fold.ID `json:"patch"`
	Run    fold.ID `json:"run"`
	Prompt string  `json:"prompt"`
	Basis  string  `json:"basis"`
}

// File divides a whole file into ranges, by the patch that wrote them.
func File(ctx context.Context, s Source, path string) ([]Range, error) {
	file, err := project.Locate(ctx, path)
	if err != nil {
		return nil, err
	}
	q, err := inquire(ctx, s, file, 0)
	if err != nil {
		return nil, err
	}
	claims, bare := q.attribute(), q.index.withoutContent(s.Graph)
	type source struct {
		record fold.ID
		commit project.Origin // of a line that no edit claims
	}
	stories, ranges := map[source]Range{}, []Range{}
	for number := 1; number <= len(q.text.all); number++ {
		c, claimed := claims[number]
		from := source{record: c.record.ID}
		if !claimed {
			from.commit = q.origins[number]
		}
		if _, known := stories[from]; !known {
			patch, record, basis := c.record, c.record, ByContent
			if claimed {
				patch = q.patchOf(c)
			} else {
				patch, basis, err = q.byCommit(ctx, bare, from.commit)
				record = patch
			}
			if err != nil {
				return nil, err
			}
			reason := newReason(s.Graph, patch, record, basis)
			stories[from] = Range{Patch: patch.ID, Run: reason.Run, Prompt: reason.Prompt, Basis: basis}
		}
		ranges = extend(ranges, stories[from], number)
	}
	return ranges, s.Graph.Err()
}

// extend adds a line to the last range if it has the same story, and otherwise starts a new one.
func extend(ranges []Range, r Range, number int) []Range {
	if last := len(ranges) - 1; last >= 0 {
		r.Start, r.End = ranges[last].Start, ranges[last].End
		if r == ranges[last] {
			ranges[last].End = number
			return ranges
		}
	}
	r.Start, r.End = number, number
	return append(ranges, r)
}

// Table returns ranges for a person to read, one to a line.
func Table(ranges []Range) string {
	var b strings.Builder
	for _, r := range ranges {
		lines := fmt.Sprint(r.Start)
		if r.End > r.Start {
			lines += fmt.Sprint("-", r.End)
		}
		story := "-"
		if r.Patch != "" {
			story = plain.Line(string(r.Patch)) + "  " + plain.Clip(plain.Line(r.Prompt), 70)
		}
		if r.Patch != "" && r.Basis != ByContent {
			story += " (" + r.Basis + ")"
		}
		fmt.Fprintf(&b, "%-10s %s\n", lines, story)
	}
	return b.String()
}
