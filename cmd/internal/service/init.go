package service

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/autosync"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger"
)

type initRepo struct {
	URL        string `key:"url" help:"the remote"`
	Dir        string `key:"dir" help:"the folder"`
	Agent      string `key:"agent" help:"the agent's <ID>; default the folder's name"`
	SingleFile bool   `key:"single-file" help:"keep the log in one file, for runtimes that do not read segments"`
	Default    bool   `key:"default" help:"use this repo in every folder that has none of its own"`
}

type newAgent struct {
	Agent    string `json:"agent"`
	Dir      string `json:"dir"`
	Upstream string `json:"upstream,omitempty"` // that it syncs with automatically
}

func (initRepo) about() About {
	return About{
		Usage: "init [URL] [DIR]", Help: "Make and commit an agent repo; with a URL, start or restore the agent there, and sync automatically",
		Example: "my-agent --agent builder", git: makesRepo,
	}
}

func (r initRepo) do(ctx context.Context, c *call) (newAgent, error) {
	if r.Dir == "" && !isRemote(r.URL) {
		r.URL, r.Dir = "", r.URL
	}
	if c.Branch != "" {
		return newAgent{}, Usage("a new repo has no branch to work on yet")
	}
	opts, err := c.options()
	if err != nil {
		return newAgent{}, err
	}
	opts.Agent, opts.SingleFile = r.Agent, r.SingleFile
	l, err := r.open(ctx, c, opts)
	if err != nil {
		return newAgent{}, err
	}
	c.adopt(l)
	made := newAgent{Agent: l.Repo().AgentID(), Dir: l.Repo().Dir()}
	if r.URL != "" {
		result, err := syncRepo{Auto: autosync.On}.do(ctx, c)
		if err != nil {
			return newAgent{}, fmt.Errorf("the agent is in %s, but it is not synced, and does not sync automatically: %w", made.Dir, err)
		}
		made.Upstream = result.Upstream
	}
	if r.Default {
		err = setDefaultRepo(made.Dir)
	}
	return made, err
}

func (r initRepo) open(ctx context.Context, c *call, opts ledger.Options) (*ledger.Ledger, error) {
	if r.URL == "" {
		return ledger.Init(ctx, cmp.Or(r.Dir, c.namedDir(), "."), opts)
	}
	layout := gitstore.Layout{Agent: r.Agent, SingleFile: r.SingleFile}
	repo, err := gitstore.Connect(ctx, r.URL, cmp.Or(r.Dir, c.namedDir(), folderFor(r.URL)), layout, gitstore.Options{Warn: c.warn, Progress: c.Progress})
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, repo, opts)
}

// isRemote tells a URL, or the folder of a bare repository, from a folder to make an agent in.
// As for git, a colon before any slash makes a URL. One letter before it is a drive.
func isRemote(name string) bool {
	if exists(name) {
		return exists(filepath.Join(name, "HEAD")) && exists(filepath.Join(name, "objects"))
	}
	before, _, found := strings.Cut(name, ":")
	return found && len(before) > 1 && !strings.ContainsAny(before, `/\`)
}

func (r initRepo) print(out *screen.Screen, a newAgent) {
	out.Line("Agent %s is ready in %s", a.Agent, a.Dir)
	if a.Upstream != "" {
		out.Line("It syncs with %s automatically.", a.Upstream)
	}
	if r.Default {
		out.Line("It serves every folder that has no agent of its own.")
	}
}
