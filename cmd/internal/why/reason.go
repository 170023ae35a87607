package why

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// Reason is the story of a line. Every text is quoted from the record, and is empty where that has none.
type Reason struct {
	Basis string `json:"basis"`
	// Prompt is the request that caused the edit. For a patch outside a conversation it is the task, or the patch's title.
	Prompt string `json:"prompt"`
	// Offer is the agent's answer that the user then agreed to, with the words in Agreed.
	Offer  string `json:"offer,omitempty"`
	Agreed string `json:"agreed,omitempty"`
	// Steered is what the user said on refusing a call, between the request and the edit.
	Steered string `json:"steered,omitempty"`
	// Said is the agent's words before the edit, and Summary its account of the whole patch.
	Said    string `json:"said"`
	Summary string `json:"summary,omitempty"`
	Hunk    string `json:"hunk"`
	// Command is the shell command that made the edit, if one did.
	Command string `json:"command,omitempty"`
	// MovedFrom is the file that the edit took the line from, if no recorded work wrote it there.
	MovedFrom string `json:"moved_from,omitempty"`
	// From is the file that the edit was made to, if the line has since left that.
	From string `json:"from,omitempty"`
	// Addresses is the title of a failure that the patch answers.
	Addresses string    `json:"addresses,omitempty"`
	Tried     []Attempt `json:"tried,omitempty"`
	Check     *Check    `json:"check,omitempty"`
	// Verdict is the patch's status with its reason, once it has been judged.
	Verdict string `json:"verdict,omitempty"`

	Title    string  `json:"title"` // the patch's
	TimeMS   int64   `json:"ts_ms"`
	Run      fold.ID `json:"run"`
	Agent    string  `json:"agent"`
	Session  string  `json:"session,omitempty"` // the coding agent's own id of the conversation
	Subagent bool    `json:"subagent,omitempty"`

	hunk  []edits.Line
	focus int // the line in the hunk
}

// Attempt is something that stood in the same place earlier in the conversation, or was refused there.
type Attempt struct {
	Call    fold.ID `json:"call"`
	Line    string  `json:"line"`
	Outcome string  `json:"outcome"` // replaced, undone or refused
	Words   string  `json:"words,omitempty"`
}

func target(g *fold.Graph, from fold.ID, rel string) (last fold.Node) {
	for edge := range g.Out(from) {
		if edge.Rel == rel {
			last, _ = g.Node(edge.To)
		}
	}
	return last
}

// newReason returns what a patch says, with the time, the conversation and the request of a record: the patch itself, or one of its calls.
func newReason(g *fold.Graph, patch, record fold.Node, basis string) Reason {
	origin, _ := g.Origin(record.ID)
	run, _ := g.Run(origin.RunID)
	r := Reason{
		Basis: basis, Title: patch.Title(), Summary: patch.Summary(), TimeMS: origin.TimeMS, Run: origin.RunID,
		Agent: cmp.Or(patch.Text("metadata", "source"), origin.Actor.ID),
	}
	r.Session, _ = rawjson.Text(run.Metadata, "session")
	task, known := g.Node(fold.ID(record.Text("metadata", "task")))
	if !known {
		task = target(g, patch.ID, fold.Advances)
	}
	r.quote(g, task)
	r.Prompt = cmp.Or(r.Prompt, run.Task, patch.Title())
	if status := lineage.StatusOf(patch); status != fold.Proposed && status != "" {
		r.Verdict = strings.TrimSuffix(strings.ToLower(string(status))+": "+standing.Reason(g, patch), ": ")
	}
	if record.ID == patch.ID {
		r.Addresses, r.Check = target(g, patch.ID, fold.Addresses).Title(), checkAfter(g, patch.ID, 0, "")
	}
	return r
}

// quote fills in the request behind a task. A prompt that may not make sense alone comes with the answer that it replied to.
func (r *Reason) quote(g *fold.Graph, task fold.Node) {
	if task.Text("metadata", "source") == "" { // a task or goal that was recorded by itself
		r.Prompt = strings.TrimSpace(task.Title() + "\n" + task.Summary())
		return
	}
	words, request := ingest.Words(task), ingest.Request(g, task.ID)
	r.Prompt = ingest.Words(request)
	if request.ID != task.ID {
		r.Agreed = words
	}
	const longestReply = 60
	if r.Agreed == "" && len(words) >= longestReply {
		return
	}
	earlier := ingest.Earlier(g, task.ID)
	if len(earlier) == 0 {
		return
	}
	before, _ := g.Node(earlier[0])
	answer := before.Text("status_reason")
	if before.Status() == fold.Done && (r.Agreed != "" || strings.Contains(answer, "?") || ingest.IsTerse(words)) {
		r.Offer = answer
	}
}

// reason tells the story of an edit.
func (q *inquiry) reason(c claim) Reason {
	g := q.Graph
	r := newReason(g, q.patchOf(c), c.record, ByContent)
	r.hunk, r.focus = q.excerpt(c)
	for _, line := range r.hunk {
		r.Hunk += line.String() + "\n"
	}
	if c.elsewhere {
		r.From = c.change.Path
	}
	if c.declared() {
		return r
	}
	r.MovedFrom, r.Said, r.Subagent = c.mark.MovedFrom, c.record.Text("metadata", "said"), c.record.Text("metadata", "subagent") != ""
	if c.byShell() {
		r.Command = c.record.Text("input_summary")
	}
	r.Steered, r.Addresses = steered(g, fold.ID(c.record.Text("metadata", "task")), r.TimeMS), failureBefore(g, c)
	r.Tried, r.Check = q.tried(c, r.hunk), checkAfter(g, fold.ID(c.change.Patch), r.TimeMS, q.file.Path)
	return r
}

// excerpt returns the part of the hunk around the line. Lines kept only as fingerprints get their text back where it is known.
func (q *inquiry) excerpt(c claim) (lines []edits.Line, focus int) {
	const around = 20
	for &c.hunk.Lines[focus] != c.line {
		focus++
	}
	start := max(0, focus-around)
	lines = slices.Clone(c.hunk.Lines[start:min(len(c.hunk.Lines), focus+around+1)])
	for i, line := range lines {
		if line.Hidden() {
			lines[i].Text = q.textOf(c.history, line.Print)
		}
	}
	return lines, focus - start
}

// textOf finds the text of a fingerprint in the file, or in another edit of the conversation.
func (q *inquiry) textOf(history *ingest.History, print edits.Print) string {
	if places := q.text.places[print]; places != nil {
		return steps.Redact(q.text.lines[places[0]].Text)
	}
	for _, change := range history.Changes {
		for line := range change.Lines() {
			if line.Print == print && !line.Hidden() {
				return line.Text
			}
		}
	}
	return ""
}

// failureBefore returns the last failure before an edit that its patch addresses, and whose output names its file.
func failureBefore(g *fold.Graph, c claim) (title string) {
	for edge := range g.Out(fold.ID(c.change.Patch)) {
		if origin, _ := g.Origin(edge.To); edge.Rel != fold.Addresses || origin.TimeMS > c.origin.TimeMS {
			continue
		}
		if failure, _ := g.Node(edge.To); strings.Contains(failure.Summary(), path.Base(c.change.Path)) {
			title = failure.Title()
		}
	}
	return title
}

// steered returns the user's words at the last refusal of a turn before a time.
func steered(g *fold.Graph, task fold.ID, before int64) (words string) {
	for edge := range g.In(task) {
		if origin, _ := g.Origin(edge.From); edge.Rel != fold.References || origin.TimeMS > before {
			continue
		}
		for refused := range g.In(edge.From) {
			said, _ := ingest.Refusal(g, refused.From)
			words = cmp.Or(said, words)
		}
	}
	return words
}

// tried returns the latest attempts at the same place, oldest first.
func (q *inquiry) tried(c claim, lines []edits.Line) (attempts []Attempt) {
	const most = 3
	here := map[edits.Print]bool{}
	for _, line := range lines {
		here[line.Print] = here[line.Print] || line.Op != edits.Added && line.Weight >= enoughNeighbours/2 && len(q.text.places[line.Print]) <= 1
	}
	for _, change := range c.history.Changes {
		if change == c.change {
			break
		}
		if change.Path != c.change.Path {
			continue
		}
		attempt := Attempt{Call: c.history.Call[change].ID}
		words, refused := ingest.Refusal(q.Graph, attempt.Call)
		if line, by := q.lostLine(change, here, refused); line != nil {
			attempt.Line, attempt.Outcome = strings.TrimSpace(line.Text), "replaced"
			if refused {
				attempt.Outcome, attempt.Words = "refused", words
			} else if by.Patch == "" {
				attempt.Outcome = "undone"
			}
			attempts = append(slices.DeleteFunc(attempts, func(a Attempt) bool { return a.Line == attempt.Line }), attempt)
		}
	}
	return attempts[max(0, len(attempts)-most):]
}

// lostLine returns the heaviest line that a change put next to the given ones, and that the file no longer has.
func (q *inquiry) lostLine(change *edits.Change, here map[edits.Print]bool, refused bool) (lost *edits.Line, by *edits.Change) {
	for _, hunk := range change.Hunks {
		for i := range hunk.Lines {
			line, mark := &hunk.Lines[i], change.Marks[&hunk.Lines[i]]
			gone := refused && line.Op == edits.Added || mark != nil && mark.RemovedBy != nil
			if !gone || line.Trivial() || line.Hidden() || q.text.places[line.Print] != nil || lost != nil && lost.Weight >= line.Weight {
				continue
			}
			if slices.ContainsFunc(hunk.Lines[max(0, i-2):min(len(hunk.Lines), i+3)], func(near edits.Line) bool { return here[near.Print] }) {
				lost = line
				if !refused {
					by = mark.RemovedBy
				}
			}
		}
	}
	return lost, by
}
