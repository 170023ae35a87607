package viewer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/fold"
)

// rowsNamed is how many rows at the head of each list get their stories before newer nodes do.
const rowsNamed = 12

// fewestMembers is how many rows a group has when the groups have used up their room.
const fewestMembers = 4

// firstPage packs the overview as it opens, and returns the nodes at the heads of its lists.
func (e *exporter) firstPage() (named []fold.ID, err error) {
	for page := 0; page == 0 || page < e.runPages && page*runsPerPage < len(e.stops); page++ {
		rows, err := e.runs(page)
		if err != nil {
			return nil, err
		}
		e.pieces.add(fmt.Sprint("runs-", page), rows)
	}
	named = e.packLists("", map[string]list{"goals": e.overview.lists["goals"](), "failures": e.overview.lists["failures"]()}, nil)
	reported, err := e.packPeriod(periodsOf(e.g)[0])
	return append(named, reported...), err
}

func (e *exporter) packPeriod(p period) (named []fold.ID, err error) {
	a, err := e.overview.account(p.Name)
	if err != nil {
		return nil, err
	}
	if a.Series > e.rows {
		e.shortLists++
	}
	e.pieces.add("report-"+p.Name, a.withSeries(e.rows))
	return e.packLists(p.Name, a.lists, a.groups), nil
}

// storiesAndPeriods packs the stories, and the longer periods, whose reports are worked out meanwhile.
func (e *exporter) storiesAndPeriods(ctx context.Context, oldest int, named []fold.ID) error {
	longer := periodsOf(e.g)[1:]
	var reporting sync.WaitGroup
	defer reporting.Wait()
	reporting.Go(func() {
		for _, p := range longer {
			_, _ = e.overview.account(p.Name) // packPeriod meets the error again
		}
	})
	if err := cmp.Or(e.stories(ctx, newPast(e.view, oldest), named), e.tracks(ctx)); err != nil {
		return err
	}
	for _, p := range longer {
		if _, err := e.packPeriod(p); err != nil {
			return err
		}
	}
	return nil
}

// packLists packs the lists of a period. The groups, of which there may be very many, share the room of one list for all but their first rows.
func (e *exporter) packLists(period string, lists, groups map[string]list) (named []fold.ID) {
	packed, room := map[string]listing{}, e.rows
	pack := func(name string, l list, limit int) []row {
		packed[name] = l.first(limit)
		if l.total > limit {
			e.shortLists++
		}
		return packed[name].Items
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		for i, r := range pack(name, lists[name], e.rows) {
			if r.Members != "" {
				room -= len(pack(r.Members, groups[r.Members], max(room, min(e.rows, fewestMembers))))
			} else if r.Kind == "fact" {
				e.namedMemos = append(e.namedMemos, string(r.ID))
			}
			if i < rowsNamed {
				named = append(named, r.ID)
			}
		}
	}
	e.pieces.add("lists-"+period, packed)
	return named
}

// tracks packs the track records of the first goals, and of the one that the page opens on.
func (e *exporter) tracks(ctx context.Context) error {
	goals, tracks := e.overview.lists["goals"]().first(e.bounds.goals).Items, []track{}
	if start := e.rowOf(e.opts.Start); start.Kind == fold.KindGoal && !slices.ContainsFunc(goals, func(r row) bool { return r.ID == start.ID }) {
		goals = append(goals, start)
	}
	for _, goal := range goals {
		found, err := e.track(ctx, goal.ID)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		tracks = append(tracks, found)
	}
	e.pieces.add("tracks", tracks)
	return nil
}
