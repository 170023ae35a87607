// Package cli is the foldlog command. It parses flags and prints results; the rules live below it.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// app is one call of the command.
type app struct {
	stdin  io.Reader
	out    *bufio.Writer
	stderr io.Writer

	dir, actor, run, at, log string
	store, agent             string
	json, noCache, redact    bool

	started  bool // the arguments were accepted, so an error is no longer one of usage
	warned   []string
	warning  sync.Mutex // a server warns from many goroutines
	spooled  string     // the temporary copy of a log on stdin
	ledger   *ledger.Ledger
	memory   *memory.Memory // the ledger's
	progress progress
	retryFor time.Duration // how long to wait for a store that is away; zero is its default
	// afterCommit follows a run's commit, and may rename it.
	afterCommit func(ctx context.Context, run ledger.ID, commit *string) error
}

// Main runs the command and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{stdin: os.Stdin, out: bufio.NewWriterSize(os.Stdout, 32<<10), stderr: os.Stderr}
	cmd, err := a.root().ExecuteContextC(ctx)
	a.progress.stop()
	err = errors.Join(err, a.out.Flush(), a.close())
	if exit, ok := errors.AsType[exitCode](err); ok {
		return int(exit)
	} else if err == nil {
		return 0
	}
	code := request.Code(err)
	if !a.started {
		code = 2
	}
	if a.note("foldlog: " + remedy.Explain(err) + a.hint(code, err, cmd)); isHook(cmd) {
		return 0
	}
	return code
}

// exitCode ends a command that has already said why.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit %d", int(e)) }

func (a *app) hint(code int, err error, cmd *cobra.Command) string {
	switch message := err.Error(); {
	case code == 2:
		return fmt.Sprintf("\nSee `%s --help`.", cmd.CommandPath())
	case code == 6 && a.log == "" && strings.Contains(message, ".jsonl") && !strings.Contains(message, "newer version") && !strings.Contains(message, "repair"):
		return "\nNothing was changed. `foldlog repair` shows what can be done."
	}
	return ""
}

func usage(format string, args ...any) error {
	return fmt.Errorf("%w: %w", request.ErrUsage, fmt.Errorf(format, args...))
}

// The groups of commands in the help.
const (
	groupMain   = "main"
	groupRecord = "record"
	groupRead   = "read"
	groupRepo   = "repo"
	groupBranch = "branch"
	groupGates  = "gates"
	groupAgents = "agents"
	groupMemory = "memory"
)

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "foldlog",
		Short:   "A long-running agent's memory of why things are the way they are",
		Example: "  foldlog demo",
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetOut(a.out)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", "", "the agent repo (`DIR`); default $FOLDLOG_REPO, else the nearest at or above here")
	flags.StringVar(&a.store, "store", "", "work on a shared PostgreSQL log (`URL`, or none); default $FOLDLOG_STORE")
	flags.StringVar(&a.agent, "agent", "", "the agent in that store (`ID`); default $FOLDLOG_AGENT, else the repo's, else the only one")
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.StringVar(&a.actor, "actor", "", "who is writing (`KIND:ID`); default $FOLDLOG_ACTOR, else the agent")
	flags.StringVar(&a.run, "run", "", "the run to write in (`ID`, or none); default $FOLDLOG_RUN, else the only open run")
	flags.BoolVar(&a.redact, "redact", false, "writes: replace secrets instead of refusing them")
	flags.StringVar(&a.at, "at", "", "reads: the state just after this event, or at the end of this run (`ID`)")
	flags.StringVar(&a.log, "log", "", "reads: a bare JSONL log (`FILE`, or - for stdin), with no repo")
	flags.BoolVar(&a.noCache, "no-cache", false, "reads: ignore checkpoints and fold every line")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group(groupMain, "Start here:", a.demoCommand(), a.initCommand(), a.runCommand(), a.recordCommand(), a.lineageCommand(), a.statusCommand(), a.restoreCommand())
	group(groupRecord, "Change what is recorded:", append(a.changeCommands(), a.evalCommand(), a.commitCommand())...)
	group(groupRead, "Read:", a.whyCommand(), a.impactCommand(), a.showCommand(), a.artifactCommand(), a.listCommand(), a.runsCommand(), a.eventsCommand(), a.graphCommand(), a.statsCommand(), a.viewCommand())
	group(groupMemory, "Memory:", a.memoryCommands()...)
	group(groupGates, "Gates and state:", a.gateCommands()...)
	group(groupAgents, "Plug into an agent:", a.setupCommand(), a.hookCommand(), a.importCommand(), a.contextCommand(), a.mcpCommand())
	group(groupBranch, "Many machines, many branches:", append(a.branchCommands(), a.storeCommand())...)
	group(groupRepo, "Look after the repo:", a.repoCommands()...)
	a.addCompletions(root)
	return root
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

// spec describes a command.
type spec struct {
	use, short, example string
	args                cobra.PositionalArgs // nil is none
	// reads marks a command that can look at the past, or at a bare log.
	reads bool
}

func (a *app) command(s spec, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: s.use, Short: s.short, Example: "  foldlog " + s.example}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if s.args == nil && len(args) > 0 || s.args != nil && s.args(cmd, args) != nil {
			return usage("expected `%s`, and got %s", cmd.UseLine(), plain.Count(len(args), "argument"))
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.started = true
		if !s.reads && (a.log != "" || a.at != "" && cmd.LocalNonPersistentFlags().Lookup("at") == nil) {
			return usage("--at and --log are for commands that read the log")
		} else if err := a.checkStoreUse(cmd); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

// parent makes a command that only holds others.
func (a *app) parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: children[0].Example}
	cmd.AddCommand(children...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return needsSubcommand(cmd, args) }
	return cmd
}

func needsSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	if len(args) > 0 {
		return usage("%s has no %q; use one of %s", cmd.Name(), args[0], strings.Join(names, ", "))
	}
	return usage("%s needs one of %s", cmd.Name(), strings.Join(names, ", "))
}

// note writes to stderr.
func (a *app) note(message string) {
	if a.spooled != "" {
		message = strings.ReplaceAll(message, a.spooled, "stdin")
	}
	fmt.Fprintln(a.stderr, plain.EscapeLines(strings.ReplaceAll(hidePasswords(message), "\n\t", "\n  ")))
}

func (a *app) warn(message string) {
	a.warning.Lock()
	defer a.warning.Unlock()
	if !slices.Contains(a.warned, message) {
		a.warned = append(a.warned, message)
		a.note("warning: " + message)
	}
}
