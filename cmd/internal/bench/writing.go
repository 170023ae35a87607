package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

func (b *bench) fresh(name string) string {
	dir := filepath.Join(b.dir, name)
	check(os.RemoveAll(dir))
	return dir
}

func (b *bench) appends() {
	const pairs = 640
	dir := b.fresh("appends")
	l := must(ledger.Init(b.ctx, dir, ledger.Options{}))
	defer l.Close()
	agent := must(l.StartRun(b.ctx, ledger.RunSpec{Task: "append"}))
	texts, prose := make([]string, pairs), generator{random: rand.New(rand.NewPCG(b.seed, 1))}
	for i := range texts {
		texts[i] = prose.text(16)
	}
	writers := func(n int) func() time.Duration {
		return func() time.Duration {
			return timed(func() {
				var wg sync.WaitGroup
				for w := range n {
					wg.Go(func() {
						for i := w; i < pairs; i += n {
							must(agent.RecordObservation(b.ctx, ledger.Observation{Title: texts[i], Summary: texts[pairs-1-i]}))
						}
					})
				}
				wg.Wait()
			}) / pairs
		}
	}
	writers(1)()
	written := must(os.ReadFile(filepath.Join(dir, string(eventlog.Events))))
	file := must(os.OpenFile(filepath.Join(dir, "bare"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
	defer file.Close()
	size := len(written) / pairs
	bare := func() time.Duration {
		return timed(func() {
			for i := range pairs {
				must(file.Write(written[i*size:][:size]))
				check(file.Sync())
			}
		}) / pairs
	}
	ahead, stop := b.writingAhead(texts)
	defer stop()
	t := medians(15, bare, writers(1), writers(32), ahead)
	rate := func(d time.Duration) string { return fmt.Sprintf("%d pairs/s", time.Second/d) }
	row("One writer, secret scan on", rate(t[1]), "bare write and fsync, "+rate(t[0]), ratio(t[0], t[1]), atLeast(0.7))
	row("32 goroutines, each call durable", rate(t[2]), "bare write and fsync, "+rate(t[0]), ratio(t[0], t[2]), atLeast(3))
	row("`record --stdin`, written ahead, each durable before its reply", rate(t[3]), "bare write and fsync, "+rate(t[0]), ratio(t[0], t[3]), atLeast(3))
}

// writingAhead measures a stream that stays open, as the ledger of the other rows does, up to its last reply.
func (b *bench) writingAhead(texts []string) (measure func() time.Duration, stop func()) {
	const rounds = 8
	dir := b.fresh("stream")
	run("", b.bin, "init", dir)
	run(dir, b.bin, "run", "start", "--task", "append")
	var lines []byte
	for i, text := range texts {
		request := rawjson.Object{}.Text("type", "observation").Text("title", text).Text("summary", texts[len(texts)-1-i])
		lines = append(append(lines, request...), '\n')
	}
	cmd := exec.Command(b.bin, "-C", dir, "record", "--stdin")
	requests, replies := must(cmd.StdinPipe()), bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	records := rounds * len(texts)
	measure = func() time.Duration {
		recorded := 0
		took := timed(func() {
			go func() { must(requests.Write(bytes.Repeat(lines, rounds))) }()
			for recorded < records && replies.Scan() && bytes.HasPrefix(replies.Bytes(), []byte(`{"id":`)) {
				recorded++
			}
		})
		expect("the count of records", int64(recorded), int64(records))
		return took / time.Duration(records)
	}
	return measure, func() { check(errors.Join(requests.Close(), cmd.Wait())) }
}

// realAgent returns a committed copy of the live agent, or of its stand-in.
func (b *bench) realAgent(name string) string {
	dir := b.fresh(name)
	if b.real != "" {
		check(os.CopyFS(dir, os.DirFS(b.real)))
		check(os.RemoveAll(filepath.Join(dir, ".git")))
	} else {
		must(generate(dir, 7771, b.seed, false))
	}
	run("", b.bin, "init", "--single-file", dir)
	return dir
}

func git(dir string, args ...string) usage {
	return run(dir, "git", append([]string{"-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"}, args...)...)
}

func (b *bench) finishes() {
	work := func(dir string) {
		run(dir, b.bin, "run", "start", "--task", "measure")
		run(dir, b.bin, "record", "observation", "--title", "something")
	}
	finish := func(dir string) func() time.Duration {
		return func() time.Duration {
			work(dir)
			return run(dir, b.bin, "run", "finish", "--outcome", "done").time
		}
	}
	byHand := b.realAgent("by-hand")
	plain := func() time.Duration {
		run(byHand, b.bin, "record", "goal", "--title", "something")
		return git(byHand, "add", "state").time + git(byHand, "commit", "--quiet", "-m", "run").time
	}
	large := b.repo(b.events).dir
	last := len(must(filepath.Glob(filepath.Join(large, "state", "events", "*"))))
	open := must(os.Stat(filepath.Join(large, eventlog.SegmentPath(last)))).Size()
	t := medians(31, finish(b.realAgent("real")), plain, finish(large))
	row("`run finish` on the real log", show(t[0]), "`git add` and `git commit`, "+show(t[1]), ratio(t[0], t[1]), atMost(1))
	row(fmt.Sprintf("`run finish` at %s, open segment %s", count(b.events), megabytes(open)), show(t[2]), show(t[0])+" on the real log", ratio(t[2], t[0]), atMost(2))
}

func (b *bench) history() {
	dir, peak := b.realAgent("history"), int64(0)
	l := must(ledger.Open(b.ctx, dir, ledger.Options{}))
	defer l.Close()
	for range 500 {
		r := must(l.StartRun(b.ctx, ledger.RunSpec{Task: "grow the history"}))
		patch := must(r.ProposePatch(b.ctx, ledger.Patch{Title: "a change", Summary: strings.Repeat("with its reasons ", 30)}))
		must(r.RecordEval(b.ctx, ledger.Eval{Patch: patch, Command: "go test ./...", Status: ledger.Passed}))
		must(r.RecordDecision(b.ctx, ledger.Decision{Target: patch, Status: ledger.Approved, Reason: "it passed"}))
		check(r.SetStatus(b.ctx, patch, ledger.Promoted, ""))
		must(r.Finish(b.ctx, "promoted"))
		peak = max(peak, diskUse(filepath.Join(dir, ".git")))
	}
	row("`.git` at its largest in 500 runs back to back", fmt.Sprint(peak>>20, " MiB"), "60 MiB", ratio(peak, 60<<20), atMost(1))
	b.checkHistory()
}

// diskUse counts whole blocks, as du does. Files may vanish while git packs.
func diskUse(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += (info.Size() + 4095) &^ 4095
		}
		return nil
	})
	return bytes
}

func (b *bench) checkHistory() {
	const steps = 600
	dir := b.realAgent("steps")
	path := filepath.Join(dir, string(eventlog.Events))
	lines := strings.SplitAfter(string(must(os.ReadFile(path))), "\n")
	check(os.RemoveAll(filepath.Join(dir, ".git")))
	git(dir, "init", "--quiet")
	for i := 1; i <= steps; i++ {
		check(os.WriteFile(path, []byte(strings.Join(lines[:len(lines)*i/steps], "")), 0o666))
		git(dir, "add", ".")
		git(dir, "commit", "--quiet", "-m", "step")
	}
	for _, state := range [...]string{"loose", "packed"} {
		if state == "packed" {
			git(dir, "gc", "--quiet")
		}
		show600 := timed(func() {
			for commit := range strings.FieldsSeq(string(git(dir, "rev-list", "--reverse", "HEAD").output)) {
				git(dir, "show", commit+":"+string(eventlog.Events))
			}
		})
		ours := medians(3, func() time.Duration { return run(dir, b.bin, "check").time })[0]
		row("`check` of the real log in 600 commits, "+state, show(ours), "`git show` of each, "+show(show600), ratio(ours, show600), atMost(1))
	}
}
