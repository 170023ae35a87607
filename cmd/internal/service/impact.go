package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/lineage"
)

type impact struct {
	ID    fold.ID `key:"id,required" help:"a node, a run or a fact"`
	Depth int     `key:"depth" min:"0" help:"go at most <N> steps from the node; 0 is no limit"`
	All   bool    `key:"all,shell" help:"list every node, and not only the newest of each kind"`
}

func (impact) about() About {
	return reading(Stream, "impact ID", "List what rests on a node or a fact", `"$failure"`)
}

func (r impact) do(ctx context.Context, c *call) ([]lineage.Dependent, error) {
	id, opts, err := c.subject(ctx, r.ID, false)
	if err != nil {
		return nil, err
	}
	opts.Depth = r.Depth
	return opts.Impact(c.graph, id)
}

func (r impact) print(out *screen.Screen, found []lineage.Dependent) {
	if len(found) == 0 {
		out.Line("Nothing rests on %s.", r.ID)
		return
	}
	out.Line("Resting on %s: %s", r.ID, plain.Count(len(found), "node"))
	var kinds []string
	byKind := map[string][]lineage.Dependent{}
	for _, d := range found {
		if byKind[d.Kind] == nil {
			kinds = append(kinds, d.Kind)
		}
		byKind[d.Kind] = append(byKind[d.Kind], d)
	}
	for _, kind := range kinds {
		r.printKind(out, kind, byKind[kind])
	}
}

func (r impact) printKind(out *screen.Screen, kind string, list []lineage.Dependent) {
	const newest = 5
	statuses := map[fold.Status]int{}
	for _, d := range list {
		statuses[d.Status]++
	}
	heading := plain.Count(len(list), strings.ReplaceAll(kind, "_", " ")) + screen.Aside(screen.Counts(statuses))
	if !r.All && len(list) > newest {
		heading += fmt.Sprintf("; the newest %d, with %d left out (--all lists them)", newest, len(list)-newest)
		slices.SortFunc(list, func(x, y lineage.Dependent) int { return x.Origin.Seq - y.Origin.Seq })
		list = list[len(list)-newest:]
	}
	var rows [][]string
	for _, d := range list {
		title := cmp.Or(d.Title, strings.Join(d.Details, " "))
		row := []string{string(d.ID), cmp.Or(string(d.Status), "-"), d.Role + " " + string(d.On), screen.Short(title)}
		if kind == "fact" {
			row = append(row, d.Facts...)
		}
		rows = append(rows, row)
	}
	out.Section(heading, rows)
}
