package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// The shell is offered the newest few of what fits, found among a bounded number, so that a key press costs the same in any log.
const (
	maxOffers   = 50
	maxSearched = 50_000
)

// offers collects the completions of one word.
type offers struct {
	prefix   string
	list     []string
	searched int
}

// add reports whether to go on.
func (o *offers) add(word, description string) bool {
	if strings.HasPrefix(word, o.prefix) && !plain.HasControl(word) {
		o.list = append(o.list, cobra.CompletionWithDesc(word, plain.Escape(screen.Short(description))))
	}
	o.searched++
	return len(o.list) < maxOffers && o.searched < maxSearched
}

// source offers one sort of word. Before holds the arguments so far.
type source func(cmd *cobra.Command, g *fold.Graph, before []string, o *offers)

func nodesOf(kind string) source {
	return func(_ *cobra.Command, g *fold.Graph, _ []string, o *offers) {
		for node := range g.Newest(kind) {
			if !o.add(string(node.ID), strings.TrimSpace(string(node.Status())+" "+node.Title())) {
				return
			}
		}
	}
}

func openRuns(_ *cobra.Command, g *fold.Graph, _ []string, o *offers) {
	for run := range g.OpenRuns() {
		o.add(string(run.ID), run.Task)
	}
}

func requests(_ *cobra.Command, g *fold.Graph, _ []string, o *offers) {
	for r := range ledger.Approvals(g) {
		if r.Status != ledger.Used && !o.add(string(r.ID), string(r.Status)+": "+r.Title) {
			return
		}
	}
}

func stateKeys(_ *cobra.Command, g *fold.Graph, _ []string, o *offers) {
	for node := range g.Newest(fold.KindState) {
		o.add(node.Text("name"), "")
	}
}

func statuses(_ *cobra.Command, g *fold.Graph, before []string, o *offers) {
	kind, _ := g.Kind(fold.ID(before[0]))
	for _, status := range fold.Statuses(kind) {
		o.add(strings.ToLower(string(status)), "")
	}
}

func kinds(_ *cobra.Command, g *fold.Graph, _ []string, o *offers) {
	counts, _ := g.Size()
	for kind, count := range counts {
		o.add(kind, plain.Count(count, "node"))
	}
	slices.Sort(o.list)
}

func relations(_ *cobra.Command, _ *fold.Graph, _ []string, o *offers) {
	for _, rel := range packs.Relations {
		o.add(rel, "")
	}
}

func (a *app) branchNames(cmd *cobra.Command, _ *fold.Graph, _ []string, o *offers) {
	branches, _ := service.Do(cmd.Context(), a.service, service.Branches{})
	for _, b := range branches {
		o.add(b.Name, b.Outcome)
	}
}

func (a *app) factIDs(cmd *cobra.Command, _ *fold.Graph, _ []string, o *offers) {
	facts, _ := service.Do(cmd.Context(), a.service, service.ListFacts{Limit: 500})
	for _, f := range facts {
		if !o.add(f.ID, cmp.Or(f.Title, f.Text)) {
			return
		}
	}
}

// addCompletions has the shell complete ids. It does nothing unless the shell is asking.
func (a *app) addCompletions(root *cobra.Command) {
	if len(os.Args) < 2 || !strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		return
	}
	node, run, patch := nodesOf(""), nodesOf(fold.KindRun), nodesOf(fold.KindPatch)
	arguments := map[string][]source{
		"lineage": {node}, "impact": {node}, "show": {node}, "artifact": {node}, "view": {node}, "list": {kinds},
		"attach": {node}, "mark-stale": {node}, "tombstone": {node}, "pin": {patch}, "set-status": {node, statuses},
		"link": {node, relations, node}, "unlink": {node, relations, node}, "run finish": {openRuns},
		"approve": {requests}, "reject": {requests}, "state get": {stateKeys}, "state set": {stateKeys}, "state history": {stateKeys},
		"switch": {a.branchNames}, "merge": {a.branchNames}, "diff": {run, run},
		"forget": {a.factIDs}, "facts show": {a.factIDs}, "facts tag": {a.factIDs},
	}
	flags := map[string]source{
		"run": run, "at": run, "patch": patch, "goal": nodesOf(fold.KindGoal), "advances": nodesOf(fold.KindGoal),
		"addresses": nodesOf(fold.KindFailure), "explains": nodesOf(fold.KindFailure), "parent": nodesOf(fold.KindFrame),
		"target": node, "observes": node, "blocks": node, "about": node, "supersedes": a.factIDs,
	}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if sources := arguments[strings.TrimPrefix(cmd.CommandPath(), "foldlog ")]; sources != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, before []string, prefix string) ([]string, cobra.ShellCompDirective) {
				if len(before) >= len(sources) {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return a.complete(sources[len(before)])(cmd, before, prefix)
			}
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if from := flags[flag.Name]; from != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.complete(from))
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
}

func (a *app) complete(from source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, before []string, prefix string) ([]string, cobra.ShellCompDirective) {
		o := &offers{prefix: prefix}
		if g, err := a.start(service.Shell).Graph(cmd.Context()); err == nil {
			from(cmd, g, before, o)
		}
		return o.list, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}
