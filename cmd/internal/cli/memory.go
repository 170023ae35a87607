package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) memoryCommands() []*cobra.Command {
	return []*cobra.Command{
		a.rememberCommand(), a.recallCommand(), a.searchCommand(), a.forgetCommand(), a.factsCommand(),
		a.entityCommand(), a.relateCommand(), a.exportCommand(),
	}
}

// recalling makes a command that reads the memory.
func (a *app) recalling(s spec, run func(ctx context.Context, m *memory.Memory, args []string) error) *cobra.Command {
	return a.writing(s, func(ctx context.Context, _ *ledger.Ledger, args []string) error { return run(ctx, a.memory, args) })
}

// inRun returns the memory, writing in the run that the flags name.
func (a *app) inRun(ctx context.Context) (*memory.Memory, error) {
	recorder, err := a.session(a.ledger).Recorder(ctx)
	return a.memory.In(recorder), err
}

// learning makes a command that writes one thing to the memory, and prints its id.
func (a *app) learning(s spec, run func(ctx context.Context, m *memory.Memory, args []string) (memory.Receipt, error)) *cobra.Command {
	return a.recalling(s, func(ctx context.Context, _ *memory.Memory, args []string) error {
		m, err := a.inRun(ctx)
		if err != nil {
			return err
		}
		receipt, err := run(ctx, m, args)
		if err != nil {
			return err
		} else if receipt.Warning != "" {
			a.warn(receipt.Warning)
		} else if receipt.Existing && !a.json {
			a.note("the memory already says this, so nothing was written")
		}
		return result(a, receipt, func() { a.printf("%s", receipt.ID) })
	})
}

// textOrStdin returns the text, or for "-" all of stdin.
func (a *app) textOrStdin(text string) (string, error) {
	const limit = 4 << 20 // over what a line may hold, in any encoding
	if text != "-" {
		return text, nil
	} else if file, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		a.note("type the text, and end it with Ctrl-D")
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(a.stdin, unicode.BOMOverride(transform.Nop)), limit))
	if len(data) == limit {
		return "", fmt.Errorf("%w text: it is over the limit of 1 MiB; store it as an artifact (`foldlog attach ID --kind K --file F`)", ledger.ErrInvalid)
	}
	return string(data), err
}

func (a *app) rememberCommand() *cobra.Command {
	var note memory.Note
	cmd := a.learning(spec{
		use: "remember [TEXT]", short: "Store a fact and print its id; without TEXT, read it from stdin", args: cobra.MaximumNArgs(1),
		example: `remember "The billing API allows 50 requests a second" --kind reference --tags billing,limits`,
	}, func(ctx context.Context, m *memory.Memory, args []string) (_ memory.Receipt, err error) {
		if note.Text, err = a.textOrStdin(append(args, "-")[0]); err != nil {
			return memory.Receipt{}, err
		}
		note.Tags = commaSeparated(note.Tags)
		return m.Remember(ctx, note)
	})
	flags := cmd.Flags()
	flags.StringVar(&note.Title, "title", "", "a short name for the fact")
	flags.StringVar(&note.Kind, "kind", "", "lesson, reference, decision, incident, note, task-log, summary or your own; default note")
	flags.StringArrayVar(&note.Tags, "tags", nil, "tags, with commas between (`a,b`)")
	flags.StringVar(&note.Supersedes, "supersedes", "", "the fact that this one replaces (`ID`)")
	flags.BoolVar(&note.Force, "force", false, "store it even if it is nearly a duplicate")
	cmd.SetFlagErrorFunc(dashHint)
	return cmd
}

func commaSeparated(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}

func (a *app) forgetCommand() *cobra.Command {
	var reason string
	cmd := a.learning(spec{use: "forget ID", short: "Withdraw a fact or an entity; its history stays", example: `forget "$fact" --reason "the API is gone"`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, m *memory.Memory, args []string) (memory.Receipt, error) {
			return m.Forget(ctx, args[0], reason)
		})
	cmd.Flags().StringVar(&reason, "reason", "", "why it no longer holds")
	_ = cmd.MarkFlagRequired("reason")
	return cmd
}

// queryFlags adds the flags that recall and search share.
func queryFlags(cmd *cobra.Command, q *memory.Query, kind, all string) {
	cmd.Flags().IntVar(&q.Top, "top", 5, "how many to show (`N`)")
	cmd.Flags().StringVar(&q.Kind, "kind", "", kind)
	cmd.Flags().BoolVar(&q.All, "all", false, all)
	cmd.SetFlagErrorFunc(dashHint)
}

func dashHint(_ *cobra.Command, err error) error {
	return errors.Join(err, errors.New("text that starts with a dash goes last, after --"))
}

func readQuery(q *memory.Query, args []string) error {
	if q.Text, q.Tags = strings.Join(args, " "), commaSeparated(q.Tags); q.Top < 1 {
		return usage("--top must be 1 or more")
	}
	return nil
}

func (a *app) recallCommand() *cobra.Command {
	var q memory.Query
	cmd := a.recalling(spec{use: "recall QUERY", short: "Search what the agent has learned", example: `recall "what is the billing rate-limit?"`, args: cobra.MinimumNArgs(1)},
		func(ctx context.Context, m *memory.Memory, args []string) error {
			if err := readQuery(&q, args); err != nil {
				return err
			}
			hits, err := m.Recall(ctx, q)
			if err != nil {
				return err
			}
			return result(a, hits, func() {
				for i, hit := range hits {
					a.printHit(i, factHeading(hit.Fact), hit.Title, hit.Snippet)
				}
				a.noteMatches(len(hits), "no fact matches", q)
			})
		})
	queryFlags(cmd, &q, "only this kind of fact or type of entity, or entity, or relation", "superseded, forgotten and ended ones too")
	cmd.Flags().StringArrayVar(&q.Tags, "tag", nil, "only facts with this tag; may be repeated")
	return cmd
}

func (a *app) searchCommand() *cobra.Command {
	var q memory.Query
	cmd := a.reading(spec{use: "search QUERY", short: "Search the graph: have I hit this before?", example: `search "export times out" --kind failure`, args: cobra.MinimumNArgs(1)},
		func(ctx context.Context, g *fold.Graph, args []string) (err error) {
			if err := readQuery(&q, args); err != nil {
				return err
			} else if q.Kind, err = request.KnownKind(g, q.Kind); err != nil {
				return err
			}
			hits, err := a.memory.Search(ctx, g, q)
			if err != nil {
				return err
			}
			return result(a, hits, func() {
				for i, hit := range hits {
					a.printHit(i, []string{string(hit.ID), hit.Kind, string(hit.Status), when(hit.Origin.TimeMS)}, hit.Title, hit.Snippet)
				}
				a.noteMatches(len(hits), "no node matches", q)
			})
		})
	queryFlags(cmd, &q, "only this kind of node", "tombstoned nodes too")
	return cmd
}

func (a *app) printHit(place int, heading []string, title, snippet string) {
	if place > 0 {
		a.printf("")
	}
	a.printf("%s", joinPresent(heading, "  "))
	if title = plain.Line(title); title != "" && title != snippet {
		a.printf("  %s", plain.Clip(title, 160))
	}
	a.printf("  %s", snippet)
}

func (a *app) noteMatches(found int, none string, q memory.Query) {
	if found == 0 {
		a.note(fmt.Sprintf("%s %q", none, plain.Clip(q.Text, 200)))
	}
}

func joinPresent(parts []string, separator string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

func describeMemory(c memory.Counts) string {
	return fmt.Sprintf("%s, %s, %s and %d ended", plain.Count(c.Facts, "fact"), plain.Count(c.Entities, "entity"), plain.Count(c.Relations, "live relation"), c.EndedRelations)
}

// memoryCounts returns the size of the memory, or nil if the command is looking at a log alone or at the past.
func (a *app) memoryCounts(ctx context.Context) *memory.Counts {
	if a.memory == nil || a.log != "" || a.at != "" {
		return nil
	}
	counts, err := a.memory.Counts(ctx)
	if err != nil {
		a.warn("the memory cannot be read: " + err.Error())
		return nil
	}
	return &counts
}
