// Command bench measures foldlog against its baselines, all in one run.
//
//	go run ./cmd/internal/bench [-real AGENT_DIR] [-only fold,open,questions,branches,index,backlog,start,call,lineage,append,finish,history,hook,sync,otlp,fleet,context,memory,ranking,viewer,why] [-locomo DIR] [-conversations REPO] [-events N]
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// bench is one run of the benchmark. Any failure ends it, since no figure after one could be trusted.
type bench struct {
	ctx       context.Context
	dir, bin  string
	real      string
	events    int
	seed      uint64
	repos     map[int]generated
	baselines map[int]usage
	cold      time.Duration
}

func main() {
	b := &bench{ctx: context.Background(), repos: map[int]generated{}, baselines: map[int]usage{}}
	flag.StringVar(&b.real, "real", "", "a live agent's `folder`, for the commit rows; without it a generated log of 7,771 events stands in")
	flag.StringVar(&b.dir, "dir", "", "a `folder` to work in and keep; it needs 4 GB")
	flag.IntVar(&b.events, "events", 1_000_000, "the size of the largest log")
	flag.Uint64Var(&b.seed, "seed", 1, "the generator's seed")
	only := flag.String("only", "", "the groups of rows to measure, with commas between")
	baseline := flag.String("baseline", "", "fold this `folder` in the obvious way, and exit")
	flag.Parse()
	if log.SetFlags(0); *baseline != "" {
		check(baselineFold(*baseline))
		return
	}
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "foldlog-bench-"))
		defer os.RemoveAll(b.dir)
	}
	b.bin = filepath.Join(must(filepath.Abs(b.dir)), "foldlog")
	run("", "go", "build", "-o", b.bin, "github.com/foldlog/foldlog/cmd/foldlog")
	fmt.Printf("%s %s/%s, %d cores\n\n| What | Measured | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	// Rows that read a child's peak memory come first, while this process is small.
	for _, group := range []struct {
		name    string
		measure func()
	}{
		{"fold", b.coldFold}, {"open", b.newProcess}, {"questions", b.questions}, {"branches", b.branches}, {"index", b.firstIndexes}, {"backlog", b.backlog},
		{"start", b.starts}, {"call", b.callInLongRun}, {"append", b.appends}, {"finish", b.finishes}, {"history", b.history}, {"hook", b.hooks}, {"lineage", b.loadedLineage},
		{"sync", b.syncs}, {"purge", b.purges}, {"otlp", b.traces}, {"fleet", b.fleet}, {"viewer", b.viewer}, {"context", b.briefings}, {"memory", b.recalls}, {"ranking", b.ranking}, {"why", b.why},
	} {
		if *only == "" || slices.Contains(strings.Split(*only, ","), group.name) {
			group.measure()
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// usage is what one process took.
type usage struct {
	time   time.Duration
	memory int64
	output []byte
}

func run(dir, program string, args ...string) usage {
	cmd := exec.Command(program, args...)
	var stdout bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, os.Stderr
	// A child inherits this process's peak memory, so bring that down to what it holds now. Only Linux has the file.
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, stdout.Bytes())
	}
	return usage{time.Since(start), peakMemory(cmd.ProcessState), stdout.Bytes()}
}

// medians takes turns among the measurements, so that a busy moment falls on all alike.
func medians(rounds int, measure ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measure))
	for range rounds {
		for i, f := range measure {
			samples[i] = append(samples[i], f())
		}
	}
	middle := make([]time.Duration, len(measure))
	for i, s := range samples {
		slices.Sort(s)
		middle[i] = s[len(s)/2]
	}
	return middle
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// target is a bound on a ratio.
type target struct {
	sign  string
	bound float64
}

func atLeast(bound float64) target { return target{"≥", bound} }
func atMost(bound float64) target  { return target{"≤", bound} }

func row(what, measured, against string, ratio float64, t target) {
	met := "no"
	if t.sign == "≥" && ratio >= t.bound || t.sign == "≤" && ratio <= t.bound {
		met = "yes"
	}
	fmt.Printf("| %s | %s | %s | %.*f | %s %g | %s |\n", what, measured, against, max(0, 3-len(fmt.Sprint(int(ratio)))), ratio, t.sign, t.bound, met)
}

func ratio[T time.Duration | int64](a, b T) float64 { return float64(a) / float64(b) }

func show(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func megabytes(n int64) string { return fmt.Sprintf("%.0f MB", float64(n)/1e6) }

func count(n int) string {
	if n%1_000_000 == 0 {
		return fmt.Sprint(n/1_000_000, "M")
	}
	return fmt.Sprint(n/1000, "k")
}
