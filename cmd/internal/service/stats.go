package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// Stats asks for the track record.
type Stats struct {
	Goal fold.ID `key:"goal" help:"count only the work for this goal (<ID>)"`
}

func (Stats) about() About {
	return reading(Stream, "stats", "Show the track record: runs, promotions, evals and their trend", `--goal "$goal"`)
}

func (r Stats) do(_ context.Context, c *call) (lineage.TrackRecord, error) {
	return lineage.Stats(c.graph, r.Goal)
}

func (Stats) print(out *screen.Screen, t lineage.TrackRecord) {
	percent := func(rate *float64, of string) string {
		if rate == nil {
			return "none yet"
		}
		return fmt.Sprintf("%.0f%% %s", 100**rate, of)
	}
	out.Table("", [][]string{
		{"runs", fmt.Sprintf("%d (%d open)", t.Runs, t.OpenRuns)},
		{"patches", fmt.Sprint(total(t.Patches), screen.Aside(screen.Counts(t.Patches)))},
		{"promotion rate", percent(t.PromotionRate, "of those promoted or rejected")},
		{"evals", fmt.Sprint(total(t.Evals), screen.Aside(screen.Counts(t.Evals)))},
		{"eval pass rate", percent(t.EvalPassRate, "of those with a result")},
	})
	if len(t.Trend) < 2 {
		return
	}
	out.Line("")
	out.Line("Trend of promotions")
	for _, p := range t.Trend {
		share := float64(p.Promoted) / float64(p.Patches)
		bar := strings.Repeat("#", int(share*20+0.5))
		out.Line("  %s to %s  %-20s %3.0f%%  %d of %d", screen.Day(p.SinceMS), screen.Day(p.UntilMS), bar, 100*share, p.Promoted, p.Patches)
	}
}

func total[K comparable](of map[K]int) (sum int) {
	for _, n := range of {
		sum += n
	}
	return sum
}
