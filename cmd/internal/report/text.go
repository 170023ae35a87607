package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/memory"
)

// section is a heading and its entries, as both forms print them.
type section struct {
	title   string
	entries []entry
	shown   int // how many of them fit on one screen
}

// entry is one line, and perhaps a second that says why.
type entry struct{ text, why string }

const width = 118

// String prints the report for a terminal. Unless all is set, it keeps to one screen.
func (r *Report) String(all bool) string {
	var b strings.Builder
	line := func(indent, text string) {
		text = plain.Line(text)
		if !all {
			text = plain.Clip(text, width-len(indent))
		}
		b.WriteString(indent + text + "\n")
	}
	for _, text := range r.summary() {
		b.WriteString(plain.Line(text) + "\n")
	}
	for _, s := range r.sections(all) {
		b.WriteString("\n" + s.title + "\n")
		for _, e := range s.entries {
			line("  ", e.text)
			if e.why != "" {
				line("    | ", e.why)
			}
		}
	}
	return b.String()
}

// Markdown prints the report with the same entries. Recorded text is never markup.
func (r *Report) Markdown(all bool) string {
	var b strings.Builder
	md := func(text string) string {
		if !all {
			text = plain.Clip(text, 300)
		}
		return plain.Markdown(plain.Line(text))
	}
	summary := r.summary()
	b.WriteString("# " + md(summary[0]) + "\n")
	for _, text := range summary[1:] {
		b.WriteString("\n" + md(text) + "\n")
	}
	for _, s := range r.sections(all) {
		b.WriteString("\n## " + md(s.title) + "\n\n")
		for _, e := range s.entries {
			b.WriteString("- " + md(e.text) + "\n")
			if e.why != "" {
				b.WriteString("  > " + md(e.why) + "\n")
			}
		}
	}
	return b.String()
}

func (r *Report) summary() []string {
	title, s := "Report from "+screen.Time(r.SinceMS)+" to "+screen.Time(r.UntilMS)+" UTC", r.Stats
	if r.LastMS == 0 && s.Runs == 0 {
		return []string{title, "No work has been recorded."}
	}
	quiet := "The last event is from " + screen.Time(r.LastMS) + " UTC."
	if s.Runs+len(s.Patches)+len(s.Evals)+s.Usage.Calls+r.Failures == 0 {
		return []string{title, "No work was recorded in this period. " + quiet}
	}
	counts := fmt.Sprintf("%s; %s%s; %s", plain.Count(s.Runs, "run"), plain.Count(sum(s.Patches), "patch"), screen.Aside(screen.Counts(s.Patches)), plain.Count(r.Failures, "failure"))
	if len(s.Scores) > 0 && len(r.Regressions) == 0 {
		counts += "; no score fell, rejected work aside"
	}
	lines := []string{title, counts, "Usage: " + s.Usage.String()}
	const dayMS = 24 * 60 * 60 * 1000
	if r.UntilMS-r.LastMS > dayMS {
		lines = append(lines, quiet)
	}
	return lines
}

func sum(counts map[fold.Status]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (r *Report) sections(all bool) (sections []section) {
	for _, s := range [...]section{
		{"Waiting for you", each(r.Waiting, waitingEntry), 5},
		{"Reverted", each(r.Reverted, patchEntry), 3},
		{"Scores that got worse", each(r.Regressions, regressionEntry), 3},
		{"Failures that recur", each(r.Recurring, recurringEntry), 4},
		{"Rejected, by reason", each(r.Rejections, r.rejectionEntry), 3},
		{"Promoted", withoutRepeatedReasons(each(r.Promoted, patchEntry)), 4},
		{"Neither promoted nor rejected", each(r.Undecided, patchEntry), 4},
		{"Learned", each(r.Learned, factEntry), 3},
	} {
		if !all && len(s.entries) > s.shown {
			s.title += fmt.Sprintf(" (%d of %d)", s.shown, len(s.entries))
			s.entries = s.entries[:s.shown]
		}
		if len(s.entries) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

func each[T any](list []T, describe func(T) entry) []entry {
	entries := make([]entry, len(list))
	for i, item := range list {
		entries[i] = describe(item)
	}
	return entries
}

func waitingEntry(item Item) entry {
	return entry{text: fmt.Sprintf("%s %s: %s", item.ID, item.Reason, item.Title)}
}

func patchEntry(item Item) entry {
	name := string(item.ID)
	if item.Undoes != "" {
		name += ", which undoes " + string(item.Undoes)
	}
	return entry{name + ": " + item.Title, item.Reason}
}

// withoutRepeatedReasons gives a reason once, with the first of the entries in a row that share it.
func withoutRepeatedReasons(entries []entry) []entry {
	for start, end := 0, 0; start < len(entries); start = end {
		for end < len(entries) && entries[end].why == entries[start].why {
			end++
		}
		for i := start + 1; i < end; i++ {
			entries[i].why = ""
		}
		if end-start > 1 && entries[start].why != "" {
			entries[start].why = fmt.Sprintf("this and the next %d: %s", end-start-1, entries[start].why)
		}
	}
	return entries
}

func regressionEntry(r Regression) entry {
	text := fmt.Sprintf("%s: %v to %v", plain.Clip(r.Name, 44), *r.Before, r.Score.Score)
	if r.Latest != r.Score.Score {
		text += fmt.Sprintf(" (later %v)", r.Latest)
	}
	if r.Run == "" {
		return entry{text + " on " + screen.Day(r.TimeMS), screen.Join(", of ", r.Eval, r.Patch)}
	}
	return entry{text + " in " + string(r.Run), screen.Day(r.TimeMS) + ": " + screen.Join(", of ", r.Eval, r.Patch)}
}

func recurringEntry(c Cluster) entry {
	return entry{text: fmt.Sprintf("%d times, %d open, last %s: %s", c.Count, c.Open, c.IDs[0], c.Label)}
}

func (r *Report) rejectionEntry(c Cluster) entry {
	last := r.Rejected[slices.IndexFunc(r.Rejected, func(item Item) bool { return item.ID == c.IDs[0] })]
	if c.Count == 1 {
		return entry{patchEntry(last).text, cmp.Or(last.Reason, noReason)}
	}
	return entry{fmt.Sprintf("%d patches: %s", c.Count, cmp.Or(c.Label, noReason)), "last " + patchEntry(last).text}
}

const noReason = "no reason was recorded"

func factEntry(f memory.Fact) entry { return entry{f.ID + ": " + f.Headline(), f.Doubt()} }
