package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// An outline is the content of a story in reading order. The text and Markdown forms both print it.

type entryKind int

const (
	heading entryKind = iota
	item
	prose // belongs to the item before it
)

type entry struct {
	kind  entryKind
	depth int
	text  string
}

type outline struct {
	entries []entry
	all     bool
	said    []string // the long texts so far
}

const (
	timeLayout = "2006-01-02 15:04 UTC"
	longText   = 80  // a text this long is not said twice
	proseLimit = 480 // and is cut here, unless all is asked for
	titleLimit = 160
	historyEnd = 8 // how many changes are shown
)

func (o *outline) add(kind entryKind, depth int, format string, args ...any) {
	o.entries = append(o.entries, entry{kind, depth, fmt.Sprintf(format, args...)})
}

func (o *outline) clip(text string, limit int) string {
	text = plain.Line(text)
	if o.all {
		return text
	}
	return plain.Clip(text, limit)
}

// once returns a text, or a short reference to it if it is long and was printed before.
func (o *outline) once(text string) string {
	const pointer = "(as above)"
	text = plain.Line(text)
	for _, earlier := range o.said {
		text = strings.Replace(text, earlier, pointer, 1)
	}
	if len(text) < longText {
		return text
	}
	quoted := slices.ContainsFunc(o.said, func(earlier string) bool { return strings.Contains(earlier, text) })
	if len(o.said) < 64 {
		o.said = append(o.said, text)
	}
	if quoted {
		return pointer
	}
	return o.clip(text, proseLimit)
}

func (r *Report) outline() []entry {
	o := &outline{all: r.all}
	o.introduce(r)
	for _, section := range r.Why {
		if section.From == "" {
			o.add(heading, 0, "%s", section.Title)
		} else {
			o.add(heading, 0, "%s from %s", section.Title, plain.Line(string(section.From)))
		}
		o.branch(section.Subtree, 1)
	}
	o.expectations(r)
	if r.Usage != nil {
		o.add(heading, 0, "Usage")
		o.add(item, 1, "%s", r.Usage)
	}
	o.history(r)
	if len(r.Root.Artifacts) > 0 {
		o.add(heading, 0, "Artifacts")
	}
	for _, a := range r.Root.Artifacts {
		o.add(item, 1, "%s: %s", plain.Line(a.Kind), o.clip(a.URI, proseLimit))
		if a.Summary != "" {
			o.add(prose, 1, "%s", o.clip(a.Summary, proseLimit))
		}
	}
	return o.entries
}

func (o *outline) introduce(r *Report) {
	for _, detail := range r.brief.Details {
		o.add(prose, 0, "%s", o.once(detail))
	}
	if reason := r.Root.Text("status_reason"); reason != "" {
		o.add(prose, 0, "%s: %s", plain.Line(string(r.brief.Status)), o.once(reason))
	}
	o.add(heading, 0, "Origin")
	verb := "recorded"
	if r.isRun() {
		verb = "started"
	}
	if r.Origin.EventID == "" { // a fact has no event, and names no writer
		o.add(item, 1, "learned on %s", r.Origin.Time().Format(timeLayout))
	} else {
		o.add(item, 1, "%s by %s on %s", verb, plain.Line(r.Origin.Actor.String()), r.Origin.Time().Format(timeLayout))
	}
	switch {
	case r.Run == nil:
		o.add(item, 1, "outside any run")
		return
	case !r.isRun():
		o.add(item, 1, "in run %s: %s", plain.Line(string(r.Run.ID)), o.clip(r.Run.Task, titleLimit))
	}
	if r.Run.Finished == nil {
		o.add(item, 1, "the run is still open")
	} else {
		o.add(item, 1, "the run ended on %s: %s", r.Run.Finished.Time().Format(timeLayout), o.clip(r.Run.Outcome, titleLimit))
	}
}

// label names a node on one line: kind, id, status and facts, then its title.
func (o *outline) label(b Brief) string {
	if b.Kind == "" {
		return plain.Line(string(b.ID)) + " (no such node)"
	}
	label := plain.Line(words(b.Kind) + " " + string(b.ID))
	if strings.HasPrefix(string(b.ID), b.Kind+":") { // as in file:main.go
		label = plain.Line(string(b.ID))
	}
	facts := slices.Clone(b.Facts)
	if b.Status != "" {
		facts = slices.Insert(facts, 0, string(b.Status))
	}
	if len(facts) > 0 {
		label += " [" + o.clip(strings.Join(facts, ", "), titleLimit) + "]"
	}
	if b.Title != "" {
		label += ": " + o.clip(b.Title, titleLimit)
	}
	return label
}

func words(kind string) string { return strings.ReplaceAll(kind, "_", " ") }

func (o *outline) branch(b Subtree, depth int) {
	announced := map[int]bool{}
	for _, step := range b.Steps {
		at, role := depth, plain.Line(step.Role)+" "
		if step.Rel == "" && step.Role == roleMade { // the heading has said so
			role = ""
		}
		if i := b.crowdOf(step); i >= 0 {
			if !announced[i] {
				announced[i] = true
				o.add(item, depth, "%s%s", role, b.Crowds[i].describe())
			}
			at, role = depth+1, ""
		}
		note := ""
		switch {
		case step.Repeated:
			note = " (see its other entry)"
		case step.Cut:
			note = " (more beyond the depth limit)"
		case step.Continued:
			note = " (continued below)"
		}
		o.add(item, at, "%s%s%s", role, o.label(step.Brief), note)
		for _, detail := range step.Details {
			o.add(prose, at, "%s", o.once(detail))
		}
		o.branch(step.Subtree, at+1)
	}
}

func (c Crowd) noun() string { return plain.Line(words(cmp.Or(c.Kind, "missing node"))) }

func (c Crowd) describe() string {
	text := plain.Count(c.Total, c.noun())
	if len(c.Statuses) > 0 {
		text += " (" + tally(c.Statuses) + ")"
	}
	return fmt.Sprintf("%s; the newest %d, with %d left out:", text, c.Total-c.Omitted, c.Omitted)
}

// tally lists counts, the largest first.
func tally(counts map[fold.Status]int) string {
	statuses := slices.SortedFunc(maps.Keys(counts), func(a, b fold.Status) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	parts := make([]string, len(statuses))
	for i, status := range statuses {
		parts[i] = fmt.Sprintf("%d %s", counts[status], plain.Line(string(status)))
	}
	return strings.Join(parts, ", ")
}

func (o *outline) history(r *Report) {
	changes := slices.DeleteFunc(slices.Clone(r.History), func(c fold.Change) bool { return c.Op == "AttachArtifact" })
	if len(changes) < 2 || r.Root.Kind == fold.KindRun && len(changes) == 2 {
		return // the origin has said it all
	}
	o.add(heading, 0, "History")
	hidden := len(changes) - historyEnd
	if hidden > 0 && !o.all {
		o.add(item, 1, "%s left out", plain.Count(hidden, "earlier change"))
		changes = changes[hidden:]
	}
	for _, c := range changes {
		text := fmt.Sprintf("%s  %s by %s", c.Time().Format(timeLayout), plain.Line(changeVerb(c)), plain.Line(c.Actor.String()))
		if c.RunID != "" && c.RunID != r.Origin.RunID {
			text += " in run " + plain.Line(string(c.RunID))
		}
		for _, key := range [...]string{"status_reason", "stale_reason", "tombstone_reason"} {
			if reason, _ := rawjson.Text(c.Data, key); reason != "" {
				text += ": " + o.once(reason)
			}
		}
		o.add(item, 1, "%s", text)
	}
}

func changeVerb(c fold.Change) string {
	status, _ := rawjson.Text(c.Data, "status")
	switch {
	case c.Op == "MarkStale":
		return "marked stale"
	case c.Op == "TombstoneNode":
		return "withdrawn"
	case status != "" && rawjson.Member(c.Data, "reverted") != nil:
		return string(Reverted)
	case status != "":
		return status
	case rawjson.Member(c.Data, "reverted") != nil:
		return "linked to the patch that undoes it"
	case c.Kind == "model.finished" || c.Kind == "tool.finished":
		return "finished"
	case c.Kind == "state.saved":
		return "saved as revision " + string(rawjson.Member(c.Data, "revision"))
	case c.Op == "CreateNode":
		return "created"
	}
	var keys []string
	for key := range rawjson.Members(c.Data) {
		keys = append(keys, string(key))
	}
	return "updated (" + plain.Clip(strings.Join(keys, ", "), longText) + ")"
}
