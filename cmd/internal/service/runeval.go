package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

type runEval struct {
	Command []string  `key:"command,required"`
	Patch   ledger.ID `key:"patch" help:"the <ID> of the patch; without it, the eval needs a run"`
	Project string    `key:"project" help:"the folder to run it in (<DIR>); the working folder by default"`
}

type evaluated struct {
	ID     ledger.ID     `json:"id"`
	Status ledger.Status `json:"status"`
	Exit   int           `json:"exit_code"`
}

func (e evaluated) ExitCode() int { return e.Exit }

func (runEval) about() About {
	about := recording(Shell, "eval -- COMMAND...", "Run a command, record its result and output as an eval, and exit as it did", `--patch "$patch" -- go test ./...`)
	about.redacts = true
	return about
}

func (r runEval) do(ctx context.Context, c *call) (evaluated, error) {
	if err := r.recordable(c); err != nil {
		return evaluated{}, err
	}
	eval, code := r.execute(ctx, c)
	id, err := c.recorder.RecordEval(context.WithoutCancel(ctx), eval)
	if err != nil {
		return evaluated{}, fmt.Errorf("the command ended with %d, but that was not recorded: %w", code, err)
	}
	return evaluated{id, eval.Status, code}, nil
}

func (runEval) print(out *screen.Screen, e evaluated) { out.Line("%s", e.ID) }

// recordable finds what would refuse the record, before the command is run for nothing.
func (r runEval) recordable(c *call) error {
	run, inRun := c.graph.Run(c.recorder.RunID())
	switch {
	case inRun && run.Finished != nil:
		return fmt.Errorf("%w: run %q has finished; start a new one", ledger.ErrConflict, run.ID)
	case inRun && r.Patch == "":
		return nil
	case r.Patch == "":
		return remedy.Repeat(Usage("outside a run, an eval needs a patch"), "name it", "patch", "ID")
	}
	node, err := c.graph.Require(r.Patch)
	if err == nil && node.Kind != fold.KindPatch {
		err = fmt.Errorf("%w: %q is a %s, not a patch", ledger.ErrInvalid, r.Patch, node.Kind)
	}
	return err
}

// execute runs the command. Its output goes to stderr, so that stdout holds only the eval's id.
func (r runEval) execute(ctx context.Context, c *call) (eval ledger.Eval, code int) {
	output := new(ends)
	both := io.MultiWriter(output, c.Stderr)
	cmd := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Project, c.Stdin, both, both
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second // also bounds the wait for a child that keeps the output open
	start := time.Now()
	err := cmd.Run()
	metadata := rawjson.Object{}.Int("duration_ms", time.Since(start).Milliseconds())
	eval = ledger.Eval{Patch: r.Patch, Command: shellWords(r.Command), Status: ledger.Errored, Output: output.bytes()}
	switch state := cmd.ProcessState; {
	case state == nil:
		code = 126
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			code = 127
		}
		c.warn(err.Error())
		metadata = metadata.Text("reason", err.Error())
	case !state.Exited() || ctx.Err() != nil:
		code = 130
		if !state.Exited() {
			code = 128 + int(state.Sys().(syscall.WaitStatus).Signal())
		}
		metadata = metadata.Text("reason", "it was stopped: "+state.String())
	case state.Success():
		eval.Status = ledger.Passed
	default:
		eval.Status, code = ledger.Failed, state.ExitCode()
		text := strings.TrimSpace(string(eval.Output))
		if last := text[strings.LastIndexByte(text, '\n')+1:]; len(last) <= 300 {
			metadata = metadata.Nullable("last_line", last)
		}
	}
	eval.Metadata = json.RawMessage(metadata.Int("exit_code", int64(code)))
	return eval, code
}

// shellWords writes arguments as a POSIX shell would need them.
func shellWords(args []string) string {
	words := slices.Clone(args)
	for i, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'\\$`&|;<>()*?[]{}#~!") {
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
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	e.total += len(p)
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
