package why

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
)

// text is a file as it is now, without its blank lines.
type text struct {
	all     []edits.Line // with the blank ones
	lines   []edits.Line
	numbers []int // of each in the file, from 1
	places  map[edits.Print][]int
	// folded is all its lines folded and joined, and starts is where each begins in that. One more entry marks the end.
	folded string
	starts []int
}

func newText(lines []edits.Line) *text {
	t := &text{all: lines, places: map[edits.Print][]int{}}
	var folded strings.Builder
	for i, line := range lines {
		if !line.Blank() {
			t.places[line.Print] = append(t.places[line.Print], len(t.lines))
			t.lines, t.numbers, t.starts = append(t.lines, line), append(t.numbers, i+1), append(t.starts, folded.Len())
			folded.WriteString(edits.Fold(line.Text))
		}
	}
	t.folded, t.starts = folded.String(), append(t.starts, folded.Len())
	return t
}

// item is a line of a hunk as it stands after the edit.
type item struct {
	edits.Line
	source *edits.Line // the line of the hunk that it comes from
}

// after returns the lines that a hunk leaves, laid out as the file now has them if relay is set.
func (t *text) after(hunk edits.Hunk, fragment, relay bool) (items []item) {
	for i, line := range hunk.Lines {
		if line.Op != edits.Removed && !line.Blank() {
			items = append(items, item{line, &hunk.Lines[i]})
		}
	}
	if !relay {
		return items
	}
	var relaid []item
	for j := 0; j < len(items); {
		lines, used := t.relay(items[j:], fragment && j == 0, fragment)
		if used == 0 {
			lines, used = items[j:j+1], 1
		}
		relaid, j = append(relaid, lines...), j+used
	}
	return relaid
}

// relay looks for the first of some lines where the file has the same text but breaks it otherwise,
// as after a formatter. It returns the file's lines, and how many of those given they stand for.
// A fragment may begin, and its last line may end, in the middle of one of the file's lines.
func (t *text) relay(items []item, looseStart, looseEnd bool) (lines []item, used int) {
	if t.places[items[0].Print] != nil || items[0].Text == "" {
		return nil, 0
	}
	if before, after, redacted := strings.Cut(items[0].Text, "[REDACTED "); redacted {
		return t.redacted(items[0], edits.Fold(before), edits.Fold(after[strings.LastIndexByte(after, ']')+1:]))
	}
	first := edits.Fold(items[0].Text)
	for from := 0; ; {
		found := strings.Index(t.folded[from:], first)
		if found < 0 {
			return nil, 0
		}
		start := from + found
		from = start + 1
		_, startsLine := slices.BinarySearch(t.starts, start)
		if !startsLine && !looseStart {
			continue
		}
		ends := t.extend(start, items, looseEnd)
		if ends == nil {
			continue
		}
		// Part of a line is believed only if its text is in the file just once.
		end := ends[len(ends)-1]
		if _, endsLine := slices.BinarySearch(t.starts, end); startsLine && endsLine || end-start >= 6 && strings.Count(t.folded, t.folded[start:end]) == 1 {
			return t.cover(start, ends, items), len(ends)
		}
	}
}

// extend follows items through the folded file until one ends a line there, and returns where each ends.
func (t *text) extend(at int, items []item, looseEnd bool) (ends []int) {
	for j, it := range items {
		part := edits.Fold(it.Text)
		if part == "" || !strings.HasPrefix(t.folded[at:], part) {
			return nil
		}
		at += len(part)
		ends = append(ends, at)
		if _, endsLine := slices.BinarySearch(t.starts, at); endsLine || looseEnd && j == len(items)-1 {
			return ends
		}
	}
	return nil
}

// cover returns the file's lines that hold some items. A line comes from an added item if it holds any of one.
func (t *text) cover(start int, ends []int, items []item) (lines []item) {
	i, _ := slices.BinarySearch(t.starts, start+1)
	for i--; t.starts[i] < ends[len(ends)-1]; i++ {
		line, from := item{Line: t.lines[i]}, start
		for j, end := range ends {
			if from < t.starts[i+1] && end > t.starts[i] && (line.source == nil || line.source.Op != edits.Added) {
				line.source = items[j].source
			}
			from = end
		}
		lines = append(lines, line)
	}
	return lines
}

// redacted finds the one line that has what stood before and after a secret.
func (t *text) redacted(it item, before, after string) (lines []item, used int) {
	for i, line := range t.lines {
		folded := t.folded[t.starts[i]:t.starts[i+1]]
		if len(before+after) >= 4 && strings.HasPrefix(folded, before) && strings.HasSuffix(folded, after) {
			lines = append(lines, item{line, it.source})
		}
	}
	if len(lines) != 1 {
		return nil, 0
	}
	return lines, 1
}

const (
	// reach is how many neighbours on each side are evidence for a line.
	reach = 4
	// farReach is how many decide between two places that both fit.
	farReach = 40
)

// fit says how well the lines around an item match those around a line of the file. Each measure is a sum of weights.
type fit struct {
	run    int  // the neighbours that follow on without a break
	nearby int  // those that are close by, after a break
	far    int  // the rest of the run, out of reach
	whole  bool // the run takes in all of the hunk
	// heaviest is the heaviest line of the run that the file has only once.
	heaviest edits.Line
}

func (f fit) evidence() int { return f.run + f.nearby/2 }

func weigh(line edits.Line) int { return min(int(line.Weight), 30) + 2 }

// fit compares the surroundings of item j with those of line i.
func (t *text) fit(items []item, j, i int) fit {
	f, matched := fit{}, 1
	if len(t.places[t.lines[i].Print]) == 1 {
		f.heaviest = t.lines[i]
	}
	for _, step := range [2]int{-1, 1} {
		unbroken := true
		for d := 1; d <= farReach && (unbroken || d <= reach); d++ {
			jd, id := j+d*step, i+d*step
			if jd < 0 || jd >= len(items) {
				break
			}
			line := items[jd].Line
			unbroken = unbroken && id >= 0 && id < len(t.lines) && t.lines[id].Print == line.Print
			switch {
			case unbroken && d > reach:
				f.far += weigh(line)
			case unbroken:
				f.run += weigh(line)
				if line.Weight > f.heaviest.Weight && len(t.places[line.Print]) == 1 {
					f.heaviest = line
				}
			case d <= reach && !line.Trivial() && t.hasBeside(line.Print, i, step):
				f.nearby += weigh(line)
			}
			if unbroken {
				matched++
			}
		}
	}
	f.whole = matched == len(items)
	return f
}

// hasBeside reports whether a line is among the next few on one side of line i.
func (t *text) hasBeside(print edits.Print, i, step int) bool {
	for d := 1; d <= 3*reach; d++ {
		if at := i + d*step; at >= 0 && at < len(t.lines) && t.lines[at].Print == print {
			return true
		}
	}
	return false
}

// locate returns the places where item j fits best. One line that was written stands in one place, unless several fit alike.
func (t *text) locate(items []item, j int) (best map[int]fit) {
	most := -1
	for _, i := range t.places[items[j].Print] {
		f := t.fit(items, j, i)
		score := f.evidence() + f.far
		if score > most {
			most, best = score, map[int]fit{}
		}
		if score == most {
			best[i] = f
		}
	}
	return best
}

// How much weight it takes to believe that a line of the file is the one that an edit wrote.
const (
	enoughAlone      = 20 // of the line, if the file has it only once
	enoughNeighbours = 14
	enoughElsewhere  = 45 // of the line and its run, if the edit was to another file
)

// convinces reports whether a fit is good enough for an edit of this very file.
func (t *text) convinces(i int, f fit) bool {
	line := t.lines[i]
	only := len(t.places[line.Print]) == 1
	switch {
	case only && (f.whole || line.Weight >= enoughAlone):
		return true
	case line.Trivial():
		return f.run >= enoughNeighbours
	case only:
		return f.evidence() >= enoughNeighbours/2
	}
	return f.evidence() >= enoughNeighbours || f.whole && f.run+int(line.Weight) >= enoughAlone
}
