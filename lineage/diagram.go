package lineage

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

// diagram is a story as boxes and arrows. Boxes have numbers for ids, so recorded text appears only in labels.
type diagram struct {
	boxes  [][]string // the lines of each label; the first box is the root
	arrows []arrow
	number map[fold.ID]int
}

type arrow struct {
	from, to int
	label    string
	implied  bool // by the log, and not by a relation
}

func (r *Report) diagram() *diagram {
	d := &diagram{number: map[fold.ID]int{}}
	d.box(r.brief)
	if r.Run != nil && r.Run.ID != r.Root.ID {
		run := Brief{ID: r.Run.ID, Kind: fold.KindRun, Title: r.Run.Task, Status: fold.Status(cmp.Or(r.Run.Outcome, "open"))}
		d.arrows = append(d.arrows, arrow{0, d.box(run), "recorded in", true})
	}
	for _, section := range r.Why {
		d.branch(d.number[cmp.Or(section.From, r.Root.ID)], section.Subtree)
	}
	return d
}

func (d *diagram) box(b Brief) int {
	if _, ok := d.number[b.ID]; !ok {
		lines := []string{strings.TrimSuffix(words(cmp.Or(b.Kind, "missing"))+": "+string(b.Status), ": "), string(b.ID)}
		if title := cmp.Or(b.Title, strings.Join(b.Details, " ")); title != "" {
			lines = append(lines, title)
		}
		for i, line := range lines {
			lines[i] = plain.Clip(plain.Line(line), 60)
		}
		d.number[b.ID], d.boxes = len(d.boxes), append(d.boxes, lines)
	}
	return d.number[b.ID]
}

func (d *diagram) branch(from int, b Subtree) {
	for _, step := range b.Steps {
		to := d.box(step.Brief)
		a := arrow{from, to, plain.Line(cmp.Or(step.Rel, step.Role)), step.Rel == ""}
		if step.Incoming {
			a.from, a.to = to, from
		}
		d.arrows = append(d.arrows, a)
		d.branch(to, step.Subtree)
	}
	for _, c := range b.Crowds {
		d.arrows = append(d.arrows, arrow{from, len(d.boxes), plain.Line(c.Role), true})
		d.boxes = append(d.boxes, []string{plain.Count(c.Omitted, "more "+c.noun())})
	}
}

// Mermaid draws the story as a flowchart. Dotted arrows come from the log's order and not from relations.
func (r *Report) Mermaid() string {
	quote := func(text string) string {
		var b strings.Builder
		for i, c := range text {
			// Mermaid reads a colon as part of an icon, a link or a style, unless a space follows.
			if unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(" .,/-_…", c) || strings.HasPrefix(text[i:], ": ") {
				b.WriteRune(c)
			} else {
				fmt.Fprintf(&b, "#%d;", c)
			}
		}
		return cmp.Or(b.String(), " ")
	}
	var b strings.Builder
	d := r.diagram()
	b.WriteString("flowchart LR\n")
	for i, lines := range d.boxes {
		fmt.Fprintf(&b, "  n%d[\"%s\"]\n", i, joinQuoted(lines, quote, "<br/>"))
	}
	for _, a := range d.arrows {
		shaft := "-->"
		if a.implied {
			shaft = "-.->"
		}
		fmt.Fprintf(&b, "  n%d %s|\"%s\"| n%d\n", a.from, shaft, quote(a.label), a.to)
	}
	b.WriteString("  style n0 stroke-width:3px\n")
	return b.String()
}

// DOT draws the story for Graphviz. Dashed arrows come from the log's order and not from relations.
func (r *Report) DOT() string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	var b strings.Builder
	d := r.diagram()
	b.WriteString("digraph lineage {\n  rankdir=LR;\n  node [shape=box];\n  n0 [penwidth=3];\n")
	for i, lines := range d.boxes {
		fmt.Fprintf(&b, "  n%d [label=\"%s\"];\n", i, joinQuoted(lines, quote, `\n`))
	}
	for _, a := range d.arrows {
		style := ""
		if a.implied {
			style = ", style=dashed"
		}
		fmt.Fprintf(&b, "  n%d -> n%d [label=\"%s\"%s];\n", a.from, a.to, quote(a.label), style)
	}
	return b.String() + "}\n"
}

func joinQuoted(lines []string, quote func(string) string, separator string) string {
	quoted := make([]string, len(lines))
	for i, line := range lines {
		quoted[i] = quote(line)
	}
	return strings.Join(quoted, separator)
}
