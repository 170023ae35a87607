package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) factsCommand() *cobra.Command {
	return a.parent("facts", "List, show and tag facts", a.factsListCommand(), a.factsShowCommand(), a.factsTagCommand())
}

// filterFlags adds the flags of a listing, and returns what reads them.
func (a *app) filterFlags(cmd *cobra.Command, f *memory.Filter, limit int) func() error {
	var since, until string
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Tags, "tag", nil, "only those with this tag; may be repeated")
	flags.StringVar(&since, "since", "", "only those written since `WHEN`: a date, a time, or an age such as 12h, 7d or 2w")
	flags.StringVar(&until, "until", "", "only those written up to `WHEN`; a date includes that day")
	flags.IntVar(&f.Limit, "limit", limit, "at most `N`; 0 is no limit")
	return func() error {
		var sinceErr, untilErr error
		f.Since, sinceErr = parseSince(since)
		f.Until, untilErr = parseUntil(until)
		f.Tags, f.Run = commaSeparated(f.Tags), ledger.ID(a.run)
		return cmp.Or(sinceErr, untilErr, notNegative("limit", f.Limit))
	}
}

// parseUntil is parseSince, but a date is the end of that day.
func parseUntil(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	return parseSince(text)
}

func (a *app) factsListCommand() *cobra.Command {
	var f memory.Filter
	var readFlags func() error
	cmd := a.recalling(spec{use: "list", short: "List facts, newest first", example: "facts list --kind lesson --since 7d"},
		func(ctx context.Context, m *memory.Memory, _ []string) error {
			if err := readFlags(); err != nil {
				return err
			}
			facts, err := m.List(ctx, f)
			if err != nil {
				return err
			}
			return result(a, facts, func() { a.listing(factRows(facts), "no facts to list") })
		})
	readFlags = a.filterFlags(cmd, &f, 20)
	cmd.Flags().StringVar(&f.Kind, "kind", "", "only this kind")
	cmd.Flags().BoolVar(&f.All, "all", false, "superseded and forgotten ones too")
	return cmd
}

func factRows(facts []memory.Fact) (rows [][]string) {
	for _, f := range facts {
		rows = append(rows, []string{f.ID, cmp.Or(f.Kind, "-"), factTime(f.TimeMS), joinPresent([]string{factFlag(f), short(f.Headline()), hashTags(f.Tags)}, " ")})
	}
	return rows
}

func factHeading(f memory.Fact) []string {
	return []string{cmp.Or(f.Entity, f.ID), f.Kind, factTime(f.TimeMS), hashTags(f.Tags), factFlag(f)}
}

func factTime(ms int64) string {
	if ms == 0 {
		return "undated"
	}
	return when(ms)
}

func factFlag(f memory.Fact) string {
	if len(f.Conflicts) > 0 {
		return "[in conflict with " + strings.Join(f.Conflicts, ", ") + "]"
	} else if f.Status != memory.Live && f.Kind != "retraction" {
		return "[" + string(f.Status) + "]"
	}
	return ""
}

func hashTags(tags []string) string {
	if len(tags) == 0 {
		return ""
	}
	return "#" + strings.Join(tags, " #")
}

func (a *app) factsShowCommand() *cobra.Command {
	return a.recalling(spec{use: "show ID", short: "Show a fact with its versions, tags and links", example: `facts show "$fact"`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, m *memory.Memory, args []string) error {
			d, err := m.Show(ctx, args[0])
			if err != nil {
				return err
			}
			return result(a, d, func() {
				a.printFields([][]string{
					{"id", d.ID}, {"entity", d.Entity}, {"title", d.Title}, {"kind", d.Kind}, {"tags", strings.Join(d.Tags, ", ")}, {"status", string(d.Status)},
					{"conflict", conflict(d.Conflicts, "forget the version that is wrong")}, {"written", factTime(d.TimeMS)}, {"learned in", strings.Join(d.DerivedFrom, ", ")},
				}, d.Extra, d.Text)
				if len(d.Chain) > 1 {
					a.printSection("Versions, oldest first", factRows(d.Chain))
				}
				a.printSection("Relations", relationRows(d.Relations))
			})
		})
}

func conflict(others []string, remedy string) string {
	if len(others) == 0 {
		return ""
	}
	return strings.Join(others, ", ") + " is live too; " + remedy
}

// printFields prints the rows that have a value, the extra fields, and a text.
func (a *app) printFields(rows [][]string, extra map[string]json.RawMessage, text string) {
	rows = slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		value := string(extra[name])
		_ = json.Unmarshal(extra[name], &value) // a string is shown without its quotes
		rows = append(rows, []string{name, value})
	}
	if a.table("", rows); text != "" {
		a.printf("")
	}
	for line := range strings.Lines(text) {
		a.printf("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

func (a *app) printSection(title string, rows [][]string) {
	if len(rows) > 0 {
		a.printf("")
		a.printf("%s", title)
		a.table("  ", rows)
	}
}

func (a *app) factsTagCommand() *cobra.Command {
	var add, remove []string
	cmd := a.learning(spec{use: "tag ID", short: "Change a fact's tags, and print the id of the new version", example: `facts tag "$fact" --add billing --remove draft`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, m *memory.Memory, args []string) (memory.Receipt, error) {
			return m.Retag(ctx, args[0], commaSeparated(add), commaSeparated(remove))
		})
	cmd.Flags().StringArrayVar(&add, "add", nil, "a `TAG` to add; may be repeated")
	cmd.Flags().StringArrayVar(&remove, "remove", nil, "a `TAG` to remove; may be repeated")
	cmd.MarkFlagsOneRequired("add", "remove")
	return cmd
}
