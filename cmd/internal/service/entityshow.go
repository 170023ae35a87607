package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// ShowEntity asks for an entity and its neighbours. It also takes a fact, and a key that only relations have.
type ShowEntity struct {
	Key     string `key:"key,required" help:"its key or an alias"`
	Hops    int    `key:"hops" default:"1" min:"1" help:"follow relations for <N> steps"`
	Reverse bool   `key:"reverse" help:"follow the relations that lead to it, and not those from it"`
	Both    bool   `key:"both" help:"follow relations in both directions"`
	Type    string `key:"rel" flag:"type" help:"follow only relations of this type"`
	All     bool   `key:"all" help:"ended relations too"`
	AsOf    until  `key:"as-of" help:"the relations that held at <WHEN>: a time, an age, or the end of a date"`
}

// Neighbourhood is an entity and the relations around it.
type Neighbourhood struct {
	memory.Entity
	Relations []memory.Relation `json:"relations"`
}

func (ShowEntity) about() About {
	return recalling(Stream, "entity show KEY", "Show an entity and its neighbours", "postgres --reverse --hops 2")
}

func (r ShowEntity) direction() (memory.Direction, string) {
	switch {
	case r.Reverse:
		return memory.Reverse, "Relations to it"
	case r.Both:
		return memory.Both, "Relations from and to it"
	}
	return memory.Outgoing, "Relations from it"
}

func (r ShowEntity) do(ctx context.Context, c *call) (Neighbourhood, error) {
	if r.Reverse && r.Both {
		return Neighbourhood{}, Usage("choose one of reverse and both")
	}
	direction, _ := r.direction()
	walk := memory.Walk{Hops: r.Hops, Direction: direction, Type: r.Type, All: r.All, AsOf: time.Time(r.AsOf)}
	entity, err := c.memory.Entity(ctx, r.Key)
	if err == nil {
		relations, err := c.memory.Neighbours(ctx, entity.ID, walk)
		return Neighbourhood{entity, relations}, err
	}
	if !errors.Is(err, ledger.ErrNotFound) {
		return Neighbourhood{}, err
	}
	fact, _ := c.memory.Show(ctx, r.Key)
	if fact.Entity != "" {
		forgotten := fmt.Errorf("entity %q %w: it was forgotten", r.Key, ledger.ErrNotFound)
		return Neighbourhood{}, remedy.Run(forgotten, "see its history", "foldlog", "facts", "show", fact.ID)
	}
	relations, unrelated := c.memory.Neighbours(ctx, r.Key, walk)
	if unrelated != nil {
		return Neighbourhood{}, err
	}
	return Neighbourhood{memory.Entity{ID: fact.ID, Key: r.Key, Label: fact.Headline(), Aliases: []string{}, Sources: []string{}}, relations}, nil
}

func (r ShowEntity) print(out *screen.Screen, n Neighbourhood) {
	pairs := [][]string{
		{"key", n.Key}, {"label", n.Label}, {"type", n.Type}, {"aliases", strings.Join(n.Aliases, ", ")}, {"tags", strings.Join(n.Tags, ", ")},
		{"sources", strings.Join(n.Sources, ", ")}, {"conflict", conflict(n.Conflicts, "`facts show` has both, and the next `entity set` settles it")},
	}
	if n.ID == "" {
		pairs = append(pairs, []string{"note", "only relations name it; `entity set` describes it"})
	} else if n.UpdatedMS != 0 {
		pairs = append(pairs, []string{"created", screen.Time(n.CreatedMS)}, []string{"updated", screen.Time(n.UpdatedMS)})
	}
	out.Record(withExtra(pairs, n.Extra), n.Body)
	_, title := r.direction()
	out.Section(title, relationRows(n.Relations))
	if len(n.Relations) == 0 {
		out.Line("")
		out.Line("%s: none", title)
	}
}

func relationRows(relations []memory.Relation) (rows [][]string) {
	for _, r := range relations {
		period := "since " + screen.Day(r.SinceMS)
		if r.Status == memory.Ended {
			period = screen.Day(r.SinceMS) + ", ended " + screen.Day(r.UntilMS)
		}
		label, note := "", r.Note
		if heading, rest, _ := strings.Cut(note, "\n"); strings.HasPrefix(heading, "#") && rest != "" {
			note = rest
		}
		if r.Label != r.From && r.Label != r.To {
			label = "(" + screen.Short(cmp.Or(r.Label, "no such entity")) + ")"
		}
		row := []string{r.From + " " + r.Type + " " + r.To, period, screen.Join(" ", label, screen.Short(note))}
		if relations[len(relations)-1].Hop > 1 {
			row = append([]string{fmt.Sprint("hop ", r.Hop)}, row...)
		}
		rows = append(rows, row)
	}
	return rows
}
