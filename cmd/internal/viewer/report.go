package viewer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/report"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// period is some whole days that end with the latest event, and not today, so that an agent at rest still has a report.
type period struct {
	Name  string `json:"name"`  // a number of days, or "all"
	Since string `json:"since"` // a date, as the report command takes it
}

// periodsOf returns the periods that differ, the shortest first.
func periodsOf(g *fold.Graph) (periods []period) {
	last := time.UnixMilli(report.LatestMS(g))
	for _, days := range [...]int{7, 30} {
		since := last.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
		if g.EventsBefore(since) > 0 {
			periods = append(periods, period{strconv.Itoa(days), since.Format(time.DateOnly)})
		}
	}
	return append(periods, period{"all", "1970-01-01"})
}

// account is the report of a period, as the overview shows it.
type account struct {
	Stats    lineage.TrackRecord `json:"stats"`
	Series   int                 `json:"series"` // how many trends of scores there are
	Failures int                 `json:"failures"`
	Cost     string              `json:"cost"` // in words, since it may be unknown
	Days     []dayOfUse          `json:"days"`
	Note     string              `json:"note"` // what is missing from it

	// lists has its sections, and groups the members of the groups in them.
	lists, groups map[string]list
}

// withSeries returns the account with only the first trends of scores.
func (a account) withSeries(limit int) account {
	a.Stats.Scores = a.Stats.Scores[:min(limit, a.Series)]
	return a
}

// dayOfUse is the model calls of one day.
type dayOfUse struct {
	Day   string        `json:"day"`
	Usage lineage.Usage `json:"usage"`
	Cost  string        `json:"cost"`
}

// overview has the parts of the first page, each worked out at most once.
type overview struct {
	accounts map[string]func() (account, error) // by the name of their period
	lists    map[string]func() list             // those that belong to no period
}

func (v *view) newOverview(ctx context.Context) overview {
	o := overview{
		accounts: map[string]func() (account, error){},
		lists:    map[string]func() list{"goals": sync.OnceValue(v.goals), "failures": sync.OnceValue(v.openFailures)},
	}
	for _, p := range periodsOf(v.g) {
		o.accounts[p.Name] = keepSuccess(func() (account, error) { return v.makeAccount(ctx, p) })
	}
	return o
}

func (o overview) account(period string) (account, error) {
	if o.accounts[period] == nil {
		return account{}, fmt.Errorf("period %.40q %w", period, eventlog.ErrNotFound)
	}
	return o.accounts[period]()
}

// list returns a list of a period's account, or with no period one of the others. A group may have gone since the page asked.
func (o overview) list(period, name string) (list, error) {
	if period == "" && o.lists[name] != nil {
		return o.lists[name](), nil
	}
	a, err := o.account(period)
	if err != nil {
		return list{}, err
	}
	if section, found := a.lists[name]; found {
		return section, nil
	}
	return a.groups[name], nil
}

func (v *view) makeAccount(ctx context.Context, p period) (account, error) {
	var request service.Report
	if err := request.Since.UnmarshalText([]byte(p.Since)); err != nil {
		return account{}, err
	}
	source := v.on(v.g)
	if v.opts.At != "" { // what waits is judged from that moment
		source = v.service.In(service.Scope{At: v.opts.At})
	}
	r, err := service.Do(ctx, source, request)
	if r == nil || err != nil && !errors.Is(err, eventlog.ErrDamaged) {
		return account{}, err
	}
	a := account{Stats: r.Stats, Series: len(r.Stats.Scores), Failures: r.Failures, Cost: r.Stats.Usage.CostText(), Days: []dayOfUse{}}
	a.lists, a.groups = v.listsOf(r)
	if err != nil {
		a.Note = "The memory is left out: " + v.portable(err.Error())
	}
	if r.Stats.Usage.Calls == 0 {
		return a, nil
	}
	daily := service.Stats{By: "day"}
	daily.Since = request.Since
	stats, err := service.Do(ctx, v.on(v.g), daily)
	for _, day := range stats.Groups {
		if day.Usage.Calls > 0 {
			a.Days = append(a.Days, dayOfUse{day.Key, day.Usage, day.Usage.CostText()})
		}
	}
	return a, err
}

func (v *view) listsOf(r *report.Report) (lists, groups map[string]list) {
	if !v.recollection.isOpen() {
		r.Learned, r.Waiting = nil, slices.DeleteFunc(r.Waiting, func(item report.Item) bool { return item.Kind == "fact" })
	}
	groups = map[string]list{}
	lists = map[string]list{
		"waiting": listOf(r.Waiting, v.waitingRow), "reverted": listOf(r.Reverted, v.patchRow), "promoted": listOf(r.Promoted, v.patchRow),
		"undecided": listOf(r.Undecided, v.patchRow), "regressions": listOf(r.Regressions, v.regressionRow), "learned": listOf(r.Learned, factRow),
	}
	group := func(name string, clusters []report.Cluster, size func(report.Cluster) string) {
		rows := make([]row, len(clusters))
		for i, c := range clusters {
			rows[i] = v.rowOf(c.IDs[0])
			if c.Count > 1 {
				members := fmt.Sprint(name, " ", c.By, " ", c.IDs[c.Count-1]) // by the oldest, so that the name lasts as the group grows
				groups[members] = listOf(c.IDs, v.rowOf)
				rows[i] = row{Brief: lineage.Brief{Title: plain.Clip(c.Label, titleLimit), Facts: []string{size(c)}, Origin: rows[i].Origin}, Members: members}
			}
		}
		lists[name] = listOf(rows, func(r row) row { return r })
	}
	group("rejections", r.Rejections, func(c report.Cluster) string { return plain.Count(c.Count, "patch") })
	group("recurring", r.Recurring, func(c report.Cluster) string { return fmt.Sprintf("%d times, %d open", c.Count, c.Open) })
	return lists, groups
}

// patchRow is dated by when its patch got its status.
func (v *view) patchRow(item report.Item) row {
	r := v.rowOf(item.ID)
	r.Origin.TimeMS, r.Reason, r.Details = item.TimeMS, item.Reason, nil
	return r
}

func (v *view) waitingRow(item report.Item) row {
	b := lineage.Brief{ID: item.ID, Kind: item.Kind, Title: plain.Clip(item.Title, titleLimit), Facts: []string{item.Reason}}
	b.Origin, _ = v.g.Origin(item.ID)
	b.Origin.TimeMS = item.TimeMS
	return row{Brief: b}
}

func (v *view) regressionRow(worse report.Regression) row {
	r := v.rowOf(worse.Eval)
	r.Title, r.Facts, r.Details = plain.Clip(worse.Name, titleLimit), []string{fmt.Sprintf("%v to %v", *worse.Before, worse.Score.Score)}, nil
	if worse.Latest != worse.Score.Score {
		r.Facts = append(r.Facts, fmt.Sprintf("later %v", worse.Latest))
	}
	r.Reason = screen.Join(" in ", v.rowOf(worse.Patch).Title, string(worse.Run))
	return r
}

func factRow(f memory.Fact) row {
	b := lineage.Brief{ID: fold.ID(f.ID), Kind: "fact", Title: plain.Clip(f.Headline(), titleLimit), Origin: fold.Origin{TimeMS: f.TimeMS}}
	return row{Brief: b, verdict: verdict{Reason: f.Doubt()}}
}
