package edits

import (
	"cmp"
	"slices"
	"strings"
)

// Change is an edit in its place in a conversation.
type Change struct {
	Edit
	Patch string // the edits of one patch can move a line between them
	Turn  string // empty if it is not known
	// Marks has an entry for each line that the edit wrote. [Replay] fills it in.
	Marks map[*Line]*Mark
}

// Mark is what became of a line that an edit wrote.
type Mark struct {
	// RemovedBy is the later change that took the line out, or nil while it stands.
	RemovedBy *Change
	// Repeated says that the same patch removed a line with this content, so this one may not be new.
	Repeated bool
	// MovedFrom is the file that such a line was removed from along with a neighbour. Then it is not new.
	MovedFrom string

	line   *Line
	change *Change
	around [2]Print // its neighbours when it was written
}

// distinctive is the weight from which one neighbour is enough to know a line by.
const distinctive = 20

// place is the lines with one content in one file.
type place struct {
	path  string
	print Print
}

// removal is a line that a patch took out. The mark is nil if no known edit wrote it.
type removal struct {
	print  Print
	mark   *Mark
	change *Change
	around [2]Print
}

// Replay follows the lines of one conversation's changes, oldest first, and fills in their marks.
func Replay(changes []*Change) {
	written, removals := map[place][]*Mark{}, map[string][]removal{}
	for i, c := range changes {
		c.Marks = map[*Line]*Mark{}
		if c.Kind == Discard {
			discard(changes[:i], c)
		}
		for _, hunk := range c.Hunks {
			unchanged := hunk.rearranged()
			for j := range hunk.Lines {
				line := &hunk.Lines[j]
				at := place{c.Path, line.Print}
				switch {
				case line.Op == Kept || line.Blank() || unchanged[j]:
				case line.Op == Removed:
					mark := find(written[at], line, hunk.neighbours(j), false)
					if mark != nil {
						mark.RemovedBy = c
					}
					if c.Kind != Restore {
						removals[c.Patch] = append(removals[c.Patch], removal{line.Print, mark, c, hunk.neighbours(j)})
					}
				case c.Kind == Restore:
					if mark := find(written[at], line, hunk.neighbours(j), true); mark != nil {
						mark.RemovedBy = nil
					}
				default:
					if mark := find(written[at], line, hunk.neighbours(j), true); c.putsBack(mark) {
						mark.RemovedBy = nil
						continue
					}
					c.Marks[line] = &Mark{line: line, change: c, around: hunk.neighbours(j)}
					written[at] = append(written[at], c.Marks[line])
				}
			}
		}
	}
	markMoves(changes, removals)
}

// putsBack reports whether a line from an earlier turn was only set aside in this one, as when an agent splits its work into commits.
func (c *Change) putsBack(removed *Mark) bool {
	return removed != nil && c.Turn != "" && removed.change.Turn != c.Turn && removed.RemovedBy.Turn == c.Turn && removed.RemovedBy.Patch != c.Patch
}

// markMoves finds the lines that a patch both removed and added. They stay with the edit that first wrote them.
func markMoves(changes []*Change, removals map[string][]removal) {
	standing := map[place][]*Mark{} // by patch, not by path
	for _, c := range changes {
		for line, mark := range c.Marks {
			if mark.RemovedBy == nil {
				at := place{c.Patch, line.Print}
				standing[at] = append(standing[at], mark)
			}
		}
	}
	for patch, removed := range removals {
		for _, r := range removed {
			for _, again := range standing[place{patch, r.print}] {
				again.Repeated = true
				together := r.around[0] != 0 && r.around[0] == again.around[0] || r.around[1] != 0 && r.around[1] == again.around[1]
				if again.line.Weight >= distinctive && (together || r.change == again.change) {
					again.MovedFrom = r.change.Path
				}
				if r.mark != nil && !again.line.Trivial() {
					r.mark.RemovedBy = nil
				}
			}
		}
	}
}

// discard removes what the latest patch wrote in the discarded files. Earlier patches may have been committed unseen.
func discard(earlier []*Change, by *Change) {
	patch := ""
	for _, c := range slices.Backward(earlier) {
		if c.Kind == Discard || !Covers(by.Path, c.Path) {
			continue
		}
		patch = cmp.Or(patch, c.Patch)
		for _, mark := range c.Marks {
			if c.Patch == patch && mark.RemovedBy == nil {
				mark.RemovedBy = by
			}
		}
	}
}

// Covers reports whether a path is a file, or a folder that holds it. The project's top is a dot.
func Covers(path, file string) bool {
	return path == "." || path == file || strings.HasPrefix(file, path+"/")
}

// find returns the latest of the marks, standing or removed, that is this very line and not another with its content.
func find(marks []*Mark, line *Line, around [2]Print, removed bool) *Mark {
	for _, mark := range slices.Backward(marks) {
		agree, differ := 0, 0
		for side, print := range around {
			switch {
			case print == 0 || mark.around[side] == 0:
			case print == mark.around[side]:
				agree++
			default:
				differ++
			}
		}
		if (mark.RemovedBy != nil) == removed && (differ == 0 || agree > 0 && line.Weight >= distinctive) {
			return mark
		}
	}
	return nil
}

// neighbours returns the nearest lines above and below that are not blank, in the version of the file that has line i.
func (h Hunk) neighbours(i int) (around [2]Print) {
	for side, step := range [2]int{-1, 1} {
		for j := i + step; j >= 0 && j < len(h.Lines) && around[side] == 0; j += step {
			if h.Lines[j].Op == Kept || h.Lines[j].Op == h.Lines[i].Op {
				around[side] = h.Lines[j].Print
			}
		}
	}
	return around
}

// rearranged reports the lines that the hunk removes and adds again, as when it indents, reorders or rewraps them.
func (h Hunk) rearranged() []bool {
	same, removed := make([]bool, len(h.Lines)), map[Print][]int{}
	for i, line := range h.Lines {
		if line.Op == Removed && !line.Trivial() {
			removed[line.Print] = append(removed[line.Print], i)
		}
	}
	if len(removed) == 0 {
		return same
	}
	start, before, after := 0, "", ""
	for i, line := range h.Lines {
		if twins := removed[line.Print]; line.Op == Added && len(twins) > 0 {
			same[i], same[twins[0]], removed[line.Print] = true, true, twins[1:]
		}
		switch line.Op {
		case Kept:
			start, before, after = i+1, "", ""
		case Removed:
			before += line.folded()
		case Added:
			after += line.folded()
		}
		if line.Op == Added && before == after {
			for ; start <= i; start++ {
				same[start] = true
			}
			before, after = "", ""
		}
		if len(before)+len(after) > 1<<14 { // far more than a formatter rewraps at once
			start, before, after = i+1, "\n", ""
		}
	}
	return same
}

func (l Line) folded() string {
	if l.Hidden() {
		return l.String()[1:]
	}
	return Fold(l.Text)
}
