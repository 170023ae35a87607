// Package gitops is what a ledger does with git beyond appending: commits,
// forks, snapshots and merges. Each function runs inside a [write.Tx].
package gitops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/runcommit"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Commit commits what is recorded, with the files. It first gives any run whose
// process died before its commit one of its own. It returns the last commit that it made.
func Commit(t *write.Tx, by record.Author, message string, files []storeapi.File) (string, error) {
	closed, err := CloseRuns(t, by, "", nil)
	if err != nil {
		return "", err
	}
	commit, err := t.Git.Commit(t.Ctx, message, files)
	return cmp.Or(commit, closed), err
}

// CloseRuns flushes, and then is [runcommit.Close]. Over a store without git it commits nothing.
func CloseRuns(t *write.Tx, by record.Author, last fold.ID, files []storeapi.File) (string, error) {
	if err := t.Flush(); err != nil || t.Git == nil {
		return "", err
	}
	if err := admitForeign(t, by); err != nil {
		return "", err
	}
	return runcommit.Close(t.Ctx, t.Git, t.Graph, last, files)
}

// admitForeign puts to the gates the uncommitted lines that have not been through
// them, because a person or another program wrote them. They are judged as a merge's are.
func admitForeign(t *write.Tx, by record.Author) error {
	if !t.Judge().Gated() {
		return nil
	}
	events, facts, err := t.Git.Foreign(t.Ctx)
	if err != nil || len(events)+len(facts) == 0 {
		return err
	}
	files := map[string]string{}
	if len(facts) > 0 {
		files[string(eventlog.Facts)] = record.Digest(facts)
	}
	var h gate.Hold
	by.Run = "" // it may have finished
	err = t.Judge().Merge(&h, by.Actor, &storeapi.Incoming{Events: events}, t.Graph, files)
	if err == nil {
		err = t.Admit(by, h, nil, func() []byte {
			return rawjson.Object{}.Text("events", record.Digest(events)).Text("facts", record.Digest(facts))
		})
	}
	if err == nil {
		return nil
	}
	stream, lines := eventlog.Facts, facts
	if len(facts) == 0 {
		stream, lines = eventlog.Events, events
	}
	first, _, _ := bytes.Cut(lines, []byte{'\n'})
	return fmt.Errorf("%s has uncommitted lines that foldlog did not write, the first being %.60q; take them out, or have them allowed: %w", stream, first, err)
}

// Collect reads the files at some paths for a commit, and admits them.
func Collect(t *write.Tx, by record.Author, paths []string) ([]storeapi.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if t.Git == nil {
		return nil, write.ErrNeedsGit
	}
	files, err := t.Git.Collect(paths...)
	if err != nil {
		return nil, err
	}
	return files, Admit(t, by, files)
}

// Admit scans the files of a commit, and puts them to the gates. They are the
// user's, so a secret in one is refused and never redacted.
func Admit(t *write.Tx, by record.Author, files []storeapi.File) error {
	if err := t.Rules().CheckWith(files); err != nil {
		return err
	}
	guard := t.Guard()
	guard.Redact = false
	for _, f := range files {
		if err := guard.Name("the name of a file", f.Path); err != nil {
			return err
		}
		if _, err := guard.File(f.Path, f.Data); err != nil {
			return err
		}
	}
	if !t.Judge().Gated() {
		return nil
	}
	return admitChanges(t, by, files)
}

// admitChanges passes over a file that is unchanged, and one that a patch promoted in this run modifies.
func admitChanges(t *write.Tx, by record.Author, files []storeapi.File) error {
	run := by.Run
	if record.Finished(t.Graph, run) {
		by.Run = ""
		commits, err := t.Repo.RunCommits(t.Ctx, string(run))
		if err != nil {
			return err
		}
		if commits[string(run)] != "" { // its patches have had their commit
			run = ""
		}
	}
	var actions []gate.Action
	hashes := rawjson.Object("{}")
	for _, f := range files {
		changes := t.Judge().Changes(f.Path, fold.Node{})
		if changes == nil || run != "" && promotedIn(t.Graph, run, f.Path) {
			continue
		}
		committed, err := t.Repo.Committed(f.Path)
		if err != nil && !errors.Is(err, storeapi.ErrRuleTooLarge) {
			return err
		}
		old, existed := committed[f.Path]
		if err != nil || existed != (f.Data != nil) || !bytes.Equal(old, f.Data) {
			actions = append(actions, changes...)
			hashes = hashes.Text(f.Path, record.Digest(f.Data))
		}
	}
	return t.Admit(by, gate.Hold{}, actions, func() []byte { return rawjson.Object{}.Raw("sha256", hashes) })
}

// promotedIn reports whether a patch that modifies a path became Promoted in a run, and still is.
func promotedIn(g *fold.Graph, run fold.ID, path string) bool {
	for edge := range g.In(record.FileID(path)) {
		patch, _ := g.Node(edge.From)
		if edge.Rel != fold.Modifies || patch.Kind != fold.KindPatch || patch.Status() != fold.Promoted || record.PathOf(g, edge.To) != path {
			continue
		}
		history := g.History(patch.ID)
		first := slices.IndexFunc(history, func(c fold.Change) bool { return record.StatusIn(c.Data) == fold.Promoted })
		if first >= 0 && history[first].RunID == run {
			return true
		}
	}
	return false
}

// AdmitModel checks that the executor may be bound to a model, as a commit of its
// file would be checked. It asks for no approval, since a restore cannot be repeated to use one.
func AdmitModel(t *write.Tx, actor eventlog.Actor, model string) error {
	if err := cmp.Or(t.Rules().Usable(), t.Guard().Name("the model", model)); err != nil {
		return err
	}
	var h gate.Hold
	judge := t.Judge()
	if err := judge.Decide(&h, actor, judge.Changes(layout.Config, fold.Node{})); err != nil || h.Empty() {
		return err
	}
	err := fmt.Errorf("%w: %s needs approval to %s", eventlog.ErrDenied, actor, h.Title())
	return remedy.Run(err, "ask for it once the agent is restored and that file edited", "foldlog", "commit", "--include", layout.Config)
}
