package why

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

const (
	maxLines = 25
	width    = 100
	indent   = 9 // of the text beside a label
)

// String returns the answer for a person to read, in at most 25 lines.
func (a Answer) String() string {
	r := a.Reason
	head := []string{a.Blame.describe(), r.describe()}
	var story []string
	add := func(label, text string, lines int) { story = append(story, labelled(label, text, lines)...) }
	addEnd := func(label, text string, lines int) { story = append(story, labelledEnd(label, text, lines)...) }
	addEnd("offered", r.Offer, 2)
	add("agreed", r.Agreed, 1)
	add("steered", r.Steered, 2)
	add("failure", r.Addresses, 1)
	addEnd("said", r.Said, 3)
	add("ran", r.Command, 1)
	for _, attempt := range r.Tried[max(0, len(r.Tried)-2):] {
		add("tried", strings.TrimSuffix(fmt.Sprintf("%s (%s: %s", plain.Clip(attempt.Line, 60), attempt.Outcome, attempt.Words), ": ")+")", 1)
	}
	if r.Check != nil {
		outcome := strings.ToLower(string(r.Check.Status))
		if r.Check.Status == fold.Started {
			outcome = "result unknown"
		}
		add("checked", outcome+": "+r.Check.Command, 1)
	}
	add("verdict", r.Verdict, 1)
	if r.Said == "" {
		add("summary", r.Summary, 3)
	}
	// The request gets the lines that the rest leaves. It stands first, unless it was itself the reply to the offer.
	asked, place := labelled("asked", r.Prompt, max(2, min(6, 12-len(story)))), 0
	if r.Agreed == "" {
		place = len(labelledEnd("offered", r.Offer, 2))
	}
	story = slices.Insert(story, place, asked...)
	foot := "patch " + plain.Line(string(a.Blame.Patch))
	if r.Run != "" {
		foot += ", in run " + plain.Line(string(r.Run))
	}
	if !strings.Contains(plain.Line(r.Prompt), strings.TrimSuffix(r.Title, "…")) {
		foot += ": " + plain.Line(r.Title)
	}
	story = append(story, plain.Clip(foot, width+40))
	hunk := r.showHunk(min(9, maxLines-len(head)-len(story)-2))
	return strings.Join(slices.Concat(head, []string{""}, hunk, story), "\n") + "\n"
}

func (p Place) describe() string {
	verb := " comes from "
	if p.Line == 0 {
		verb = " last changed in "
	}
	if p.Commit == "" {
		return plain.Line(p.name()) + verb + "an uncommitted edit."
	}
	return fmt.Sprintf("%s%scommit %.10s (%s).", plain.Line(p.name()), verb, p.Commit, plain.Clip(plain.Line(p.Subject), 70))
}

func (r Reason) describe() string {
	who := plain.Clip(plain.Line(r.Agent), 40)
	if r.Subagent {
		who = "a subagent of " + who
	}
	text := fmt.Sprintf("%s by %s", time.UnixMilli(r.TimeMS).UTC().Format("2006-01-02 15:04 UTC"), who)
	if r.Session != "" {
		text += ", in conversation " + plain.Clip(plain.Line(r.Session), 40)
	}
	switch {
	case r.Basis == ByCommit:
		return "Matched by commit only: this patch names it, and has no diff. Recorded " + text + "."
	case r.Basis == Inferred:
		return "Inferred: this patch was under way then, and has no diff. Recorded " + text + "."
	case r.MovedFrom != "":
		return "Moved here from " + plain.Line(r.MovedFrom) + " " + text + "."
	case r.From != "":
		return "Written in " + plain.Line(r.From) + " " + text + "."
	}
	return "Written " + text + "."
}

// labelled wraps a text beside its label, and cuts it after so many lines.
func labelled(label, text string, limit int) (lines []string) {
	rest := []rune(plain.Line(text))
	for len(rest) > 0 && len(lines) < limit {
		n := min(len(rest), width-indent)
		line := string(rest[:n])
		if len(lines) == limit-1 {
			line = plain.Clip(string(rest), width-indent)
		} else if space := strings.LastIndexByte(line, ' '); n < len(rest) && space > len(line)/2 {
			line = line[:space+1]
		}
		rest = rest[min(len(rest), utf8.RuneCountInString(line)):]
		lines = append(lines, fmt.Sprintf("%-*s%s", indent, label, strings.TrimSpace(line)))
		label = ""
	}
	return lines
}

// labelledEnd is labelled for a text whose end matters most. An agent says last what it is about to do.
func labelledEnd(label, text string, limit int) []string {
	words := strings.Fields(text)
	for start := max(0, len(words)-limit*width/2); start < len(words); start++ {
		end := strings.Join(words[start:], " ")
		if start > 0 {
			end = "… " + end
		}
		if len(labelled(label, end, limit+1)) > limit {
			continue
		}
		if sentence := strings.Index(end, ". "); start > 0 && sentence >= 0 && sentence < len(end)/3 {
			end = "…" + end[sentence+1:]
		}
		return labelled(label, end, limit)
	}
	return labelled(label, text, limit)
}

// showHunk returns so many lines of the hunk and a blank one. It marks the line that was asked about, and includes what that replaced.
func (r Reason) showHunk(room int) (rows []string) {
	if r.hunk == nil {
		return nil
	}
	start := max(0, min(r.focus-room/2, len(r.hunk)-room))
	shown := r.hunk[start:min(len(r.hunk), start+room)]
	margin := width
	for _, line := range shown {
		if text := strings.ReplaceAll(line.Text, "\t", "    "); strings.TrimSpace(text) != "" {
			margin = min(margin, len(text)-len(strings.TrimLeft(text, " ")))
		}
	}
	for i, line := range shown {
		text, mark := strings.ReplaceAll(line.Text, "\t", "    "), ' '
		text = text[min(margin, len(text)):]
		if line.Hidden() {
			text = "(a line whose text was not kept)"
		}
		if start+i == r.focus {
			mark = '>'
		}
		rows = append(rows, strings.TrimRight(fmt.Sprintf("%c %c %s", mark, line.Op, plain.Clip(plain.Escape(text), width+16)), " "))
	}
	return append(rows, "")
}
