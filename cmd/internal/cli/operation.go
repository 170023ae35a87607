package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/ledger"
)

// parents gives the help of the commands that only hold others.
var parents = map[string]string{
	"run":      "Start a run, or finish it with one commit",
	"record":   "Record a goal, failure, patch, eval, decision or other event, and print its id",
	"facts":    "List, show and tag facts",
	"entity":   "Set, show, list and merge the things that the agent knows about",
	"export":   "Write the memory out for other tools",
	"state":    "Keep named JSON documents of working state",
	"setup":    "Give a coding agent a memory in a project",
	"hook":     "Record one event of a coding agent; `setup` has the agent call this",
	"import":   "Take in what other tools have recorded",
	"store":    "Move an agent between its repo and a shared PostgreSQL store",
	"segments": "Let the log grow past what git hosts allow one file",
	"identity": "Change who the agent is, with a person's approval",
}

// addOperation adds an operation's command, and its parent if that is not there yet.
func (a *app) addOperation(root *cobra.Command, topic string, op *service.Operation) {
	cmd, words := a.command(op), op.Command()
	if len(words) == 1 {
		cmd.GroupID = topic
		root.AddCommand(cmd)
		return
	}
	for _, parent := range root.Commands() {
		if parent.Name() == words[0] {
			parent.AddCommand(cmd)
			return
		}
	}
	parent := &cobra.Command{Use: words[0], Short: parents[words[0]], Example: cmd.Example, GroupID: topic, RunE: needsSubcommand}
	if op.IsRecord() {
		a.addStream(parent)
	}
	parent.AddCommand(cmd)
	root.AddCommand(parent)
}

func needsSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	if len(args) > 0 {
		return service.Usage("%s has no %q; use one of %s", cmd.Name(), args[0], strings.Join(names, ", "))
	}
	return service.Usage("%s needs one of %s", cmd.Name(), strings.Join(names, ", "))
}

// command makes an operation's command. The keys that its usage names are its arguments, and the others its flags.
func (a *app) command(op *service.Operation) *cobra.Command {
	words, args := op.Command(), argumentsOf(op)
	name := words[len(words)-1]
	cmd := &cobra.Command{
		Use:     strings.Join(strings.Fields(op.Usage)[len(words)-1:], " "),
		Short:   op.Help,
		Example: "  foldlog " + screen.Join(" ", strings.Join(words, " "), op.Example),
		Args:    args.check,
	}
	if op.IsRecord() && strings.Contains(name, "-") {
		cmd.Aliases = []string{strings.ReplaceAll(name, "-", "_")}
	}
	for _, f := range op.Fields() {
		if form.Find(args.fields, f.Key) < 0 {
			addFlag(cmd, f)
		}
	}
	cmd.Flags().SetInterspersed(!args.command)
	if args.prose() {
		cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
			return errors.Join(err, errors.New("text that starts with a dash goes last, after --"))
		})
	}
	cmd.RunE = func(cmd *cobra.Command, given []string) error { return a.run(cmd, op, args.assign(given)) }
	return cmd
}

func (a *app) run(cmd *cobra.Command, op *service.Operation, args map[string][]string) error {
	if isHook(cmd) {
		debug.SetTraceback("crash") // a fault that cannot be recovered from then ends in a signal, and not in exit 2
		signal.Ignore(syscall.SIGPIPE)
	}
	a.config.Stdout = os.Stdout
	s, request := a.start(service.Shell), op.New()
	for _, f := range op.Fields() {
		words, given := args[f.Key]
		if flag := cmd.LocalFlags().Lookup(f.Flag); flag != nil && flag.Changed {
			words, given = wordsOf(flag), true
		}
		if err := a.fill(request, f, words, given); err != nil {
			return err
		}
	}
	answer, err := op.Do(cmd.Context(), s, request)
	a.progress.stop()
	if answer == nil {
		return err
	}
	a.print(answer)
	if exiter, ok := answer.Value.(service.Exiter); ok && err == nil && exiter.ExitCode() != 0 {
		return exitCode(exiter.ExitCode())
	}
	return err
}

func (a *app) print(answer *service.Answer) {
	if a.json {
		a.screen.JSON(answer.Value)
	} else {
		answer.Print(a.screen)
	}
}

func (a *app) fill(request reflect.Value, f form.Field, words []string, given bool) error {
	if f.Stdin && (!given && f.Required || given && words[0] == "-") {
		text, err := a.readStdin(f)
		if err != nil {
			return err
		}
		return f.SetWords(request, text)
	}
	if !given {
		return nil
	}
	return f.SetWords(request, words...)
}

// maxStdin leaves room for the indentation of the largest state document.
const maxStdin = 64 << 20

func (a *app) readStdin(f form.Field) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		a.note("type the " + f.Key + ", and end it with Ctrl-D")
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), maxStdin+1))
	if len(data) > maxStdin {
		return "", fmt.Errorf("%w %s: it is over the limit of %d MiB on stdin", ledger.ErrInvalid, f.Key, maxStdin>>20)
	}
	return string(data), err
}
