package gitstore_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/gitstore"
)

// TestActingChild is the process that the model kills.
func TestActingChild(t *testing.T) {
	dir := os.Getenv("FOLDLOG_TEST_ACT_DIR")
	if dir == "" {
		t.Skip("runs only as a child process")
	}
	var action string
	var number int
	for errOf(fmt.Scan(&action, &number)) == nil {
		fmt.Println("starting")
		if acknowledged, err := act(t.Context(), dir, action, number, gitstore.SyncOptions{}); err == nil {
			fmt.Println(acknowledged)
		}
	}
}

// kill ends a process in the middle of its work, half of the time just as a sync changes the work tree.
func (w *world) kill(m *machine) {
	working, published := m.working(), w.published()
	var script strings.Builder
	for _, action := range []string{"attach", "run", "record", "sync"} {
		w.next++
		fmt.Fprintln(&script, action, w.next)
	}
	child := exec.Command(os.Args[0], "-test.run=^TestActingChild$")
	child.Env, child.Stdin = append(os.Environ(), "FOLDLOG_TEST_ACT_DIR="+m.dir), strings.NewReader(script.String())
	// Any git that the child started inherits the pipe, so its end means that they have all ended.
	output, held, err := os.Pipe()
	require.NoError(w.t, err)
	defer output.Close()
	child.Stdout, child.ExtraFiles = held, []*os.File{held}
	require.NoError(w.t, child.Start())
	require.NoError(w.t, held.Close())
	lines := bufio.NewReader(output)
	_, err = lines.Peek(1)
	require.NoError(w.t, err)
	said := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(lines)
		said <- text
	}()
	note, delay := filepath.Join(m.dir, ".git", "foldlog", "move"), time.Duration(w.random.IntN(80_000))*time.Microsecond
	if w.random.IntN(2) == 0 {
		for len(said) == 0 && !fileExists(note) {
			time.Sleep(50 * time.Microsecond)
		}
		delay /= 20
	}
	time.Sleep(delay)
	_ = child.Process.Kill()
	_ = child.Wait()
	acknowledged := marksIn(string(<-said))
	w.log(m, "killed after %v; in a move: %t", acknowledged.notIn(nil), fileExists(note))
	maps.Copy(m.acknowledged, acknowledged)
	maps.Copy(working, acknowledged)
	if w.random.IntN(2) == 0 {
		w.git(m, "gc --prune=now")
	}
	_, _ = act(w.t.Context(), m.dir, "commit", 0, gitstore.SyncOptions{}) // whatever comes next completes an interrupted move
	w.checkNothingLost(m, working, published)
}
