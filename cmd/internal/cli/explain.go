package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/lineage"
)

func (a *app) lineageCommand() *cobra.Command {
	var opts lineage.Options
	var markdown, mermaid, dot bool
	cmd := a.reading(spec{use: "lineage ID", short: "Explain why a node or a fact exists", example: `lineage "$patch"`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, g *fold.Graph, args []string) error {
			if formats := []bool{a.json, markdown, mermaid, dot}; len(slices.DeleteFunc(formats, func(on bool) bool { return !on })) > 1 {
				return usage("choose one of --json, --markdown, --mermaid and --dot")
			} else if err := notNegative("depth", opts.Depth); err != nil {
				return err
			}
			opts.StoryOnly = !a.json
			report, err := request.Lineage(ctx, g, a.memory, fold.ID(args[0]), opts)
			if err != nil {
				return err
			}
			render := report.String
			switch {
			case markdown:
				render = report.Markdown
			case mermaid:
				render = report.Mermaid
			case dot:
				render = report.DOT
			}
			return result(a, report, func() { fmt.Fprint(a.out, render()) })
		})
	flags := cmd.Flags()
	flags.BoolVar(&markdown, "markdown", false, "print Markdown")
	flags.BoolVar(&mermaid, "mermaid", false, "print a Mermaid flowchart")
	flags.BoolVar(&dot, "dot", false, "print a Graphviz graph")
	flags.IntVar(&opts.Depth, "depth", 0, "go at most `N` steps from the node; 0 is no limit")
	flags.BoolVar(&opts.All, "all", false, "list every neighbour of a hub, and shorten no text")
	return cmd
}

func notNegative(flag string, value int) error {
	if value < 0 {
		return usage("--%s must be 0, for no limit, or more", flag)
	}
	return nil
}

func (a *app) impactCommand() *cobra.Command {
	var depth int
	var all bool
	cmd := a.reading(spec{use: "impact ID", short: "List what rests on a node", example: `impact "$failure"`, args: cobra.ExactArgs(1)},
		func(_ context.Context, g *fold.Graph, args []string) error {
			if err := notNegative("depth", depth); err != nil {
				return err
			}
			found, err := lineage.Impact(g, fold.ID(args[0]), depth)
			if err != nil {
				return err
			}
			return result(a, found, func() { a.printImpact(args[0], found, all) })
		})
	cmd.Flags().IntVar(&depth, "depth", 0, "go at most `N` steps from the node; 0 is no limit")
	cmd.Flags().BoolVar(&all, "all", false, "list every node, and not only the newest of each kind")
	return cmd
}

func (a *app) printImpact(id string, found []lineage.Dependent, all bool) {
	const newest = 5
	if len(found) == 0 {
		a.printf("Nothing rests on %s.", id)
		return
	}
	a.printf("Resting on %s: %s", id, plain.Count(len(found), "node"))
	var kinds []string
	byKind := map[string][]lineage.Dependent{}
	for _, d := range found {
		if byKind[d.Kind] == nil {
			kinds = append(kinds, d.Kind)
		}
		byKind[d.Kind] = append(byKind[d.Kind], d)
	}
	for _, kind := range kinds {
		list, statuses := byKind[kind], map[fold.Status]int{}
		for _, d := range list {
			statuses[d.Status]++
		}
		heading := plain.Count(len(list), strings.ReplaceAll(kind, "_", " ")) + parenthesised(counts(statuses))
		if !all && len(list) > newest {
			heading += fmt.Sprintf("; the newest %d, with %d left out (--all lists them)", newest, len(list)-newest)
			slices.SortFunc(list, func(x, y lineage.Dependent) int { return x.Origin.Seq - y.Origin.Seq })
			list = list[len(list)-newest:]
		}
		a.printf("")
		a.printf("%s", heading)
		var rows [][]string
		for _, d := range list {
			rows = append(rows, []string{string(d.ID), cmp.Or(string(d.Status), "-"), d.Role + " " + string(d.On), short(cmp.Or(d.Title, strings.Join(d.Details, " ")))})
		}
		a.table("  ", rows)
	}
}

// counts lists the named counts, the largest first.
func counts[K ~string](of map[K]int) string {
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(of), func(x, y K) int { return cmp.Or(of[y]-of[x], cmp.Compare(x, y)) }) {
		if key != "" {
			parts = append(parts, fmt.Sprintf("%d %s", of[key], key))
		}
	}
	return strings.Join(parts, ", ")
}

func total[K comparable](of map[K]int) (sum int) {
	for _, n := range of {
		sum += n
	}
	return sum
}

func parenthesised(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func (a *app) statsCommand() *cobra.Command {
	var goal string
	cmd := a.reading(spec{use: "stats", short: "Show the track record: runs, promotions, evals and their trend", example: `stats --goal "$goal"`},
		func(_ context.Context, g *fold.Graph, _ []string) error {
			record, err := lineage.Stats(g, fold.ID(goal))
			if err != nil {
				return err
			}
			return result(a, record, func() { a.printStats(record) })
		})
	cmd.Flags().StringVar(&goal, "goal", "", "count only the work for this goal (`ID`)")
	return cmd
}

func (a *app) printStats(t lineage.TrackRecord) {
	percent := func(rate *float64, of string) string {
		if rate == nil {
			return "none yet"
		}
		return fmt.Sprintf("%.0f%% %s", 100**rate, of)
	}
	a.table("", [][]string{
		{"runs", fmt.Sprintf("%d (%d open)", t.Runs, t.OpenRuns)},
		{"patches", fmt.Sprint(total(t.Patches), parenthesised(counts(t.Patches)))},
		{"promotion rate", percent(t.PromotionRate, "of those promoted or rejected")},
		{"evals", fmt.Sprint(total(t.Evals), parenthesised(counts(t.Evals)))},
		{"eval pass rate", percent(t.EvalPassRate, "of those with a result")},
	})
	if len(t.Trend) < 2 {
		return
	}
	a.printf("")
	a.printf("Trend of promotions")
	for _, p := range t.Trend {
		share := float64(p.Promoted) / float64(p.Patches)
		a.printf("  %.10s to %.10s  %-20s %3.0f%%  %d of %d", when(p.SinceMS), when(p.UntilMS), strings.Repeat("#", int(share*20+0.5)), 100*share, p.Promoted, p.Patches)
	}
}
