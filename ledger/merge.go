package ledger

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
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/remedy"
)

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

// Merge appends what another branch has committed and we lack, as an ordinary
// commit. If both changed a node it fails with [ErrConflict], unless a side is
// preferred. Identity is never merged. Merging again changes nothing.
func (l *Ledger) Merge(ctx context.Context, spec MergeSpec) (m Merged, err error) {
	m = Merged{Runs: []ID{}, Files: []string{}, Conflicts: []Conflict{}, ConflictFiles: []string{}}
	if err := spec.Prefer.Validate(); err != nil {
		return m, err
	}
	defer l.tidy(ctx)
	err = l.inRepo(ctx, func(t *tx, w repoWriter) error {
		in, err := w.Incoming(ctx, spec.Branch)
		if err != nil {
			return err
		}
		restate, err := t.planMerge(in, spec, &m)
		if err != nil || spec.DryRun || m.Events+m.Facts+len(m.Files)+len(m.ConflictFiles) == 0 {
			return err
		} else if len(m.Conflicts)+len(m.ConflictFiles) > 0 && spec.Prefer == "" {
			return m.refusal(spec.Branch)
		} else if err := t.admitMerge(in, spec.Prefer); err != nil {
			return err
		}
		if in.Events, err = t.settle(in.Events, restate); err != nil {
			return err
		} else if _, err := t.commit("commit: records before a merge\n", nil); err != nil {
			return err
		}
		m.Commit, err = in.Merge(t.ctx, spec.Prefer == gitstore.Theirs)
		return err
	})
	return m, err
}

func (m Merged) refusal(branch string) error {
	names := slices.Clone(m.ConflictFiles)
	for _, c := range m.Conflicts {
		names = append(names, string(c.ID))
	}
	err := fmt.Errorf("%w: both this branch and %s changed %s; nothing was merged", ErrConflict, branch, strings.Join(names, ", "))
	err = remedy.Repeat(err, "let this branch win", "prefer", "ours")
	return remedy.Repeat(err, "let the other win", "prefer", "theirs")
}

// planMerge narrows what is incoming, and returns the nodes, as they are to be, that appending alone may leave otherwise.
// A node is in conflict if each side has taken it somewhere else from the events that they share.
func (t *tx) planMerge(in *plumbing.Incoming, spec MergeSpec, m *Merged) (restate []fold.Node, err error) {
	if in.IdentityDiffers {
		err := fmt.Errorf("the identity on %s differs and is not merged", spec.Branch)
		t.ledger.warn(remedy.Explain(remedy.Run(err, "take it once you have copied its files", "foldlog", "identity", "update")))
	}
	if in.Uncommitted {
		t.ledger.warn(spec.Branch + " has uncommitted records in its worktree, and only what is committed is merged")
	}
	theirs, err := foldLines(t.ctx, in.Log)
	if err != nil {
		return nil, err
	}
	shared := bytes.Count(in.Shared, []byte{'\n'})
	pick := newPicker(t.graph, theirs, in)
	if err := pick.choose(spec.Only); err != nil {
		return nil, err
	}
	in.Events, in.Facts, in.Partial = pick.events(), pick.facts(), len(spec.Only) > 0
	if in.Partial {
		if theirs, err = foldLines(t.ctx, keepLines(in.Log, in.Shared, in.Events)); err != nil {
			return nil, err
		}
	}
	joined, err := foldLines(t.ctx, in.Shared, in.Events) // their events in the order that they will have here
	if err != nil {
		return nil, err
	}
	m.Events, m.Facts, m.Files = joined.Events()-shared, bytes.Count(in.Facts, []byte{'\n'}), append(m.Files, slices.Sorted(maps.Keys(in.Files(spec.Prefer == gitstore.Theirs)))...)
	if !in.Partial {
		m.ConflictFiles = append(m.ConflictFiles, in.Contested...)
	}
	for run := range joined.Runs() {
		if run.Started.Seq > shared || run.Finished != nil && run.Finished.Seq > shared {
			m.Runs, in.Runs = slices.Insert(m.Runs, 0, run.ID), append(in.Runs, string(run.ID))
		}
	}
	base := joined.Prefix(shared)
	touched, _ := joined.Touched(shared)
	for _, id := range slices.Sorted(slices.Values(touched)) {
		own, have := t.graph.Node(id)
		old, _ := base.Node(id)
		other, _ := theirs.Node(id)
		appended, _ := joined.Node(id)
		changes, changedHere := own.ChangesTo(other), have && own.ChangesTo(old) != nil
		switch {
		case changedHere && changes != nil:
			if m.Conflicts = append(m.Conflicts, Conflict{ID: id, Changes: changes}); spec.Prefer == gitstore.Theirs {
				own = other
			}
			restate = append(restate, own)
		case appended.ChangesTo(other) != nil, // an older change comes after one that an earlier merge took
			changedHere && len(own.Artifacts) > len(old.Artifacts): // both attached the same
			restate = append(restate, other)
		}
	}
	return restate, nil
}

// keepLines returns the lines of a log that are in one of the parts.
func keepLines(log []byte, parts ...[]byte) (kept []byte) {
	wanted := map[string]bool{}
	for line := range bytes.Lines(slices.Concat(parts...)) {
		wanted[string(line)] = true
	}
	for line := range bytes.Lines(log) {
		if line = envelope.TrimBOM(line); wanted[string(line)] {
			kept = append(kept, line...)
		}
	}
	return kept
}

func foldLines(ctx context.Context, parts ...[]byte) (*fold.Graph, error) {
	store := eventlog.NewMemory()
	if err := appendTo(ctx, store, eventlog.Events, slices.Concat(parts...)); err != nil {
		return nil, err
	}
	return fold.Log(ctx, store)
}

// settle follows the incoming events with ops that give each node its state.
func (t *tx) settle(incoming []byte, nodes []fold.Node) ([]byte, error) {
	for _, node := range nodes {
		ops := []envelope.Op{CreateNode(node.ID, node.Kind, node.Props).op}
		for _, a := range node.Artifacts {
			ops = append(ops, AttachArtifact(node.ID, a).op)
		}
		if node.Stale {
			ops = append(ops, MarkStale(node.ID, node.Text("stale_reason")).op)
		}
		if node.Tombstoned {
			ops = append(ops, TombstoneNode(node.ID, node.Text("tombstone_reason")).op)
		}
		lines, err := encode(t.ledger.Recorder, pair{ops: ops}, "")
		if incoming = append(incoming, lines...); err != nil {
			return nil, err
		}
	}
	return incoming, nil
}
