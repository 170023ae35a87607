package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// standing is where an agent has got to.
type standing struct {
	Agent string `json:"agent"`
	Dir   string `json:"dir"`
	Store string `json:"store,omitempty"` // a shared one's URL, without its password
	gitstore.Status
	Events    int            `json:"events"`
	Nodes     int            `json:"nodes"`
	Kinds     map[string]int `json:"kinds"`
	Relations int            `json:"relations"`
	Version   int            `json:"version"`
	OpenRuns  []fold.Run     `json:"open_runs"`
	Approvals []ledger.ID    `json:"approvals"` // that wait
	LastRun   *fold.Run      `json:"last_run"`  // the last to finish
	Memory    *memory.Counts `json:"memory,omitempty"`

	HookTrouble []agents.Trouble `json:"hook_trouble"`
}

func (a *app) standing(ctx context.Context, g *fold.Graph) (s standing, err error) {
	s = standing{Events: g.Events(), Version: g.Version(), OpenRuns: slices.AppendSeq([]fold.Run{}, g.OpenRuns())}
	s.Kinds, s.Relations = g.Size()
	s.Nodes, s.Approvals = total(s.Kinds), waiting(g)
	s.Memory = a.memoryCounts(ctx)
	for run := range g.FinishedRuns() {
		s.LastRun = &run
		break
	}
	if repo := a.ledger.Repo(); repo != nil {
		s.Agent, s.Dir = repo.AgentID(), repo.Dir()
		s.Status, err = repo.Status()
	} else if store, ok := a.sharedStore(); ok {
		s.Agent, s.Store = store.AgentID(), store.String()
	}
	s.HookTrouble = a.hookTrouble()
	s.Warnings = append(append([]string{}, s.Warnings...), a.warned...)
	return s, err
}

func (a *app) statusCommand() *cobra.Command {
	return a.reading(spec{use: "status", short: "Show open runs, counts, and what is uncommitted or unpushed", example: "status"},
		func(ctx context.Context, g *fold.Graph, _ []string) error {
			s, err := a.standing(ctx, g)
			if err != nil {
				return err
			}
			return result(a, s, func() { a.printStanding(s, nil) })
		})
}

// printStanding prints a status, with more rows after the agent's own.
func (a *app) printStanding(s standing, more [][]string) {
	var rows [][]string
	if s.Agent != "" {
		rows = append(rows, []string{"agent", s.Agent + " in " + cmp.Or(s.Dir, s.Store)})
	}
	rows = append(rows, more...)
	if s.Commit != "" || s.Branch != "" {
		rows = append(rows, []string{"branch", describeBranch(s.Status)})
	}
	rows = append(rows,
		[]string{"log", fmt.Sprintf("%s, %s, %s", plain.Count(s.Events, "event"), plain.Count(s.Nodes, "node"), plain.Count(s.Relations, "relation")) + uncommitted(s.UncommittedEvents, "event")})
	if s.Nodes > 0 {
		rows = append(rows, []string{"nodes", counts(s.Kinds)})
	}
	if s.Memory != nil {
		rows = append(rows, []string{"memory", describeMemory(*s.Memory) + uncommitted(s.UncommittedFacts, "change")})
	}
	if r := s.LastRun; r != nil {
		rows = append(rows, []string{"last run", fmt.Sprintf("%s (%s), ended %s: %s", r.ID, short(r.Task), when(r.Finished.TimeMS), short(r.Outcome))})
	}
	for _, r := range s.OpenRuns {
		rows = append(rows, []string{"open run", fmt.Sprintf("%s (%s), started %s", r.ID, short(r.Task), when(r.Started.TimeMS))})
	}
	if len(s.OpenRuns) == 0 {
		rows = append(rows, []string{"open runs", "none"})
	} else if s.Agent != "" && a.at == "" {
		rows = append(rows, []string{"", "go on with --run ID, or close with `foldlog run finish ID --outcome interrupted`"})
	}
	if len(s.Approvals) > 0 {
		rows = append(rows, []string{"held", plain.Count(len(s.Approvals), "write") + "; see `foldlog approvals`"})
	}
	a.table("", rows)
	for _, warning := range s.Warnings {
		a.warn(warning)
	}
}

func describeBranch(s gitstore.Status) string {
	text := cmp.Or(s.Branch, "(detached)") + " at " + cmp.Or(abbreviate(s.Commit), "no commit yet")
	switch {
	case s.Upstream == "":
		return text + ", with no remote"
	case s.UnpushedCommits > 0:
		return fmt.Sprintf("%s, %s not pushed to %s", text, plain.Count(s.UnpushedCommits, "commit"), s.Upstream)
	}
	return text + ", all pushed to " + s.Upstream
}

func uncommitted(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return "; " + plain.Count(n, noun) + " not committed"
}
