package gitops

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// ID is the name under which the ledger exports it.
type ID = fold.ID

// MergeSpec describes a merge.
type MergeSpec struct {
	Branch string
	// Only takes just these runs, nodes or facts, and what they need.
	Only []string
	// Prefer says whose state stands for a node or file that both branches changed.
	Prefer gitstore.Side
	DryRun bool
}

// Merged is what a merge did, or would do.
type Merged struct {
	Events int      `json:"events"`
	Facts  int      `json:"facts"`
	Runs   []ID     `json:"runs"`
	Files  []string `json:"files"`
	// Conflicts are the nodes, and ConflictFiles the files, that both branches changed.
	Conflicts     []Conflict `json:"conflicts"`
	ConflictFiles []string   `json:"conflict_files"`
	Commit        string     `json:"commit"` // empty for a dry run, or if there was nothing to take
}

// Conflict is a node that both branches changed. In each change Old is ours and New is theirs.
type Conflict struct {
	ID      ID                 `json:"id"`
	Changes []fold.FieldChange `json:"changes"`
}

// Merge takes in what the store found on another branch: it narrows that,
// looks for conflicts, asks the gates, and has the store commit it. It adds to m what it finds.
func Merge(t *write.Tx, by record.Author, in *storeapi.Incoming, spec MergeSpec, m *Merged) error {
	theirs, err := narrow(t, in, spec)
	if err != nil {
		return err
	}
	joined, err := foldLines(t, in, in.Shared, in.Events) // their events in the order that they will have here
	if err != nil {
		return err
	}
	base := joined.Prefix(joined.Events() - bytes.Count(in.Events, []byte{'\n'}))
	m.count(in, base, joined)
	restate := m.findConflicts(t.Graph, theirs, base, joined, spec.Prefer)
	if spec.DryRun || m.Events+m.Facts+len(m.Files)+len(m.ConflictFiles) == 0 {
		return nil
	}
	if len(m.Conflicts)+len(m.ConflictFiles) > 0 && spec.Prefer == "" {
		return m.refusal(spec.Branch)
	}
	if err := admitMerge(t, by, in, joined, spec.Prefer); err != nil {
		return err
	}
	for _, node := range restate {
		lines, err := restatement(node).Encode(by, "")
		if err != nil {
			return err
		}
		in.Events = append(in.Events, lines...)
	}
	if _, err := Commit(t, by, "commit: records before a merge\n", nil); err != nil {
		return err
	}
	m.Commit, err = t.Git.Merge(t.Ctx, in)
	return err
}

// narrow leaves in what is incoming only the lines and files that the merge
// takes. It returns the other branch's graph, without what is left behind.
func narrow(t *write.Tx, in *storeapi.Incoming, spec MergeSpec) (*fold.Graph, error) {
	theirs, err := foldLines(t, in, in.Log)
	if err != nil {
		return nil, err
	}
	pick := newPicker(t.Graph, theirs, in)
	if err := pick.choose(spec.Only); err != nil {
		return nil, err
	}
	in.Events, in.Facts = pick.taken()
	in.Partial = len(spec.Only) > 0
	maps.DeleteFunc(in.Files, func(path string, version storeapi.Version) bool {
		contested := slices.Contains(in.Contested, path)
		if !in.Partial {
			return contested && spec.Prefer != gitstore.Theirs
		}
		attached := layout.Under(layout.Artifacts, path) && bytes.Contains(in.Events, []byte(path))
		pack := layout.Under(layout.Packs, path) && !version.Deleted
		return contested || !attached && !pack
	})
	in.Rules = slices.DeleteFunc(in.Rules, func(f storeapi.File) bool { return in.Files[f.Path].Hash == "" })
	if !in.Partial {
		return theirs, nil
	}
	in.Contested = nil
	return foldLines(t, in, keepLines(in.Log, in.Shared, in.Events))
}

// count notes what comes in. Joined is the fold of the shared events, which give base, and then the incoming ones.
func (m *Merged) count(in *storeapi.Incoming, base, joined *fold.Graph) {
	shared := base.Events()
	m.Events, m.Facts = joined.Events()-shared, bytes.Count(in.Facts, []byte{'\n'})
	m.Files = append(m.Files, slices.Sorted(maps.Keys(in.Files))...)
	m.ConflictFiles = append(m.ConflictFiles, in.Contested...)
	for _, run := range runsAfter(joined, shared) {
		m.Runs = append(m.Runs, run.ID)
		in.Runs = append(in.Runs, string(run.ID))
	}
}

// runsAfter lists the runs that start or finish after the first events of a log, in the order of their starts.
func runsAfter(g *fold.Graph, events int) (runs []fold.Run) {
	for run := range g.Runs() {
		if run.Started.Seq <= events {
			break
		}
		runs = append(runs, run)
	}
	for run := range g.FinishedRuns() {
		if run.Finished.Seq <= events {
			break
		}
		if run.Started.Seq <= events && run.Started.Kind == envelope.RunStarted {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b fold.Run) int { return a.Started.Seq - b.Started.Seq })
	return runs
}

// findConflicts notes each node that both sides have changed since base, and
// differently. It returns the nodes that appending alone may leave wrong, as they are to be.
func (m *Merged) findConflicts(ours, theirs, base, joined *fold.Graph, prefer gitstore.Side) (restate []fold.Node) {
	touched, _ := joined.Touched(base.Events())
	for _, id := range slices.Sorted(slices.Values(touched)) {
		own, have := ours.Node(id)
		old, _ := base.Node(id)
		other, _ := theirs.Node(id)
		appended, _ := joined.Node(id)
		changedHere := have && own.ChangesTo(old) != nil
		changes := own.ChangesTo(other)
		switch {
		case changedHere && changes != nil:
			m.Conflicts = append(m.Conflicts, Conflict{ID: id, Changes: changes})
			if prefer == gitstore.Theirs {
				own = other
			}
			restate = append(restate, own)
		case appended.ChangesTo(other) != nil, // an older change comes after one that an earlier merge took
			changedHere && len(own.Artifacts) > len(old.Artifacts): // both attached the same
			restate = append(restate, other)
		}
	}
	return restate
}

func (m *Merged) refusal(branch string) error {
	names := slices.Clone(m.ConflictFiles)
	for _, c := range m.Conflicts {
		names = append(names, string(c.ID))
	}
	err := fmt.Errorf("%w: both this branch and %s changed %s; nothing was merged", eventlog.ErrConflict, branch, strings.Join(names, ", "))
	err = remedy.Repeat(err, "let this branch win", "prefer", "ours")
	return remedy.Repeat(err, "let the other win", "prefer", "theirs")
}

// admitMerge puts the merge to the gates. One approval covers all of it.
func admitMerge(t *write.Tx, by record.Author, in *storeapi.Incoming, joined *fold.Graph, prefer gitstore.Side) error {
	files := map[string]string{}
	for path, version := range in.Files {
		files[path] = version.Hash
	}
	if len(in.Facts) > 0 {
		files[string(eventlog.Facts)] = record.Digest(in.Facts)
	}
	var h gate.Hold
	if err := t.Judge().Merge(&h, by.Actor, in, joined, files); err != nil {
		return err
	}
	return t.Admit(by, h, nil, func() []byte {
		hashes := rawjson.Object("{}")
		for _, path := range slices.Sorted(maps.Keys(files)) {
			hashes = hashes.Text(path, files[path])
		}
		return rawjson.Object{}.Text("merge", in.Branch).Nullable("prefer", string(prefer)).Text("sha256", record.Digest(in.Events)).Raw("files", hashes)
	})
}

// restatement returns the ops that give a node this state, whatever it had.
func restatement(node fold.Node) *record.Pair {
	ops := []envelope.Op{record.Create(node.ID, node.Kind, node.Props)}
	for _, a := range node.Artifacts {
		ops = append(ops, record.Attach(node.ID, a))
	}
	if node.Stale {
		ops = append(ops, record.Flag(envelope.MarkStale, node.ID, node.Text("stale_reason")))
	}
	if node.Tombstoned {
		ops = append(ops, record.Flag(envelope.TombstoneNode, node.ID, node.Text("tombstone_reason")))
	}
	return &record.Pair{Ops: ops}
}

// keepLines returns the lines of a log that are in one of the parts.
func keepLines(log []byte, parts ...[]byte) (kept []byte) {
	wanted := map[string]bool{}
	for line := range bytes.Lines(slices.Concat(parts...)) {
		wanted[string(line)] = true
	}
	for line := range bytes.Lines(log) {
		line = envelope.TrimBOM(line)
		if wanted[string(line)] {
			kept = append(kept, line...)
		}
	}
	return kept
}

// foldLines folds lines on top of the segments that both branches share.
func foldLines(t *write.Tx, in *storeapi.Incoming, parts ...[]byte) (*fold.Graph, error) {
	return t.Graph.Branch(t.Ctx, lastSegment{in.Segment, slices.Concat(parts...)}, in.Segment)
}

// lastSegment is a log of which only the end is at hand.
type lastSegment struct {
	number int
	lines  []byte
}

func (s lastSegment) Read(_ context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	return from, visit(eventlog.Part{Reader: bytes.NewReader(s.lines), Name: string(stream), Segment: s.number, Size: int64(len(s.lines))})
}
