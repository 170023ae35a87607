package ledger

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Patch is a proposed change. It starts as Proposed.
type Patch struct {
	ID             ID
	Title, Summary string
	Addresses      []ID // usually failures
	Advances       ID   // a goal or task

	Base     Project  // what it was made against
	Modifies []string // the files that it changes, from the project's top
	Commits  []string // the project's commits that hold it
	Diff     []byte   // stored in the repo by its hash

	Preconditions []Precondition
	Effects       []Effect
	Ops           []Op // take effect when it is promoted

	Artifacts []Artifact
	Metadata  json.RawMessage
}

// ReadProject fills in the base, files, commits and diff from a git work tree.
// Commits is one commit or a range such as main..HEAD; empty means what is
// uncommitted, new files included. It needs the git program.
func (p *Patch) ReadProject(ctx context.Context, dir, commits string) error {
	repo, err := project.Open(ctx, dir)
	if err != nil {
		return err
	}
	var change project.Change
	if commits == "" {
		change, err = repo.Uncommitted(ctx)
	} else {
		change, err = repo.Committed(ctx, commits)
	}
	if err != nil {
		return err
	}
	if p.Base.Repo == "" {
		p.Base.Repo = filepath.Base(repo.Top)
	}
	p.Base.Branch, p.Base.Commit, p.Base.Worktree = change.Branch, change.Base, repo.Top
	p.Modifies, p.Commits, p.Diff = append(p.Modifies, change.Paths...), change.Commits, change.Diff
	return nil
}

// ProposePatch records a patch. Outside a run it must address or advance something.
func (r Recorder) ProposePatch(ctx context.Context, patch Patch) (ID, error) {
	d := patch.draft(r.by.Actor)
	return r.createWith(ctx, d, func(t *write.Tx) error {
		version := rawjson.Member(record.FirstProps(t.Graph, d.id), "base_state_version") // a repeat keeps the first call's
		if version == nil {
			version = strconv.AppendInt(nil, int64(t.Graph.Version()), 10)
		}
		d.raw("base_state_version", version)
		artifacts := slices.Clone(patch.Artifacts)
		if len(patch.Diff) > 0 {
			artifacts = append(artifacts, d.keep(t, Artifact{Kind: "git.diff", Summary: plain.Count(len(patch.Modifies), "file")}, "the diff", patch.Diff))
		}
		for _, commit := range patch.Commits {
			pinned, err := commitArtifact(patch.Base.Repo, commit)
			if err != nil {
				return err
			}
			artifacts = append(artifacts, pinned)
		}
		d.attach(artifacts)
		files, err := modifiesOps(t.Graph, d.id, patch.Modifies)
		if err != nil {
			return err
		}
		d.links = append(d.links, files...)
		return d.stage(t, r.by)
	})
}

func (p Patch) draft(actor Actor) *draft {
	d := newDraft("patch.proposed", fold.KindPatch, p.ID)
	d.titled(p.Title, p.Summary)
	d.status(Proposed)
	d.raw("base_project_ref", projectJSON(p.Base))
	d.raw("preconditions", listJSON(d, p.Preconditions))
	d.raw("expected_effects", listJSON(d, p.Effects))
	if len(p.Ops) > 0 {
		d.raw("ops", listJSON(d, p.Ops))
	} else {
		d.payload = d.payload.Raw("ops", []byte("[]"))
	}
	if len(p.Metadata) > 0 {
		d.metadata(p.Metadata)
	}
	evidence := slices.DeleteFunc(slices.Clone(p.Addresses), func(id ID) bool { return id == "" })
	for _, id := range evidence {
		d.to(fold.Addresses, id)
	}
	d.to(fold.Advances, p.Advances, fold.KindGoal, fold.KindTask)
	d.payload = d.payload.Raw("evidence", record.StringsJSON(evidence)).Raw("created_by", record.ActorJSON(actor))
	return d
}

func listJSON[T json.Marshaler](d *draft, items []T) []byte {
	list := make([][]byte, len(items))
	for i, item := range items {
		var err error
		list[i], err = item.MarshalJSON()
		if err == nil {
			err = record.CheckJSON("patch", list[i])
		}
		if err != nil && d.err == nil {
			d.err = err
		}
	}
	return rawjson.Array(list)
}

func projectJSON(p Project) []byte {
	if p == (Project{}) {
		return nil
	}
	return rawjson.Object{}.Text("repo", p.Repo).Nullable("branch", p.Branch).Nullable("commit", p.Commit).Nullable("worktree", p.Worktree)
}

// ProjectSnapshot is the state of a project at some moment.
type ProjectSnapshot struct {
	ID        ID
	Project   Project
	Artifacts []Artifact
	Metadata  json.RawMessage
}

// RecordProjectSnapshot records a project snapshot. It needs a run.
func (r Recorder) RecordProjectSnapshot(ctx context.Context, snapshot ProjectSnapshot) (ID, error) {
	d := newDraft("project.snapshot_recorded", fold.KindProjectSnapshot, snapshot.ID)
	if snapshot.Project.Repo == "" {
		d.fail("it needs a repo")
	}
	d.raw("project", projectJSON(snapshot.Project))
	d.metadata(snapshot.Metadata)
	d.attach(snapshot.Artifacts)
	return r.create(ctx, d)
}
