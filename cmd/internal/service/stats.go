package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/lineage"
)

// Stats asks for the track record.
type Stats struct {
	Goal fold.ID `key:"goal" help:"count only the work for this goal (<ID>)"`
	period
	By string `key:"by" help:"also count each <GROUP> apart: goal, model or day"`
}

func (Stats) about() About {
	return reading(Stream, "stats", "Show the track record: runs, promotions, evals, scores and cost", "--since 30d --by goal")
}

func (r Stats) do(_ context.Context, c *call) (lineage.TrackRecord, error) {
	span, err := r.span(c.moment)
	if err != nil {
		return lineage.TrackRecord{}, err
	}
	return lineage.StatsOptions{Goal: r.Goal, Span: span, By: strings.ToLower(r.By), Prices: c.prices()}.Stats(c.graph)
}

// prices returns the committed prices. If they cannot be read, costs are unknown, and the rest of an answer still stands.
func (c *call) prices() lineage.Prices {
	prices, err := c.ledger.Prices()
	if err != nil {
		c.warn("no prices are used: " + remedy.Explain(err))
	}
	return prices
}

func (r Stats) print(out *screen.Screen, t lineage.TrackRecord) {
	settled := "of those promoted or rejected"
	if t.Reverted > 0 {
		settled = "of those promoted, rejected or reverted"
	}
	if t.Undoing > 0 {
		settled += ", apart from " + plain.Count(t.Undoing, "patch") + " that undid another"
	}
	noRate := "none yet"
	if t.Discarded > 0 {
		discarded := plain.Count(t.Discarded, "patch") + " that a coding agent threw away"
		settled, noRate = settled+", apart from "+discarded, "none: nobody decided on the "+discarded+", nor promoted those it kept"
	}
	out.Table("", [][]string{
		{"runs", fmt.Sprintf("%d (%d open)", t.Runs, t.OpenRuns)},
		{"patches", fmt.Sprint(total(t.Patches), screen.Aside(screen.Counts(t.Patches)))},
		{"promotion rate", percent(t.PromotionRate, " "+settled, noRate)},
		{"evals", fmt.Sprint(total(t.Evals), screen.Aside(screen.Counts(t.Evals)))},
		{"eval pass rate", percent(t.EvalPassRate, " of those with a result", "none yet")},
		{"usage", t.Usage.String()},
	})
	if len(t.Groups) > 0 {
		out.Line("")
		out.Table("", groupRows(strings.ToLower(r.By), t.Groups))
		return
	}
	printPromotions(out, t.Trend)
	printScores(out, t.Scores)
}

func percent(rate *float64, of, otherwise string) string {
	if rate == nil {
		return otherwise
	}
	return fmt.Sprintf("%.0f%%%s", 100**rate, of)
}

func groupRows(by string, groups []lineage.Group) [][]string {
	rows := [][]string{{by, "runs", "promoted", "rejected", "reverted", "rate", "calls", "tokens in", "tokens out", "cost"}}
	for _, g := range groups {
		row := []string{cmp.Or(screen.Short(g.Key), "(none)")}
		for _, n := range [...]int{g.Runs, g.Patches[fold.Promoted], g.Patches[fold.Rejected], g.Reverted} {
			row = append(row, fmt.Sprint(n))
		}
		used := g.Usage
		rows = append(rows, append(row, percent(g.PromotionRate, "", "-"), fmt.Sprint(used.Calls), tokens(used.InputTokens), tokens(used.OutputTokens), used.CostText()))
	}
	return rows
}

func tokens(n int64) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}

func printPromotions(out *screen.Screen, trend []lineage.Period) {
	if len(trend) < 2 {
		return
	}
	out.Line("")
	out.Line("Trend of promotions")
	for _, p := range trend {
		share := float64(p.Promoted) / float64(p.Patches)
		bar := strings.Repeat("#", int(share*20+0.5))
		out.Line("  %s to %s  %-20s %3.0f%%  %d of %d", screen.Day(p.SinceMS), screen.Day(p.UntilMS), bar, 100*share, p.Promoted, p.Patches)
	}
}

func printScores(out *screen.Screen, trends []lineage.ScoreTrend) {
	const listed = 10
	var rows [][]string
	for _, t := range trends[:min(len(trends), listed)] {
		means := make([]string, len(t.Means))
		for i, mean := range t.Means {
			means[i] = fmt.Sprintf("%.4g", mean)
		}
		note := plain.Count(t.Evals, "eval") + ", " + plain.Count(t.Regressions, "regression")
		if t.LowerIsBetter {
			note += ", lower is better"
		}
		rows = append(rows, []string{plain.Clip(t.Name, 50), strings.Join(means, " -> "), note})
	}
	if len(trends) > listed {
		rows = append(rows, []string{fmt.Sprintf("and %d more, which --json lists", len(trends)-listed)})
	}
	out.Section("Trend of scores, without rejected work", rows)
}

func total[K comparable](of map[K]int) (sum int) {
	for _, n := range of {
		sum += n
	}
	return sum
}
