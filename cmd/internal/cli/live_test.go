package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// command is the foldlog that TestMain put on PATH, apart from the user's settings.
func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "foldlog", args...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "FOLDLOG_REPO=", "FOLDLOG_RUN=", "FOLDLOG_ACTOR=")
	return cmd
}

// process is a command that is still running.
type process struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func start(t *testing.T, args ...string) process {
	cmd := command(t, args...)
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it by then
	return process{cmd, in, bufio.NewReader(out)}
}

func (p process) line(t *testing.T) string {
	line, err := p.out.ReadString('\n')
	require.NoError(t, err)
	return line
}

func (p process) interrupt(t *testing.T) {
	if runtime.GOOS != "windows" {
		require.NoError(t, p.Process.Signal(os.Interrupt))
		assert.NoError(t, p.Wait())
	}
}

func TestStdinRepliesBeforeTheNextLine(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	p := start(t, "-C", l.Repo().Dir(), "record", "--stdin")
	ask := func(line string) string {
		fmt.Fprintln(p.in, line)
		return p.line(t)
	}

	assert.JSONEq(t, `{"id":"g"}`, ask(`{"type":"goal","id":"g","title":"G"}`))
	_, err := l.RecordTask(t.Context(), ledger.Task{ID: "t", Title: "T", Goal: "g"})
	require.NoError(t, err, "a reply means that others see the record, and can write")

	assert.Regexp(t, `over 8 MiB.*"code":4`, ask(strings.Repeat("x", 8<<20+1)))
	assert.Regexp(t, `"code":4.*artifact`, ask(`{"type":"goal","title":"G","summary":"`+strings.Repeat("x ", 1<<19)+`"}`))
	assert.JSONEq(t, `{"id":"t"}`, ask(`{"type":"set-status","id":"t","status":"done"}`))
	p.interrupt(t)
}

func TestStdinTakesALastLineWithoutItsNewline(t *testing.T) {
	t.Parallel()
	cmd := command(t, "-C", agenttest.New(t, ledger.Options{}).Repo().Dir(), "record", "--stdin")
	cmd.Stdin = strings.NewReader("\ufeff\r\n" + `{"type":"goal","id":"g","title":"G"}`)
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.JSONEq(t, `{"id":"g"}`, string(out))
}

func TestEventsFollow(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{SegmentBytes: 2000}) // so that it follows into new segments
	record := func(i int) string {
		id, err := l.RecordGoal(t.Context(), ledger.Goal{Title: fmt.Sprint("goal ", i)})
		require.NoError(t, err)
		return string(id)
	}
	first := record(0)
	p := start(t, "-C", l.Repo().Dir(), "events", "--follow", "--kind", "goal.created")
	assert.Contains(t, p.line(t), first)
	for i := range 5 {
		id := record(i + 1)
		assert.Contains(t, p.line(t), id)
	}
	p.interrupt(t)
}
