// Package command runs a user's command, and says how it ended as a shell would.
package command

import (
	"cmp"
	"context"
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

	"github.com/foldlog/foldlog/internal/plain"
)

// Command is a program with its arguments, and where it runs.
type Command struct {
	Args           []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run returns the command's exit code. It adds an error if the command gave none itself: it could not start, or was stopped.
func (c Command) Run(ctx context.Context) (code int, err error) {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Stdin, c.Stdout, c.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second // also bounds the wait for a child that keeps the output open
	err = cmd.Run()
	state := cmd.ProcessState
	switch {
	case state == nil && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist)):
		return 127, err
	case state == nil:
		return 126, err
	case !state.Exited():
		return 128 + int(state.Sys().(syscall.WaitStatus).Signal()), errors.New("it was stopped: " + state.String())
	case ctx.Err() != nil:
		return 130, errors.New("it was stopped: " + state.String())
	}
	return state.ExitCode(), nil
}

// Words writes arguments as a POSIX shell would need them.
func Words(args []string) string {
	words := slices.Clone(args)
	for i, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'\\$`&|;<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return plain.Clip(strings.Join(words, " "), 64<<10)
}

// Ends keeps the start and the end of a long output.
type Ends struct {
	mu         sync.Mutex
	head, tail []byte
	total      int
}

const keptOfEachEnd = 512 << 10

func (e *Ends) Write(p []byte) (int, error) {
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

// Bytes cuts at the ends of lines, so that no half of a secret escapes the scan.
func (e *Ends) Bytes() []byte {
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
