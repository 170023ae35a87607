package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) entityCommand() *cobra.Command {
	return a.parent("entity", "Set, show and list the things that the agent knows about", a.entitySetCommand(), a.entityShowCommand(), a.entityListCommand())
}

func (a *app) entitySetCommand() *cobra.Command {
	var c memory.EntityChange
	var body string
	var fields, unset []string
	var cmd *cobra.Command
	cmd = a.learning(spec{
		use: "set KEY", short: "Create an entity, or change the one with this key or alias", args: cobra.ExactArgs(1),
		example: `entity set postgres --label PostgreSQL --type technology --alias pg --field version=17`,
	}, func(ctx context.Context, m *memory.Memory, args []string) (_ memory.Receipt, err error) {
		c.Name = args[0]
		if c.Extra, err = extraFields(fields, unset); err == nil && cmd.Flags().Changed("body") {
			body, err = a.textOrStdin(body)
			c.Body = &body
		}
		if err != nil {
			return memory.Receipt{}, err
		}
		return m.SetEntity(ctx, c)
	})
	flags := cmd.Flags()
	flags.StringVar(&c.Label, "label", "", "its name for people")
	flags.StringVar(&c.Type, "type", "", "what sort of thing it is, such as service, person or concept")
	flags.StringVar(&body, "body", "", "what is known about it (`TEXT`, or - for stdin)")
	flags.StringArrayVar(&c.Aliases, "alias", nil, "add another `NAME` for it; may be repeated")
	flags.StringArrayVar(&c.Sources, "source", nil, "add where this is known from (`TEXT`); may be repeated")
	flags.StringArrayVar(&fields, "field", nil, "set an extra field (`NAME=VALUE`), to JSON if VALUE is that and otherwise to text; may be repeated")
	flags.StringArrayVar(&c.RemoveAliases, "remove-alias", nil, "remove an alias (`NAME`)")
	flags.StringArrayVar(&c.RemoveSources, "remove-source", nil, "remove a source (`TEXT`)")
	flags.StringArrayVar(&unset, "remove-field", nil, "remove an extra field (`NAME`)")
	return cmd
}

func extraFields(set, unset []string) (map[string]json.RawMessage, error) {
	extra := map[string]json.RawMessage{}
	for _, name := range unset {
		extra[name] = nil
	}
	for _, field := range set {
		name, value, ok := strings.Cut(field, "=")
		if !ok {
			return nil, usage("--field %q is not NAME=VALUE", field)
		} else if extra[name] = []byte(value); !json.Valid(extra[name]) {
			extra[name] = rawjson.AppendString(nil, value)
		}
	}
	return extra, nil
}

// entityView is an entity and its neighbours.
type entityView struct {
	memory.Entity
	Relations []memory.Relation `json:"relations"`
}

func (a *app) entityShowCommand() *cobra.Command {
	var w memory.Walk
	var reverse, both bool
	var asOf string
	cmd := a.recalling(spec{use: "show KEY", short: "Show an entity and its neighbours", example: "entity show postgres --reverse --hops 2", args: cobra.ExactArgs(1)},
		func(ctx context.Context, m *memory.Memory, args []string) (err error) {
			if w.AsOf, err = parseUntil(asOf); err != nil {
				return err
			} else if w.Hops < 1 {
				return usage("--hops must be 1 or more")
			} else if reverse {
				w.Direction = memory.Reverse
			} else if both {
				w.Direction = memory.Both
			}
			v, err := viewEntity(ctx, m, args[0], w)
			if err != nil {
				return err
			}
			return result(a, v, func() { a.printEntity(v, w) })
		})
	flags := cmd.Flags()
	flags.IntVar(&w.Hops, "hops", 1, "follow relations for `N` steps")
	flags.BoolVar(&reverse, "reverse", false, "follow the relations that lead to it, and not those from it")
	flags.BoolVar(&both, "both", false, "follow relations in both directions")
	flags.StringVar(&w.Type, "type", "", "follow only relations of this type")
	flags.BoolVar(&w.All, "all", false, "ended relations too")
	flags.StringVar(&asOf, "as-of", "", "the relations that held at `WHEN`: a time, an age, or the end of a date")
	cmd.MarkFlagsMutuallyExclusive("reverse", "both")
	return cmd
}

// viewEntity also shows the neighbours of a fact, and of a key that only relations have.
func viewEntity(ctx context.Context, m *memory.Memory, name string, w memory.Walk) (v entityView, err error) {
	v.Entity, err = m.Entity(ctx, name)
	if errors.Is(err, ledger.ErrNotFound) {
		if d, showErr := m.Show(ctx, name); showErr == nil && d.Entity != "" {
			return v, fmt.Errorf("entity %q %w: it was forgotten; `foldlog facts show %s` has its history", name, ledger.ErrNotFound, d.ID)
		} else if relations, walkErr := m.Neighbours(ctx, name, w); walkErr == nil {
			return entityView{memory.Entity{ID: d.ID, Key: name, Label: d.Headline(), Aliases: []string{}, Sources: []string{}}, relations}, nil
		}
	} else if err == nil {
		v.Relations, err = m.Neighbours(ctx, v.ID, w)
	}
	return v, err
}

func (a *app) printEntity(v entityView, w memory.Walk) {
	rows := [][]string{
		{"key", v.Key}, {"label", v.Label}, {"type", v.Type}, {"aliases", strings.Join(v.Aliases, ", ")}, {"tags", strings.Join(v.Tags, ", ")},
		{"sources", strings.Join(v.Sources, ", ")}, {"conflict", conflict(v.Conflicts, "`facts show` has both, and the next `entity set` settles it")},
	}
	if v.ID == "" {
		rows = append(rows, []string{"note", "only relations name it; `entity set` describes it"})
	} else if v.UpdatedMS != 0 {
		rows = append(rows, []string{"created", when(v.CreatedMS)}, []string{"updated", when(v.UpdatedMS)})
	}
	a.printFields(rows, v.Extra, v.Body)
	title := map[memory.Direction]string{memory.Outgoing: "Relations from it", memory.Reverse: "Relations to it", memory.Both: "Relations from and to it"}[w.Direction]
	if a.printSection(title, relationRows(v.Relations)); len(v.Relations) == 0 {
		a.printf("")
		a.printf("%s: none", title)
	}
}

func relationRows(relations []memory.Relation) (rows [][]string) {
	for _, r := range relations {
		period := "since " + when(r.SinceMS)[:10]
		if r.Status == memory.Ended {
			period = when(r.SinceMS)[:10] + ", ended " + when(r.UntilMS)[:10]
		}
		label, note := "", r.Note
		if heading, rest, _ := strings.Cut(note, "\n"); strings.HasPrefix(heading, "#") && rest != "" {
			note = rest
		}
		if r.Label != r.From && r.Label != r.To {
			label = "(" + short(cmp.Or(r.Label, "no such entity")) + ")"
		}
		row := []string{r.From + " " + r.Type + " " + r.To, period, joinPresent([]string{label, short(note)}, " ")}
		if relations[len(relations)-1].Hop > 1 {
			row = append([]string{fmt.Sprint("hop ", r.Hop)}, row...)
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *app) entityListCommand() *cobra.Command {
	var f memory.Filter
	var readFlags func() error
	cmd := a.recalling(spec{use: "list", short: "List entities, the last changed first", example: "entity list --type service"},
		func(ctx context.Context, m *memory.Memory, _ []string) error {
			if err := readFlags(); err != nil {
				return err
			}
			entities, err := m.Entities(ctx, f)
			if err != nil {
				return err
			}
			return result(a, entities, func() {
				var rows [][]string
				for _, e := range entities {
					flag := factFlag(memory.Fact{Status: memory.Live, Conflicts: e.Conflicts})
					rows = append(rows, []string{e.Key, cmp.Or(e.Type, "-"), when(e.UpdatedMS), joinPresent([]string{flag, short(e.Label)}, " ") + parenthesised(strings.Join(e.Aliases, ", "))})
				}
				a.listing(rows, "no entities to list")
			})
		})
	readFlags = a.filterFlags(cmd, &f, 0)
	cmd.Flags().StringVar(&f.Kind, "type", "", "only this type")
	return cmd
}

func (a *app) relateCommand() *cobra.Command {
	var link memory.RelationChange
	cmd := a.learning(spec{use: "relate FROM TYPE TO", short: "Join two entities or facts, or end their relation", example: `relate billing depends-on postgres --note "for invoices"`, args: cobra.ExactArgs(3)},
		func(ctx context.Context, m *memory.Memory, args []string) (memory.Receipt, error) {
			link.From, link.Type, link.To = args[0], args[1], args[2]
			r, err := m.Relate(ctx, link)
			if errors.Is(err, ledger.ErrNotFound) && !link.End {
				err = fmt.Errorf("%w\n`foldlog entity set KEY` creates an entity", err)
			}
			return r, err
		})
	cmd.Flags().StringVar(&link.Note, "note", "", "what is known about the relation, or why it ends")
	cmd.Flags().BoolVar(&link.End, "end", false, "the relation no longer holds")
	return cmd
}
