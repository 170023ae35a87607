package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) recordCommand() *cobra.Command {
	var stdin bool
	var cmd *cobra.Command
	cmd = a.command(spec{
		use: "record", short: "Record a goal, failure, patch, eval, decision or other event, and print its id", args: cobra.ArbitraryArgs,
		example: `record failure --title "Export times out"` + "\n" + `  echo '{"type":"goal","title":"Exports finish"}' | foldlog record --stdin`,
	}, func(ctx context.Context, args []string) error {
		if !stdin || len(args) > 0 {
			return needsSubcommand(cmd, args)
		}
		l, err := a.open(ctx)
		if err != nil {
			return err
		}
		return a.stream(ctx, a.session(l))
	})
	cmd.Flags().BoolVar(&stdin, "stdin", false, "read one JSON request a line, and answer each once it is durable")
	cmd.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		if c == cmd && c.Flags().NArg() > 0 { // the fault is the type, not its flags
			return needsSubcommand(cmd, c.Flags().Args())
		}
		return err
	})
	cobra.EnableCaseInsensitive = true
	for _, t := range request.Types {
		if t.Record {
			child := a.requestCommand(t, "record", t.Name)
			if alias := strings.ReplaceAll(t.Name, "-", "_"); alias != t.Name {
				child.Aliases = []string{alias}
			}
			cmd.AddCommand(child)
		}
	}
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	return a.parent("run", "Start a run, or finish it with one commit",
		a.requestCommand(request.Lookup(request.RunStart), "run", "start"),
		a.withSync(a.requestCommand(request.Lookup(request.RunFinish), "run", "finish", "id")))
}

func (a *app) changeCommands() (commands []*cobra.Command) {
	for _, words := range [][]string{
		{"set-status", "id", "status"}, {"link", "from", "rel", "to"}, {"unlink", "from", "rel", "to"},
		{"attach", "id"}, {"pin", "id", "commit"}, {"mark-stale", "id"}, {"tombstone", "id"},
	} {
		commands = append(commands, a.requestCommand(request.Lookup(words[0]), "", words[0], words[1:]...))
	}
	return commands
}

// requestCommand makes the command for a type of request. The fields named as
// positional are its arguments, and the others its flags.
func (a *app) requestCommand(t *request.Type, parent, name string, positional ...string) *cobra.Command {
	s := spec{use: name, short: t.Help, example: strings.TrimSpace(parent + " " + name + " " + t.Example)}
	least := 0
	for _, name := range positional {
		if t.Fields[slices.IndexFunc(t.Fields, func(f request.Field) bool { return f.Name == name })].Required {
			s.use, least = s.use+" "+strings.ToUpper(name), least+1
		} else {
			s.use += " [" + strings.ToUpper(name) + "]"
		}
	}
	s.args = cobra.RangeArgs(least, len(positional))
	var cmd *cobra.Command
	cmd = a.command(s, func(ctx context.Context, args []string) error {
		object := rawjson.Object{}.Text("type", t.Name)
		for i, arg := range args {
			object = object.Text(positional[i], arg)
		}
		r, err := withFlags(object, t, cmd.LocalNonPersistentFlags())
		if err != nil {
			return err
		}
		l, err := a.open(ctx)
		if err != nil {
			return err
		}
		reply, err := a.session(l).Do(ctx, r)
		if err != nil {
			return err
		}
		if reply.Commit != "" {
			err = a.afterCommit(ctx, reply.ID, &reply.Commit)
		}
		return cmp.Or(a.printReply(t, reply), err)
	})
	for _, f := range t.Fields {
		if !slices.Contains(positional, f.Name) {
			addFlag(cmd, f)
		}
	}
	return cmd
}

func addFlag(cmd *cobra.Command, f request.Field) {
	if f.Required {
		f.Help += " (required)"
		defer func() { _ = cmd.MarkFlagRequired(f.Name) }()
	}
	switch f.Shape {
	case request.List:
		cmd.Flags().StringArray(f.Name, nil, f.Help)
	case request.Boolean:
		cmd.Flags().Bool(f.Name, false, f.Help)
	case request.Number:
		cmd.Flags().Float64(f.Name, 0, f.Help)
	default:
		cmd.Flags().String(f.Name, "", f.Help)
	}
}

// withFlags completes a request from the flags that were given.
func withFlags(object rawjson.Object, t *request.Type, flags *pflag.FlagSet) (*request.Request, error) {
	for _, f := range t.Fields {
		flag := flags.Lookup(f.Name)
		if flag == nil || !flag.Changed {
			continue
		}
		value := []byte(flag.Value.String())
		switch f.Shape {
		case request.Text:
			value = rawjson.AppendString(nil, value)
		case request.List:
			var list [][]byte
			for _, item := range flag.Value.(pflag.SliceValue).GetSlice() {
				list = append(list, rawjson.AppendString(nil, item))
			}
			value = rawjson.Array(list)
		case request.Number:
			if n, _ := strconv.ParseFloat(string(value), 64); math.IsNaN(n) || math.IsInf(n, 0) {
				return nil, fmt.Errorf("%w --%s: it must be a finite number", ledger.ErrInvalid, f.Name)
			}
		case request.JSON:
			if err := rawjson.Validate(value, envelope.MaxDepth); err != nil {
				return nil, fmt.Errorf("%w --%s: %w", ledger.ErrInvalid, f.Name, err)
			}
		case request.Boolean:
		}
		object = object.Raw(f.Name, value)
	}
	return request.Parse(object)
}

func (a *app) printReply(t *request.Type, reply request.Reply) error {
	return result(a, reply, func() {
		switch {
		case reply.Commit != "":
			a.printf("%s", reply.Commit)
		case reply.URI != "":
			a.printf("%s", reply.URI)
		case reply.ID != "" && (t.Record || t.Name == request.RunStart):
			a.printf("%s", reply.ID)
		}
	})
}

func (a *app) commitCommand() *cobra.Command {
	var include []string
	cmd := a.writing(spec{use: "commit", short: "Commit what was recorded outside any run", example: "commit --include .agent/packs"},
		func(ctx context.Context, l *ledger.Ledger, _ []string) error {
			commit, err := l.Commit(ctx, a.session(l).Paths(include)...)
			if err != nil {
				return err
			}
			return a.printCommit(commit, "nothing to commit")
		})
	cmd.Flags().StringArrayVar(&include, "include", nil, "a file or folder to commit too (`PATH`); may be repeated")
	return cmd
}

// printCommit prints a new commit, or says on stderr why there is none.
func (a *app) printCommit(commit, otherwise string) error {
	return result(a, map[string]string{"commit": commit}, func() {
		if commit == "" {
			a.note(otherwise)
		} else {
			a.printf("%s", commit)
		}
	})
}
