package fleet_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

var restarts = flag.Int("soak", 2, "how often the server goes down under the workers")

const workerURL, workerCache = "FOLDLOG_TEST_WORKER_URL", "FOLDLOG_TEST_WORKER_CACHE"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// work is a worker process. It records runs and prints what was acknowledged.
// At the first line on stdin it stops, and at the end of stdin it prints its graph's hash.
// Any error ends it: a restart must cost a worker nothing but time.
func work(url string) {
	ctx := context.Background()
	l := must(ledger.New(ctx, must(pgstore.Open(ctx, url, "builder", pgstore.Options{Cache: os.Getenv(workerCache), RetryFor: 5 * time.Minute})), ledger.Options{}))
	defer l.Close()
	stdin := bufio.NewReader(os.Stdin)
	working, stop := context.WithCancel(ctx)
	go func() {
		_, _ = stdin.ReadString('\n')
		stop()
	}()
	for working.Err() == nil {
		run := must(l.StartRun(ctx, ledger.RunSpec{Task: "work"}))
		fmt.Println("run.started", run.ID())
		for range 16 {
			fmt.Println("observation.created", must(run.RecordObservation(ctx, ledger.Observation{Title: "seen", Observes: run.ID()})))
		}
		must(run.Finish(ctx, "done"))
		fmt.Println("run.finished", run.ID())
	}
	fmt.Println("stopped")
	must(io.Copy(io.Discard, stdin))
	fmt.Println("graph", graphHash(l))
}

func graphHash(l *ledger.Ledger) string {
	sum := sha256.New()
	must(0, must(l.Graph(context.Background())).WriteJSON(sum))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// crew is the test's side of the workers.
type crew struct {
	t     *testing.T
	url   string
	mu    sync.Mutex
	lines []string
}

type worker struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	cache  string
	exited chan struct{}
}

func (c *crew) start(cache string) *worker {
	w := &worker{cmd: exec.CommandContext(c.t.Context(), os.Args[0]), cache: cache, exited: make(chan struct{})}
	w.cmd.Env, w.cmd.Stderr = append(os.Environ(), workerURL+"="+c.url, workerCache+"="+cache), os.Stderr
	w.stdin = must(w.cmd.StdinPipe())
	out := bufio.NewScanner(must(w.cmd.StdoutPipe()))
	require.NoError(c.t, w.cmd.Start())
	go func() {
		defer close(w.exited)
		for out.Scan() {
			c.mu.Lock()
			c.lines = append(c.lines, out.Text())
			c.mu.Unlock()
		}
		if _ = w.cmd.Wait(); w.cmd.ProcessState.ExitCode() > 0 && os.PathSeparator == '/' {
			c.t.Error("a worker failed")
		}
	}()
	return w
}

func (c *crew) count(prefix string) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range c.lines {
		if strings.HasPrefix(line, prefix) {
			n++
		}
	}
	return n
}

func (c *crew) awaitMore(prefix string, more int, from int) {
	require.Eventually(c.t, func() bool { return c.t.Failed() || c.count(prefix) >= from+more }, 3*time.Minute, 2*time.Millisecond)
}

func TestSixteenWorkersThroughKillsAndRestarts(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	c := &crew{t: t, url: server.Database(t)}
	workers := make([]*worker, 16)
	for i := range workers {
		workers[i] = c.start(t.TempDir())
	}
	random, kills := rand.New(rand.NewPCG(1, 10)), 0
	for round := range *restarts {
		for range 4 {
			c.awaitMore("", 30+random.IntN(30), c.count(""))
			i := random.IntN(len(workers))
			require.NoError(t, workers[i].cmd.Process.Kill())
			<-workers[i].exited
			workers[i], kills = c.start(workers[i].cache), kills+1
		}
		c.awaitMore("", 30, c.count(""))
		[]func(){server.Crash, server.Stop}[round%2]()
		require.NoError(t, server.Start())
	}
	c.awaitMore("", 100, c.count(""))
	for _, w := range workers {
		_, _ = io.WriteString(w.stdin, "stop\n")
	}
	c.awaitMore("stopped", len(workers), 0)
	for _, w := range workers {
		_ = w.stdin.Close()
		<-w.exited
	}

	store, err := pgstore.Open(t.Context(), c.url, "builder", pgstore.Options{Cache: t.TempDir()})
	require.NoError(t, err)
	defer store.Close()
	recorded := map[string]int{}
	for e, err := range eventlog.Scan(t.Context(), store, 0) {
		require.NoError(t, err)
		for _, key := range [...]string{"id", "run_id"} {
			if id, ok := rawjson.Text(e.Payload, key); ok {
				recorded[e.Kind+" "+id]++
			}
		}
	}
	acknowledged := 0
	for _, line := range c.lines {
		if line != "stopped" && !strings.HasPrefix(line, "graph ") {
			acknowledged++
			assert.Equal(t, 1, recorded[line], line)
		}
	}
	assert.LessOrEqual(t, len(recorded), acknowledged+kills, "only a killed worker's last record may lack its answer")
	gapless, err := pgtest.Exec(t, c.url, `SELECT count(*) = max(number) FROM foldlog.lines`)
	require.NoError(t, err)
	assert.Equal(t, "t", gapless)

	dir := filepath.Join(t.TempDir(), "builder")
	require.NoError(t, fleet.Create(t.Context(), store, dir, gitstore.Options{}))
	repo := agenttest.Open(t, dir, ledger.Options{})
	_, err = fleet.Publish(t.Context(), store, repo, nil)
	require.NoError(t, err)
	assert.Equal(t, len(workers), c.count("graph "+graphHash(repo)), "every worker has the graph of the published repo")
	t.Logf("%d acknowledged records through %d kills and %d restarts", acknowledged, kills, *restarts)
}
