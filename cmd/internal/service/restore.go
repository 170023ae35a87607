package service

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

type restore struct {
	URL    string `key:"url,required" help:"the agent's repo"`
	Dir    string `key:"dir" help:"the folder to make"`
	Model  string `key:"model" help:"bind the agent to this model"`
	At     string `key:"at" help:"restore as of this event, the end of this run, or this date or time (<WHEN>), on a new branch"`
	Branch string `key:"branch" help:"the branch to restore; default the remote's"`
}

type restored struct {
	situation
	IdentityHash string            `json:"identity_hash"`
	Identity     []string          `json:"identity"`
	Skills       []string          `json:"skills"`
	Executor     gitstore.Executor `json:"executor"`
	OpenGoals    []fold.ID         `json:"open_goals"`

	titles []string // of the open goals
}

func (restore) about() About {
	return About{Usage: "restore URL [DIR]", Help: "Clone an agent, verify it, and show where it left off", Example: "git@example.com:team/builder.git", git: makesRepo}
}

func (r restore) do(ctx context.Context, c *call) (restored, error) {
	opts, err := c.options()
	if err != nil {
		return restored{}, err
	}
	l, err := ledger.Restore(ctx, ledger.Source{URL: r.URL, Model: r.Model, At: r.At, Branch: r.Branch}, cmp.Or(r.Dir, folderFor(r.URL)), opts)
	if err != nil {
		return restored{}, err
	}
	c.adopt(l)
	c.memory = c.Service.memory
	r.warnOfLeftBehind(c)
	return describeRestored(ctx, c)
}

// folderFor names a clone's folder as git does.
func folderFor(url string) string {
	url = strings.TrimRight(strings.NewReplacer(`\`, "/", ":", "/").Replace(url), "/")
	name := strings.TrimSuffix(path.Base(strings.TrimSuffix(url, "/.git")), ".git")
	return cmp.Or(strings.Trim(name, "./"), "agent")
}

// warnOfLeftBehind says what a clone of a local repo lacks, as after a crash in mid-run.
func (r restore) warnOfLeftBehind(c *call) {
	repo, err := gitstore.Open(r.URL, gitstore.Options{})
	if err != nil {
		return
	}
	defer repo.Close()
	s, err := repo.Status()
	if err == nil && s.UncommittedEvents+s.UncommittedFacts > 0 {
		c.warn(fmt.Sprintf("%s has %s and %s to the memory that are not committed, and so were not restored; run `foldlog commit` there, and then `foldlog sync` in the copy",
			repo.Dir(), plain.Count(s.UncommittedEvents, "event"), plain.Count(s.UncommittedFacts, "change")))
	}
}

func describeRestored(ctx context.Context, c *call) (restored, error) {
	agent, err := c.ledger.Repo().Agent()
	if err != nil {
		return restored{}, err
	}
	if c.graph, err = c.Graph(ctx); err != nil {
		return restored{}, err
	}
	r := restored{IdentityHash: agent.IdentityHash, Executor: agent.Executor, Identity: []string{}, Skills: []string{}, OpenGoals: []fold.ID{}}
	for _, document := range agent.Identity {
		r.Identity = append(r.Identity, document.Path)
	}
	for _, skill := range agent.Skills {
		r.Skills = append(r.Skills, skill.Name)
	}
	for goal := range fold.All[fold.Goal](c.graph) {
		if lineage.IsOpen(c.graph, goal.Node) {
			r.OpenGoals = append(r.OpenGoals, goal.ID)
			r.titles = append(r.titles, goal.Title())
		}
	}
	r.situation, err = status{}.do(ctx, c)
	return r, err
}

func (restore) print(out *screen.Screen, r restored) {
	rows := [][]string{
		{"identity", fmt.Sprintf("%s, hash %.12s", plain.Count(len(r.Identity), "file"), r.IdentityHash)},
		{"skills", cmp.Or(strings.Join(r.Skills, ", "), "none")},
		{"executor", cmp.Or(screen.Join(" ", r.Executor.Provider, r.Executor.Model), "not bound")},
	}
	for i, goal := range r.OpenGoals[:min(10, len(r.OpenGoals))] {
		rows = append(rows, []string{"open goal", fmt.Sprintf("%s (%s)", goal, screen.Short(r.titles[i]))})
	}
	r.printWith(out, rows)
}
