package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger"
)

// syncs measures a clone that has worked offline while the remote went on.
func (b *bench) syncs() {
	const runs, events = 400, 8000
	small, fewRuns, large := b.diverged(runs/10, events/10), b.diverged(runs/10, events), b.diverged(runs, events)
	sync := func(dir string) func() time.Duration {
		return func() time.Duration { return run(b.copyOfDiverged(dir), b.bin, "sync").time }
	}
	t := medians(5, sync(small), sync(fewRuns), sync(large))
	what := fmt.Sprintf("`sync` of %d runs against %s remote events", runs, count(events))
	row(what, show(t[2]), "a tenth of both, "+show(t[0]), ratio(t[2], t[0]), atMost(12))
	row(what, show(t[2]), "a tenth of the runs, "+show(t[1]), ratio(t[2], t[1]), atMost(12))

	dir, done := b.copyOfDiverged(large), make(chan usage, 1)
	go func() { done <- run(dir, b.bin, "sync") }()
	var longest time.Duration
	for len(done) == 0 {
		longest = max(longest, run(dir, b.bin, "record", "observation", "--title", "meanwhile").time)
	}
	row("The slowest `record` during that sync", show(longest), "1s", ratio(longest, time.Second), atMost(1))
}

// diverged makes a folder with a remote and a clone of it. The clone has runs that the remote lacks, and lacks its events.
func (b *bench) diverged(runs, events int) string {
	dir := b.fresh(fmt.Sprintf("diverged-%d-%d", runs, events))
	prose := generator{random: rand.New(rand.NewPCG(b.seed, 2))}
	work := func(l *ledger.Ledger, observations int) {
		r := must(l.StartRun(b.ctx, ledger.RunSpec{Task: prose.text(8)}))
		for range observations {
			must(r.RecordObservation(b.ctx, ledger.Observation{Title: prose.text(8), Summary: prose.text(16)}))
		}
		must(r.Finish(b.ctx, "done"))
	}
	remote := filepath.Join(dir, "remote.git")
	git("", "init", "--quiet", "--bare", remote)
	git(remote, "config", "receive.autogc", "false")
	theirs := must(ledger.Init(b.ctx, filepath.Join(dir, "theirs"), ledger.Options{}))
	defer theirs.Close()
	git(theirs.Repo().Dir(), "remote", "add", "origin", remote)
	must(theirs.Sync(b.ctx, gitstore.SyncOptions{}))
	ours := must(ledger.Restore(b.ctx, ledger.Source{URL: remote}, filepath.Join(dir, "ours"), ledger.Options{}))
	defer ours.Close()
	git(ours.Repo().Dir(), "remote", "set-url", "origin", "../remote.git")
	for range events / 400 {
		work(theirs, 198) // 400 events: a pair for each observation, the start and the end
	}
	must(theirs.Sync(b.ctx, gitstore.SyncOptions{}))
	for range runs {
		work(ours, 1)
	}
	return dir
}

// copyOfDiverged returns the clone in a new copy of what diverged made.
func (b *bench) copyOfDiverged(dir string) string {
	copied := must(os.MkdirTemp(b.dir, "syncing-"))
	check(os.CopyFS(copied, os.DirFS(dir)))
	return filepath.Join(copied, "ours")
}
