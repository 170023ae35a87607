package wire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
)

// Replacement returns the edit that puts one piece of text for another, or nil if they are the same.
func Replacement(path, before, after string) []edits.Edit {
	hunks := edits.Replace(before, after)
	if hunks == nil {
		return nil
	}
	return []edits.Edit{{Path: path, Kind: edits.Fragment, Hunks: hunks}}
}

// ReadDiff takes the edit of a call's file from a unified diff, if there is one, and says how many lines changed.
func ReadDiff(s *steps.Step, diff string) string {
	_, hunks, found := strings.Cut(diff, "\n@@")
	if !found {
		return ""
	}
	return Applied(s, edits.ParseHunks("@@"+hunks))
}

// Applied notes the hunks that a call applied to its file, and says how many lines changed.
func Applied(s *steps.Step, hunks []edits.Hunk) string {
	if hunks == nil {
		return ""
	}
	e := edits.Edit{Path: s.Files[0], Hunks: hunks}
	s.Edits = []edits.Edit{e}
	return plain.Count(e.Count(edits.Added), "line") + " added, " + strconv.Itoa(e.Count(edits.Removed)) + " removed"
}

// ReadPatch reads the format of apply_patch: for each file a heading, and hunks without line numbers.
func ReadPatch(s *steps.Step, text string) {
	for section := range strings.SplitSeq("\n"+strings.ReplaceAll(text, "\n*** End of File", ""), "\n*** ") {
		heading, body, _ := strings.Cut(section, "\n")
		verb, file, _ := strings.Cut(heading, ": ")
		if !slices.Contains([]string{"Add File", "Update File", "Delete File", "Move to"}, verb) {
			continue
		}
		e := edits.Edit{Path: strings.Clone(strings.TrimSpace(file)), Hunks: edits.ParseHunks(strings.Clone(body))}
		s.Files = append(s.Files, e.Path)
		if verb == "Delete File" {
			e.Kind = edits.Discard
		}
		if e.Hunks != nil || e.Kind == edits.Discard {
			s.Edits = append(s.Edits, e)
		}
	}
	s.Input = steps.Window(strings.Join(s.Files, ", "))
}
