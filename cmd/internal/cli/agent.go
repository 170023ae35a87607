package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) initCommand() *cobra.Command {
	var agent string
	var singleFile bool
	cmd := a.command(spec{use: "init [DIR]", short: "Make and commit an agent repo", example: "init my-agent --agent builder", args: cobra.MaximumNArgs(1)},
		func(ctx context.Context, args []string) error {
			opts, err := a.options()
			if err != nil {
				return err
			}
			opts.Agent, opts.SingleFile = agent, singleFile
			if a.ledger, err = ledger.Init(ctx, cmp.Or(strings.Join(args, ""), a.namedDir(), "."), opts); err != nil {
				return err
			}
			repo := a.ledger.Repo()
			return result(a, map[string]string{"agent": repo.AgentID(), "dir": repo.Dir()}, func() {
				a.printf("Agent %s is ready in %s", repo.AgentID(), repo.Dir())
			})
		})
	cmd.Flags().StringVar(&agent, "agent", "", "the agent's `ID`; default the folder's name")
	cmd.Flags().BoolVar(&singleFile, "single-file", false, "keep the log in one file, for runtimes that do not read segments")
	return cmd
}

func (a *app) demoCommand() *cobra.Command {
	return a.command(spec{use: "demo [DIR]", short: "Record a small story, restore it elsewhere, and explain it", example: "demo", args: cobra.MaximumNArgs(1)},
		func(ctx context.Context, args []string) (err error) {
			dir := strings.Join(args, "")
			if dir == "" {
				if dir, err = os.MkdirTemp("", "foldlog-demo-"); err != nil {
					return err
				}
			}
			shown, err := demo.Run(ctx, dir)
			if err != nil {
				return err
			}
			return result(a, shown, func() {
				a.printf("Recorded two runs in %s, one commit each.", shown.Recorded)
				a.printf("Restored the agent into %s, and asked it why the patch exists:", shown.Restored)
				fmt.Fprintf(a.out, "\n%s\n", shown.Lineage)
				a.printf("Ask more: foldlog -C %s lineage %s", shown.Restored, demo.RejectedPatch)
				a.printf("See it:   foldlog -C %s view --serve", shown.Restored)
			})
		})
}

// restored is what restore reports.
type restored struct {
	standing
	IdentityHash string            `json:"identity_hash"`
	Identity     []string          `json:"identity"`
	Skills       []string          `json:"skills"`
	Executor     gitstore.Executor `json:"executor"`
	OpenGoals    []fold.ID         `json:"open_goals"`
}

func (a *app) restoreCommand() *cobra.Command {
	var from ledger.Source
	cmd := a.command(spec{
		use: "restore URL [DIR]", short: "Clone an agent, verify it, and show where it left off",
		example: "restore git@example.com:team/builder.git", args: cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, args []string) error {
		opts, err := a.options()
		if err != nil {
			return err
		}
		from.URL = args[0]
		a.ledger, err = ledger.Restore(ctx, from, cmp.Or(strings.Join(args[1:], ""), folderFor(from.URL)), opts)
		if a.progress.stop(); err != nil {
			return err
		}
		a.warnOfLeftBehind(from.URL)
		return a.printRestored(ctx)
	})
	cmd.Flags().StringVar(&from.Model, "model", "", "bind the agent to this model")
	cmd.Flags().StringVar(&from.At, "at", "", "restore as of this event, or the end of this run (`ID`), on a new branch")
	cmd.Flags().StringVar(&from.Branch, "branch", "", "the branch to restore; default the remote's")
	return cmd
}

// warnOfLeftBehind says what a clone of a local repo lacks, as after a crash in mid-run.
func (a *app) warnOfLeftBehind(source string) {
	repo, err := gitstore.Open(source, gitstore.Options{})
	if err != nil {
		return
	}
	defer repo.Close()
	if s, err := repo.Status(); err == nil && s.UncommittedEvents+s.UncommittedFacts > 0 {
		a.warn(fmt.Sprintf("%s has %s and %s to the memory that are not committed, and so were not restored; run `foldlog commit` there, and then `foldlog sync` in the copy",
			repo.Dir(), plain.Count(s.UncommittedEvents, "event"), plain.Count(s.UncommittedFacts, "change")))
	}
}

// folderFor names a clone's folder as git does.
func folderFor(url string) string {
	name := path.Base(strings.TrimSuffix(strings.TrimRight(strings.NewReplacer(`\`, "/", ":", "/").Replace(url), "/"), "/.git"))
	return cmp.Or(strings.Trim(strings.TrimSuffix(name, ".git"), "./"), "agent")
}

func (a *app) printRestored(ctx context.Context) error {
	g, err := a.graph(ctx)
	if err != nil {
		return err
	}
	agent, err := a.ledger.Repo().Agent()
	if err != nil {
		return err
	}
	r := restored{IdentityHash: agent.IdentityHash, Executor: agent.Executor, Identity: []string{}, Skills: []string{}, OpenGoals: []fold.ID{}}
	if r.standing, err = a.standing(ctx, g); err != nil {
		return err
	}
	for _, document := range agent.Identity {
		r.Identity = append(r.Identity, document.Path)
	}
	for _, skill := range agent.Skills {
		r.Skills = append(r.Skills, skill.Name)
	}
	rows := [][]string{
		{"identity", fmt.Sprintf("%s, hash %.12s", plain.Count(len(r.Identity), "file"), r.IdentityHash)},
		{"skills", cmp.Or(strings.Join(r.Skills, ", "), "none")},
		{"executor", cmp.Or(strings.TrimSpace(r.Executor.Provider+" "+r.Executor.Model), "not bound")},
	}
	for goal := range fold.All[fold.Goal](g) {
		if s := goal.Status(); !goal.Tombstoned && (s == fold.Open || s == fold.InProgress || s == fold.Blocked) {
			if r.OpenGoals = append(r.OpenGoals, goal.ID); len(r.OpenGoals) <= 10 {
				rows = append(rows, []string{"open goal", fmt.Sprintf("%s (%s)", goal.ID, short(goal.Title()))})
			}
		}
	}
	return result(a, r, func() { a.printStanding(r.standing, rows) })
}
