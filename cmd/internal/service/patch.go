package service

import (
	"cmp"
	"context"

	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/ledger"
)

type recordPatch struct {
	titled
	Addresses []ledger.ID `key:"addresses" model:"the ids of the failures that it is for" help:"the <ID> of a failure that it is for"`
	Advances  ledger.ID   `key:"advances" model:"" help:"the <ID> of the goal"`
	Repo      string      `key:"repo" model:"" help:"the project that it changes"`
	checkout

	Project  string   `key:"project" closed:"you cannot name a file or a folder for foldlog to read" help:"a git work tree (<DIR>) to take the base, the files and the diff from"`
	Commits  string   `key:"commits,project" model:"take its files and diff from the project: a commit, a range such as main..HEAD, or \"uncommitted\"" closed:"this server was given no project to read; name the files with modifies" help:"take those from a commit or a <RANGE>, and not from what is uncommitted"`
	Modifies []string `key:"modifies" model:"the files that it changes, from the project's top" help:"a file that it changes (<PATH>, from the project's top)"`

	Preconditions []ledger.Precondition `key:"preconditions" model:"what it assumes, checked when it is promoted" help:"what it assumes, as <JSON> such as [{\"NodeExists\":\"ID\"}]"`
	Effects       []ledger.Effect       `key:"effects" model:"what it should bring about" help:"what it should bring about, as <JSON> such as [{\"TestPasses\":{\"name\":\"TestX\"}}]"`
	Ops           []ledger.Op           `key:"ops" closed:"raw graph ops could say anything in anyone's name" help:"a <JSON> array of graph ops that take effect when it is promoted"`
	created
}

// checkout says where a project stood.
type checkout struct {
	Branch   string `key:"branch" model:"" help:"the project's branch"`
	Commit   string `key:"commit" model:"" help:"the project's commit"`
	Worktree string `key:"worktree" closed:"you cannot name a file or a folder for foldlog to read" help:"the project's worktree"`
}

func (c checkout) of(repo string) ledger.Project {
	return ledger.Project{Repo: repo, Branch: c.Branch, Commit: c.Commit, Worktree: c.Worktree}
}

func (recordPatch) about() About {
	return recording(Model, "record patch", "Record a proposed change", `--title "Stream rows" --addresses "$failure" --advances "$goal"`)
}

func (r recordPatch) do(ctx context.Context, c *call) (Reply, error) {
	if c.Caller == Model {
		r.tieTo(ingest.WorkTree(c.graph, c.recorder.RunID(), c.Project))
	}
	patch := ledger.Patch{
		ID: r.ID, Title: r.Title, Summary: r.Summary, Addresses: r.Addresses, Advances: r.Advances, Base: r.of(r.Repo),
		Modifies: r.Modifies, Preconditions: r.Preconditions, Effects: r.Effects, Ops: r.Ops, Metadata: r.Metadata,
	}
	if r.Project != "" || r.Commits != "" {
		if err := patch.ReadProject(ctx, cmp.Or(r.Project, "."), r.Commits); err != nil {
			return Reply{}, err
		}
	}
	return reply(c.recorder.ProposePatch(ctx, patch))
}

// tieTo gives a model's patch the folder that the model may not name itself.
func (r *recordPatch) tieTo(project string) {
	if r.Commits != "" {
		r.Project = project
	} else if r.Preconditions != nil {
		r.Worktree = project
	}
	if r.Commits == "uncommitted" {
		r.Commits = ""
	}
}
