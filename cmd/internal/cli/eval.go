package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) evalCommand() *cobra.Command {
	var patch, dir string
	cmd := a.command(spec{
		use: "eval --patch ID -- COMMAND...", short: "Run a command, record its result and output as an eval, and exit as it did",
		example: `eval --patch "$patch" -- go test ./...`, args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, args []string) error {
		a.redact = true // the command has run by the time that its output is seen
		l, err := a.open(ctx)
		if err != nil {
			return err
		}
		r, err := a.evalRecorder(ctx, l, ledger.ID(patch))
		if err != nil {
			return err
		}
		eval, code := a.execute(ctx, dir, args)
		eval.Patch = ledger.ID(patch)
		if eval.ID, err = r.RecordEval(context.WithoutCancel(ctx), eval); err != nil {
			return fmt.Errorf("the command ended with %d, but that was not recorded: %w", code, err)
		}
		err = result(a, struct {
			ID       ledger.ID     `json:"id"`
			Status   ledger.Status `json:"status"`
			ExitCode int           `json:"exit_code"`
		}{eval.ID, eval.Status, code}, func() { a.printf("%s", eval.ID) })
		if err == nil && code != 0 {
			return exitCode(code)
		}
		return err
	})
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&patch, "patch", "", "the `ID` of the patch; without it, the eval needs a run")
	cmd.Flags().StringVar(&dir, "project", "", "the folder to run it in (`DIR`); the working folder by default")
	return cmd
}

// evalRecorder finds what would refuse the record before the command is run for nothing.
func (a *app) evalRecorder(ctx context.Context, l *ledger.Ledger, patch ledger.ID) (r ledger.Recorder, err error) {
	if r, err = a.session(l).Recorder(ctx); err != nil {
		return r, err
	}
	g, err := l.Graph(ctx)
	if err != nil {
		return r, err
	} else if run, ok := g.Run(r.RunID()); ok && run.Finished != nil {
		return r, fmt.Errorf("%w: run %q has finished; start a new one", ledger.ErrConflict, run.ID)
	} else if patch == "" && ok {
		return r, nil
	} else if patch == "" {
		return r, usage("outside a run, eval needs --patch")
	}
	node, err := g.Require(patch)
	if err == nil && node.Kind != fold.KindPatch {
		err = fmt.Errorf("%w: %q is a %s, not a patch", ledger.ErrInvalid, patch, node.Kind)
	}
	return r, err
}

// execute runs a command. Its output goes to stderr, so that stdout holds only the eval's id.
func (a *app) execute(ctx context.Context, dir string, args []string) (eval ledger.Eval, code int) {
	output := new(ends)
	both := io.MultiWriter(output, a.stderr)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, a.stdin, both, both
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second // also bounds the wait for a child that keeps the output open
	start := time.Now()
	err := cmd.Run()
	facts := rawjson.Object{}.Int("duration_ms", time.Since(start).Milliseconds())
	eval = ledger.Eval{Command: shellWords(args), Status: ledger.Errored}
	switch {
	case cmd.ProcessState == nil:
		if code = 126; errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			code = 127
		}
		a.note("foldlog: " + err.Error())
		facts = facts.Text("reason", err.Error())
	case !cmd.ProcessState.Exited() || ctx.Err() != nil:
		if code = 130; !cmd.ProcessState.Exited() {
			code = 128 + int(cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
		}
		facts = facts.Text("reason", "it was stopped: "+cmd.ProcessState.String())
	case cmd.ProcessState.Success():
		eval.Status = ledger.Passed
	default:
		eval.Status, code = ledger.Failed, cmd.ProcessState.ExitCode()
	}
	eval.Output = output.bytes()
	if lines := strings.Split(strings.TrimSpace(string(eval.Output)), "\n"); eval.Status == ledger.Failed && len(lines[len(lines)-1]) <= 300 {
		facts = facts.Nullable("last_line", lines[len(lines)-1])
	}
	eval.Metadata = json.RawMessage(facts.Int("exit_code", int64(code)))
	return eval, code
}

// shellWords writes arguments as a POSIX shell would need them.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; arg == "" || strings.ContainsAny(arg, " \t\n\"'\\$`&|;<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return plain.Clip(strings.Join(words, " "), 64<<10)
}

// ends keeps the start and the end of a long output.
type ends struct {
	mu         sync.Mutex
	head, tail []byte
	total      int
}

const keptOfEachEnd = 512 << 10

func (e *ends) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := min(len(p), keptOfEachEnd-len(e.head))
	e.head, e.tail, e.total = append(e.head, p[:n]...), append(e.tail, p[n:]...), e.total+len(p)
	if len(e.tail) > 2*keptOfEachEnd {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-keptOfEachEnd:]...)
	}
	return len(p), nil
}

// bytes cuts at the ends of lines, so that no half of a secret escapes the scan.
func (e *ends) bytes() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.head)+len(e.tail) == e.total {
		return append(e.head, e.tail...)
	}
	head, tail := string(e.head), string(e.tail)
	head = head[:cmp.Or(strings.LastIndexByte(head, '\n')+1, len(head))]
	tail = tail[strings.IndexByte(tail[:len(tail)-1], '\n')+1:]
	return fmt.Appendf(nil, "%s[%d bytes left out]\n%s", head, e.total-len(head)-len(tail), tail)
}
