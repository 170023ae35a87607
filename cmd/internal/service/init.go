package service

import (
	"cmp"
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

type initRepo struct {
	Dir        string `key:"dir" help:"the folder"`
	Agent      string `key:"agent" help:"the agent's <ID>; default the folder's name"`
	SingleFile bool   `key:"single-file" help:"keep the log in one file, for runtimes that do not read segments"`
}

type newAgent struct {
	Agent string `json:"agent"`
	Dir   string `json:"dir"`
}

func (initRepo) about() About {
	return About{Usage: "init [DIR]", Help: "Make and commit an agent repo", Example: "my-agent --agent builder", git: makesRepo}
}

func (r initRepo) do(ctx context.Context, c *call) (newAgent, error) {
	opts, err := c.options()
	if err != nil {
		return newAgent{}, err
	}
	opts.Agent, opts.SingleFile = r.Agent, r.SingleFile
	l, err := ledger.Init(ctx, cmp.Or(r.Dir, c.namedDir(), "."), opts)
	if err != nil {
		return newAgent{}, err
	}
	c.adopt(l)
	return newAgent{l.Repo().AgentID(), l.Repo().Dir()}, nil
}

func (initRepo) print(out *screen.Screen, a newAgent) {
	out.Line("Agent %s is ready in %s", a.Agent, a.Dir)
}
