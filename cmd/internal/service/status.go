package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/pgstore"
)

type status struct{}

// situation is where an agent has got to.
type situation struct {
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
	Sync      *freshness     `json:"sync,omitempty"` // of a repo with a remote

	HookTrouble []agents.Trouble `json:"hook_trouble"`
	Clients     []agents.Client  `json:"clients,omitempty"`

	writable bool // it is the present state of an agent, and not a bare log or the past
}

func (status) about() About {
	return reading(Stream, "status", "Show open runs, counts, and what is uncommitted or unpushed", "")
}

func (status) do(ctx context.Context, c *call) (s situation, err error) {
	g := c.graph
	s = situation{
		Events: g.Events(), Version: g.Version(), OpenRuns: slices.AppendSeq([]fold.Run{}, g.OpenRuns()), LastRun: lastFinished(g),
		Approvals: []ledger.ID{}, writable: c.Log == "" && c.scope.At == "",
	}
	s.Kinds, s.Relations = g.Size()
	s.Nodes = total(s.Kinds)
	waiting, _ := Approvals{}.do(ctx, c)
	for _, request := range waiting {
		s.Approvals = append(s.Approvals, request.ID)
	}
	if s.writable {
		s.Memory = c.countMemory(ctx)
	}
	if repo := c.ledger.Repo(); repo != nil {
		s.Agent, s.Dir = repo.AgentID(), repo.Dir()
		s.Status, err = repo.Status()
		if s.Upstream != "" {
			s.Sync = c.freshness(repo)
		}
	}
	if store := c.sharedStore(); store != nil {
		s.Agent, s.Store = store.AgentID(), store.String()
	}
	s.HookTrouble = c.hookTrouble()
	if s.writable {
		s.Clients = c.clients(s.Dir)
	}
	for _, warning := range s.Warnings {
		c.warn(warning)
	}
	s.Warnings = append([]string{}, c.warnings()...)
	return s, err
}

func (c *call) countMemory(ctx context.Context) *memory.Counts {
	counts, err := c.memory.Counts(ctx)
	if err != nil {
		c.warn("the memory cannot be read: " + remedy.Explain(err))
		return nil
	}
	return &counts
}

// sharedStore returns the store beneath the ledger, or nil if that is not a shared one.
func (c *call) sharedStore() *pgstore.Store {
	store, _ := c.ledger.Store().(*pgstore.Store)
	return store
}

func (status) print(out *screen.Screen, s situation) { s.printWith(out, nil) }

// printWith prints a status, with more rows after the agent's own.
func (s situation) printWith(out *screen.Screen, more [][]string) {
	var rows [][]string
	row := func(name, value string) { rows = append(rows, []string{name, value}) }
	if s.Agent != "" {
		row("agent", s.Agent+" in "+cmp.Or(s.Dir, s.Store))
	}
	rows = append(rows, more...)
	if s.Commit != "" || s.Branch != "" {
		row("branch", describeBranch(s.Status))
	}
	if s.Sync != nil {
		row("sync", s.Sync.String())
	}
	size := screen.Join(", ", plain.Count(s.Events, "event"), plain.Count(s.Nodes, "node"), plain.Count(s.Relations, "relation"))
	row("log", size+uncommitted(s.UncommittedEvents, "event"))
	if s.Nodes > 0 {
		row("nodes", screen.Counts(s.Kinds))
	}
	if s.Memory != nil {
		row("memory", describeMemory(*s.Memory)+uncommitted(s.UncommittedFacts, "change"))
	}
	for _, client := range s.Clients {
		row("hooks", describeClient(client))
	}
	if r := s.LastRun; r != nil {
		row("last run", fmt.Sprintf("%s (%s), ended %s: %s", r.ID, screen.Short(r.Task), screen.Time(r.Finished.TimeMS), screen.Short(r.Outcome)))
	}
	for _, r := range s.OpenRuns {
		row("open run", fmt.Sprintf("%s (%s), started %s", r.ID, screen.Short(r.Task), screen.Time(r.Started.TimeMS)))
	}
	switch {
	case len(s.OpenRuns) == 0:
		row("open runs", "none")
	case !slices.ContainsFunc(s.OpenRuns, isNoConversation):
		row("", "the hooks close a conversation's run when it ends")
	case s.writable:
		row("", "go on with --run ID, or close with `foldlog run finish ID --outcome interrupted`")
	}
	if len(s.Approvals) > 0 {
		row("held", plain.Count(len(s.Approvals), "write")+"; see `foldlog approvals`")
	}
	out.Table("", rows)
}

func describeBranch(s gitstore.Status) string {
	text := cmp.Or(s.Branch, "(detached)") + " at " + cmp.Or(screen.Commit(s.Commit), "no commit yet")
	switch {
	case s.Incomplete:
		return text + ", and a restore would not bring everything: see the warnings"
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

func isNoConversation(run fold.Run) bool { return !gjson.GetBytes(run.Metadata, "session").Exists() }
