// Package cli is the foldlog command. It makes a command of each operation of
// the service, and starts the other ways in: the stream, MCP and the viewer.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/remedy"
)

// app is one call of the command.
type app struct {
	config service.Config // from the flags
	at     string
	json   bool
	args   []string // as they were typed

	out      *bufio.Writer
	screen   *screen.Screen
	progress progress
	service  *service.Service // nil until the arguments are accepted
}

// Main runs the command and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{args: os.Args[1:], out: bufio.NewWriterSize(os.Stdout, 32<<10)}
	a.screen = &screen.Screen{Out: a.out, Err: os.Stderr, Terminal: term.IsTerminal(int(os.Stdout.Fd()))}
	cmd, err := a.root().ExecuteContextC(ctx)
	a.progress.stop()
	err = errors.Join(cmp.Or(err, a.screen.Failure), a.out.Flush())
	if a.service != nil {
		err = errors.Join(err, a.service.Close())
	}
	if exit, ok := errors.AsType[exitCode](err); ok {
		return int(exit)
	}
	if err == nil {
		return 0
	}
	return a.fail(cmd, err)
}

// exitCode ends a command that has already said why.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// fail reports an error, and returns the exit code.
func (a *app) fail(cmd *cobra.Command, err error) int {
	code := service.Code(err)
	if a.service == nil { // cobra refused the arguments
		code = 2
	}
	a.note("foldlog: " + remedy.Explain(err))
	if code == 2 {
		a.note(fmt.Sprintf("See `%s --help`.", cmd.CommandPath()))
	}
	if isHook(cmd) {
		return 0
	}
	return code
}

// isHook reports a command that must exit 0 whatever happens: to the agent, exit 2 is an order to stop.
func isHook(cmd *cobra.Command) bool {
	return cmd != nil && strings.HasPrefix(cmd.CommandPath()+" ", "foldlog hook ")
}

// start makes the service, once the arguments are accepted.
func (a *app) start(caller service.Caller) *service.Service {
	a.config.Caller, a.config.Stdin, a.config.Stderr = caller, os.Stdin, os.Stderr
	a.config.Warn, a.config.Progress = a.warn, a.progress.update
	a.config.Note = a.note
	a.config.Program, _ = os.Executable()
	a.service = service.New(a.config)
	return a.service.In(service.Scope{Run: a.config.Run, At: a.at, Printed: caller == service.Shell && !a.json})
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting, cobra.EnableCaseInsensitive = false, true
	root := &cobra.Command{
		Use:     "foldlog",
		Short:   "A long-running agent's memory of why things are the way they are",
		Example: "  foldlog demo",
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetOut(a.out)
	flags, config := root.PersistentFlags(), &a.config
	flags.StringVarP(&config.Dir, "directory", "C", "", "the agent repo (`DIR`); default $FOLDLOG_REPO, else the nearest at or above here, else the default one")
	flags.StringVar(&config.Branch, "branch", "", "work on this branch (`NAME`), whatever others use; default $FOLDLOG_BRANCH")
	flags.BoolVar(&config.Sync, "sync", false, "sync with the remote first, and commit and push what is written")
	flags.StringVar(&config.Store, "store", "", "work on a shared PostgreSQL log (`URL`, or none); default $FOLDLOG_STORE")
	flags.StringVar(&config.Agent, "agent", "", "the agent in that store (`ID`); default $FOLDLOG_AGENT, else the repo's, else the only one")
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.StringVar(&config.Actor, "actor", "", "who is writing (`KIND:ID`); default $FOLDLOG_ACTOR, else the agent")
	flags.StringVar((*string)(&config.Run), "run", "", "the run to write in (`ID`, or none); default $FOLDLOG_RUN, else the only open run")
	flags.BoolVar(&config.Redact, "redact", false, "writes: replace secrets instead of refusing them")
	flags.StringVar(&a.at, "at", "", "reads: the state just after this event, at the end of this run, or at this date or time (`WHEN`)")
	flags.StringVar(&config.Log, "log", "", "reads: a bare JSONL log (`FILE`, or - for stdin), with no repo")
	flags.BoolVar(&config.NoCache, "no-cache", false, "reads: ignore checkpoints and fold every line")
	topics := service.Topics()
	only := onlyCommand(a.args, topics)
	for _, topic := range topics {
		root.AddGroup(&cobra.Group{ID: topic.Title, Title: topic.Title})
		for _, op := range topic.Operations {
			if only == "" || only == firstWord(op) {
				a.addOperation(root, topic.Title, op)
			}
		}
	}
	root.AddCommand(a.viewCommand(), a.mcpCommand(), a.otlpCommand())
	a.addCompletions(root)
	return root
}

// onlyCommand returns the word that the arguments start with, if no other command can
// be needed. Making them all, with their flags, would be a large part of a short call.
func onlyCommand(args []string, topics []service.Topic) string {
	if len(args) > 2 && (args[0] == "-C" || args[0] == "--directory") {
		args = args[2:]
	}
	if len(args) == 0 {
		return ""
	}
	for _, topic := range topics {
		if slices.ContainsFunc(topic.Operations, func(op *service.Operation) bool { return firstWord(op) == args[0] }) {
			return args[0]
		}
	}
	if len(args) == 1 && args[0] == "--version" {
		return args[0]
	}
	return ""
}

func firstWord(op *service.Operation) string {
	word, _, _ := strings.Cut(op.Usage, " ")
	return word
}

// released is set by the linker in a release archive.
var released string

func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// note writes to stderr. A store's URL that was typed in the wrong place may be quoted there, but never its password.
func (a *app) note(message string) {
	for _, arg := range os.Args {
		if !strings.Contains(arg, "postgres") {
			continue
		}
		for _, typed := range regexp.MustCompile(`postgres(?:ql)?://[^\s:@/]*(:\S+@)|((?:ssl)?password=[^\s&]+)`).FindAllStringSubmatch(arg, -1) {
			if typed[1] != "" {
				message = strings.ReplaceAll(message, typed[1], ":xxxxx@")
			} else {
				message = strings.ReplaceAll(message, typed[2], "password=xxxxx")
			}
		}
	}
	a.screen.Note(message)
}

func (a *app) warn(message string) {
	a.progress.stop()
	a.note("warning: " + message)
}
