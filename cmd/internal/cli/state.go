package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) stateCommand() *cobra.Command {
	get := a.reading(spec{use: "get KEY", short: "Print a state document; --json adds its revision", example: "state get loop", args: cobra.ExactArgs(1)},
		func(_ context.Context, g *fold.Graph, args []string) error {
			r, err := a.ledger.State(g, args[0])
			if err != nil {
				return err
			} else if a.json {
				return printJSON(a, r)
			}
			return printJSON(a, r.Value)
		})
	list := a.reading(spec{use: "list", short: "List the state documents", example: "state list"}, a.listState)
	return a.parent("state", "Keep named JSON documents of working state", get, a.setStateCommand(), list, a.stateHistoryCommand())
}

// maxStateInput leaves room for the indentation of the largest document.
const maxStateInput = 64 << 20

func (a *app) setStateCommand() *cobra.Command {
	var change ledger.StateChange
	var ifRevision int
	var cmd *cobra.Command
	cmd = a.writing(spec{use: "set KEY", short: "Save the JSON on stdin, and print its revision", example: "state set loop --if-revision 3 < loop.json", args: cobra.ExactArgs(1)},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			value, err := io.ReadAll(io.LimitReader(a.stdin, maxStateInput))
			if err != nil {
				return err
			}
			if change.Key, change.Value = args[0], envelope.TrimBOM(value); cmd.Flags().Changed("if-revision") {
				change.IfRevision = &ifRevision
			}
			if change.Ephemeral != nil {
				change.Ephemeral = slices.DeleteFunc(change.Ephemeral, func(path string) bool { return path == "" })
			}
			r, err := a.session(l).Recorder(ctx)
			if err != nil {
				return err
			}
			saved := struct {
				Key      string `json:"key"`
				Revision int    `json:"revision"`
			}{Key: change.Key}
			if saved.Revision, err = r.SetState(ctx, change); err != nil {
				return err
			}
			return result(a, saved, func() { a.printf("%d", saved.Revision) })
		})
	flags := cmd.Flags()
	flags.IntVar(&ifRevision, "if-revision", 0, "refuse unless the document is at revision `N`; 0 means absent")
	flags.StringArrayVar(&change.Ephemeral, "ephemeral", nil, "a dotted `PATH` never to write; may be repeated, and holds for later calls that give none")
	flags.IntVar(&change.SchemaVersion, "schema-version", 0, "the version of its schema (`N`), which may only rise")
	return cmd
}

func (a *app) listState(_ context.Context, g *fold.Graph, _ []string) error {
	type entry struct {
		Key           string `json:"key"`
		Revision      int    `json:"revision"`
		SchemaVersion int    `json:"schema_version"`
		Bytes         int    `json:"bytes"`
		TimeMS        int64  `json:"ts_ms"`
	}
	entries := []entry{}
	var unread error
	for node := range g.Newest(fold.KindState) {
		r, err := a.ledger.State(g, node.Text("name"))
		if err != nil { // the others are still listed
			unread = errors.Join(unread, err)
			continue
		}
		entries = append(entries, entry{r.Key, r.Revision, r.SchemaVersion, len(r.Value), r.Origin.TimeMS})
	}
	slices.SortFunc(entries, func(x, y entry) int { return strings.Compare(x.Key, y.Key) })
	return errors.Join(result(a, entries, func() {
		rows := [][]string{{"KEY", "REVISION", "SCHEMA", "BYTES", "SAVED"}}
		for _, e := range entries {
			rows = append(rows, []string{e.Key, strconv.Itoa(e.Revision), strconv.Itoa(e.SchemaVersion), strconv.Itoa(e.Bytes), when(e.TimeMS)})
		}
		if len(entries) == 0 && unread == nil {
			rows = [][]string{{"No state documents."}}
		}
		a.table("", rows)
	}), unread)
}

func (a *app) stateHistoryCommand() *cobra.Command {
	var limit int
	cmd := a.reading(spec{use: "history KEY", short: "List a document's revisions, newest first", example: "state history loop", args: cobra.ExactArgs(1)},
		func(_ context.Context, g *fold.Graph, args []string) error {
			if err := notNegative("limit", limit); err != nil {
				return err
			}
			var history []ledger.Revision
			for r, err := range a.ledger.StateHistory(g, args[0]) {
				if err != nil {
					return err
				} else if limit > 0 && len(history) == limit {
					a.note("earlier revisions are left out; --limit 0 lists them")
					break
				}
				history = append(history, r)
			}
			return result(a, history, func() {
				rows := [][]string{{"REVISION", "SAVED", "BY", "EVENT", "VALUE"}}
				for _, r := range history {
					rows = append(rows, []string{strconv.Itoa(r.Revision), when(r.Origin.TimeMS), r.Origin.Actor.String(), r.Origin.EventID, plain.Clip(string(r.Value), 60)})
				}
				a.table("", rows)
			})
		})
	cmd.Flags().IntVar(&limit, "limit", 20, "at most `N` revisions; 0 is no limit")
	return cmd
}
