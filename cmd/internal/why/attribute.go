package why

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/project"
)

// claim is an edit that may have written a line.
type claim struct {
	history *ingest.History // of the edit's conversation
	change  *edits.Change
	hunk    edits.Hunk
	line    *edits.Line // in the hunk
	record  fold.Node   // the call, or the patch if that was recorded by itself
	origin  fold.Origin

	evidence int
	mark     *edits.Mark
	// elsewhere marks an edit of another file, which the line has since left.
	elsewhere bool
}

// declared reports a claim by a patch that was recorded with its own diff, and not by a call in a conversation.
func (c claim) declared() bool { return c.record.Kind == fold.KindPatch }

// repeats reports an edit that may only repeat a line which an earlier one wrote.
func (c claim) repeats() bool {
	return c.mark.Repeated || c.change.Kind == edits.Overwrite || c.declared()
}

// onlyMoved reports a line that the edit moved within its file, or that a command such as mv took from another.
func (c claim) onlyMoved() bool {
	return c.mark.MovedFrom == c.change.Path && c.change.Kind != edits.Overwrite || c.mark.Repeated && c.byShell()
}

func (c claim) byShell() bool { return c.record.Text("metadata", "shell") != "" }

// inquiry is one question about one file.
type inquiry struct {
	Source
	file    project.File
	text    *text
	index   index
	origins map[int]project.Origin // of the lines that are asked about
	// names is the file's path, and those that it had when the lines were committed.
	names  []string
	others map[string]*text // the project's other files that were looked at; nil for one that is gone
}

// claims returns, by line number, the edit that wrote each of the lines that are asked about.
func (q *inquiry) claims() map[int]claim {
	asked, around := map[edits.Print]int{}, map[edits.Print]int{}
	for i, line := range q.text.lines {
		if _, isAsked := q.origins[q.text.numbers[i]]; !isAsked {
			continue
		}
		asked[line.Print] = 1
		for _, near := range q.text.lines[max(0, i-reach):min(len(q.text.lines), i+reach+1)] {
			if near.Weight >= enoughAlone && len(q.text.places[near.Print]) == 1 {
				around[near.Print] = 1
			}
		}
	}
	own, others := q.entries()
	if len(q.origins) == 1 { // most lines are settled by the few conversations that have their very text
		conversations, patches := map[string]bool{}, map[fold.ID]bool{}
		for _, e := range own {
			if e.shares(asked) > 0 {
				conversations[ingest.ConversationOf(e.record)], patches[e.patch] = true, true
			}
		}
		few := slices.Concat(
			where(own, func(e entry) bool { return conversations[ingest.ConversationOf(e.record)] }),
			where(others, func(e entry) bool { return patches[e.patch] && e.shares(asked) > 0 }))
		chosen := q.weigh(few, asked)
		for _, c := range chosen {
			if !c.repeats() && !c.elsewhere {
				return chosen
			}
		}
	}
	return q.weigh(append(own, where(others, func(e entry) bool { return e.shares(asked) > 0 && e.shares(around) > 0 })...), asked)
}

func where(entries []entry, keep func(entry) bool) (kept []entry) {
	for _, e := range entries {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

// entries divides the index into the edits of this file, and those of files that its lines may have come from.
func (q *inquiry) entries() (own, others []entry) {
	isOwn := map[string]bool{}
	for _, e := range q.index.entries {
		if _, judged := isOwn[e.path]; !judged {
			isOwn[e.path] = slices.ContainsFunc(q.names, func(name string) bool { return q.sameFile(e.path, name) || edits.Covers(e.path, name) })
		}
		if isOwn[e.path] {
			own = append(own, e)
		} else if e.path != "" && family(e.path) == family(q.file.Path) {
			others = append(others, e)
		}
	}
	return own, others
}

// weigh reads the records of some entries, and chooses among their claims.
func (q *inquiry) weigh(entries []entry, asked map[edits.Print]int) map[int]claim {
	candidates := map[int][]claim{}
	for _, history := range q.histories(entries) {
		for _, change := range history.Changes {
			q.collect(candidates, history, change, asked)
		}
	}
	chosen := map[int]claim{}
	for number, claims := range candidates {
		if c := q.choose(claims, q.origins[number]); !c.onlyMoved() {
			chosen[number] = c
		}
	}
	return chosen
}

// histories replays the edits of each conversation, and of each patch that was recorded by itself.
// It leaves out the calls that came after every line in question was committed.
func (q *inquiry) histories(entries []entry) (histories []*ingest.History) {
	var latest project.Origin
	for _, origin := range q.origins {
		if latest.Path == "" || latest.Commit != "" && (origin.Commit == "" || origin.Time.After(latest.Time)) {
			latest = origin
		}
	}
	calls := map[string][]fold.ID{}
	var declared []fold.ID
	for _, e := range entries {
		if e.record == e.patch {
			declared = append(declared, e.patch)
		} else if q.before(e.record, latest) {
			conversation := ingest.ConversationOf(e.record)
			calls[conversation] = append(calls[conversation], e.record)
		}
	}
	declared = slices.Compact(declared)
	for _, conversation := range slices.Sorted(maps.Keys(calls)) {
		histories = append(histories, new(ingest.ReadHistory(q.Graph, calls[conversation])))
	}
	for _, id := range declared {
		patch, _ := q.Graph.Node(id)
		diff, _ := q.ownDiff(patch) // one that can no longer be read claims nothing
		history := &ingest.History{Call: map[*edits.Change]fold.Node{}}
		for _, e := range edits.Parse(diff) {
			change := &edits.Change{Edit: e, Patch: string(id)}
			history.Changes, history.Call[change] = append(history.Changes, change), patch
		}
		edits.Replay(history.Changes)
		histories = append(histories, history)
	}
	return histories
}

// sameFile reports whether a recorded path means a file. A conversation on another machine may have
// begun above or below the project's top, so one may end in the other if no file has the recorded path.
func (q *inquiry) sameFile(recorded, name string) bool {
	return recorded == name || (strings.HasSuffix(recorded, "/"+name) || strings.HasSuffix(name, "/"+recorded)) && q.other(recorded) == nil
}

func (q *inquiry) other(path string) *text {
	if _, read := q.others[path]; !read && filepath.IsLocal(path) {
		q.others[path] = nil
		if lines, err := readLines(filepath.Join(q.file.Top, path)); err == nil {
			q.others[path] = newText(lines)
		}
	}
	return q.others[path]
}

// collect adds the claims that one change has on the lines that are asked about.
func (q *inquiry) collect(candidates map[int][]claim, history *ingest.History, change *edits.Change, asked map[edits.Print]int) {
	if len(change.Marks) == 0 {
		return
	}
	c := claim{history: history, change: change, record: history.Call[change]}
	c.origin, _ = q.Graph.Origin(c.record.ID)
	c.elsewhere = !slices.ContainsFunc(q.names, func(name string) bool { return q.sameFile(change.Path, name) })
	if c.elsewhere && family(change.Path) != family(q.file.Path) {
		return
	}
	for _, c.hunk = range change.Hunks {
		items := q.text.after(c.hunk, change.Kind == edits.Fragment, !c.elsewhere)
		for j, it := range items {
			mark := change.Marks[it.source]
			if asked[it.Print] == 0 || mark == nil {
				continue
			}
			for i, f := range q.text.locate(items, j) {
				origin, isAsked := q.origins[q.text.numbers[i]]
				undone := mark.RemovedBy != nil && q.before(history.Call[mark.RemovedBy].ID, origin)
				if isAsked && !undone && q.believes(c, i, f) && (c.declared() || q.before(c.record.ID, origin)) {
					c.line, c.mark, c.evidence = it.source, mark, f.evidence()+weigh(it.Line)
					candidates[q.text.numbers[i]] = append(candidates[q.text.numbers[i]], c)
				}
			}
		}
	}
}

// family is what files that can share code have in common: their extension, with .tsx as .ts.
func family(file string) string { return strings.TrimSuffix(path.Ext(file), "x") }

// believes reports whether a fit is good enough. Lines from another file must have left that, or they are a copy.
func (q *inquiry) believes(c claim, i int, f fit) bool {
	if !c.elsewhere {
		return q.text.convinces(i, f)
	}
	if f.run+int(q.text.lines[i].Weight) < enoughElsewhere || f.heaviest.Weight < enoughAlone {
		return false
	}
	source := q.other(c.change.Path)
	return source == nil || source.places[f.heaviest.Print] == nil
}

// clockSlack allows for git's whole seconds.
const clockSlack = 2 * time.Second

// before reports whether a record was made before the commit that brought a line.
func (q *inquiry) before(record fold.ID, origin project.Origin) bool {
	made, _ := q.Graph.Origin(record)
	return origin.Commit == "" || made.Time().Before(origin.Time.Add(clockSlack))
}

func (q *inquiry) patchOf(c claim) fold.Node {
	patch, _ := q.Graph.Node(fold.ID(c.change.Patch))
	return patch
}
