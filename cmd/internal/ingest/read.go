package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// This file reads back what the rest of the package records.

// Calls returns the tool calls that made a patch or undid part of it, in the order of recording.
func Calls(g *fold.Graph, patch ledger.ID) (calls []ledger.ID) {
	for edge := range g.In(patch) {
		if kind, _ := g.Kind(edge.From); edge.Rel == fold.References && kind == fold.KindToolCall {
			calls = append(calls, edge.From)
		}
	}
	return calls
}

// ConversationOf returns what the ids of one conversation's records have in common.
func ConversationOf(id ledger.ID) string {
	_, rest, _ := strings.Cut(string(id), "_")
	key, _, _ := strings.Cut(rest, "_")
	return key
}

// Words returns what the user said in a task, as far as it is recorded.
func Words(task fold.Node) string { return cmp.Or(task.Summary(), task.Title()) }

// Earlier returns the prompts of the conversation that came before a task, the latest first.
func Earlier(g *fold.Graph, task ledger.ID) (earlier []ledger.ID) {
	times := map[ledger.ID]fold.Origin{}
	compare := func(a, b ledger.ID) int {
		return cmp.Or(cmp.Compare(times[a].TimeMS, times[b].TimeMS), times[a].Seq-times[b].Seq)
	}
	times[task], _ = g.Origin(task)
	prefix := fold.KindTask + "_" + ConversationOf(task)
	for n := 1; ; n++ {
		run := numbered(ledger.ID("run_"+ConversationOf(task)), n)
		if _, exists := g.Run(run); !exists {
			break
		}
		for id := range g.Made(run) {
			if strings.HasPrefix(string(id), prefix) {
				times[id], _ = g.Origin(id)
				earlier = append(earlier, id)
			}
		}
	}
	earlier = slices.DeleteFunc(earlier, func(id ledger.ID) bool { return compare(id, task) >= 0 })
	slices.SortFunc(earlier, func(a, b ledger.ID) int { return compare(b, a) })
	return earlier
}

// Request returns the task that says what the user wanted. That is the task itself,
// unless it is a bare "yes" or "continue": then it is the last one before it that says more.
func Request(g *fold.Graph, id ledger.ID) fold.Node {
	task, _ := g.Node(id)
	if !isBare(Words(task)) {
		return task
	}
	for _, id := range Earlier(g, id) {
		if earlier, _ := g.Node(id); !isBare(Words(earlier)) {
			return earlier
		}
	}
	return task
}

// assent lists the words of a prompt that only agrees, picks an option or urges on.
const assent = "y yes yeah yea yep yup ya yah sure ok okay k kk alright right correct exactly agreed agree approved approve confirm confirmed lgtm " +
	"good great perfect fine cool nice sounds looks makes sense thanks thank you please pls plz go ahead on for with proceed continue resume carry keep going " +
	"do does did it its that this these those them both all everything let lets s us we i ll can could should would like to the a b c an and then now so too also " +
	"just try again retry next first second third last one two three option options approach step plan fix fixes apply implement make change changes start " +
	"finish of your recommendation recommendations suggestion suggestions follow through is idea done from where left off way " +
	"ja bitte weiter mach oui ouais vas continuer si sí dale vale adelante continúa sim pode да давай продолжай tak 是 是的 好 好的 可以 行 继续 繼續 请继续 はい お願いします 続けて 네 계속"

func isBare(prompt string) bool {
	words := strings.FieldsFunc(strings.ToLower(prompt), func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) <= 10 && !slices.ContainsFunc(words, func(word string) bool { return !among(word, assent) })
}

// Intent words a request in one line. A plan that is handed over whole is known by its heading.
func Intent(request fold.Node) string {
	first, rest, _ := strings.Cut(Words(request), "\n")
	heading, isHeading := strings.CutPrefix(strings.TrimSpace(rest), "# ")
	if isHeading && strings.HasSuffix(strings.TrimSpace(first), ":") {
		heading, _, _ = strings.Cut(heading, "\n")
		return title(heading)
	}
	return request.Title()
}

// History is the edits of some calls, with what became of their lines.
type History struct {
	Changes []*edits.Change
	Call    map[*edits.Change]fold.Node
}

// ReadHistory replays the calls of one conversation in the order that they happened. A refused call changes nothing.
func ReadHistory(g *fold.Graph, calls []ledger.ID) History {
	origins := map[ledger.ID]fold.Origin{}
	for _, id := range calls {
		origins[id], _ = g.Origin(id)
	}
	h := History{Call: map[*edits.Change]fold.Node{}}
	var made []*edits.Change
	for _, id := range slices.SortedFunc(maps.Keys(origins), func(a, b ledger.ID) int {
		return cmp.Or(cmp.Compare(origins[a].TimeMS, origins[b].TimeMS), origins[a].Seq-origins[b].Seq)
	}) {
		call, _ := g.Node(id)
		for _, e := range edits.Parse(call.Text("metadata", "diff")) {
			change := &edits.Change{Edit: e, Patch: call.Text("metadata", "patch")}
			h.Changes, h.Call[change] = append(h.Changes, change), call
			if change.Patch != "" || e.Kind == edits.Restore || e.Kind == edits.Discard {
				made = append(made, change)
			}
		}
	}
	edits.Replay(made)
	return h
}

// Refusal returns the user's words on refusing a call, which may be none, and whether they refused it.
func Refusal(g *fold.Graph, call ledger.ID) (words string, refused bool) {
	for edge := range g.Out(call) {
		if edge.Rel == fold.RejectedBy {
			decision, _ := g.Node(edge.To)
			return strings.TrimPrefix(decision.Text("reason"), noReason), true
		}
	}
	return "", false
}
