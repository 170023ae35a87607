package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/ledger"
)

// flat measures a call at the largest size against the same at 10k, and its peak memory.
func (b *bench) flat(what string, rounds int, call func(generated) usage) {
	var peak int64
	large, small := b.repo(b.events), b.repo(10_000)
	t := medians(rounds, func() time.Duration {
		u := call(large)
		peak = max(peak, u.memory)
		return u.time
	}, func() time.Duration { return call(small).time })
	name := fmt.Sprintf("%s at %s", what, count(b.events))
	row(name+": growth", show(t[0]), show(t[1])+" at 10k", ratio(t[0], t[1]), atMost(5))
	row(name+": peak memory", megabytes(peak), "100 MB", ratio(peak, 100e6), atMost(1))
}

// opened gives both sizes their checkpoints.
func (b *bench) opened() {
	for _, events := range [...]int{b.events, 10_000} {
		run(b.repo(events).dir, b.bin, "status")
	}
}

// coldTime is the time of a cold fold of the largest log, which several rows are measured against.
func (b *bench) coldTime() time.Duration {
	if b.cold == 0 {
		b.cold = medians(3, func() time.Duration { return run(b.repo(b.events).dir, b.bin, "status", "--no-cache").time })[0]
	}
	return b.cold
}

func expect(what string, got, want int64) {
	if got != want {
		log.Fatalf("%s is %d, not %d", what, got, want)
	}
}

func (b *bench) questions() {
	b.opened()
	command := func(args ...string) func(generated) usage {
		return func(r generated) usage { return run(r.dir, b.bin, args...) }
	}
	b.flat("Lineage of a hub goal", 9, command("lineage", "goal_0"))
	b.flat("`stats`", 5, command("stats"))
	b.flat("`runs --limit 10`", 21, command("runs", "--limit", "10"))
	b.flat("A week's `report`", 7, func(r generated) usage {
		return run(r.dir, b.bin, "report", "--since", r.week[0].Format(time.RFC3339), "--until", r.week[1].Format(time.RFC3339))
	})

	dir := b.repo(b.events).dir
	patches := gjson.GetBytes(run(dir, b.bin, "status", "--json").output, "kinds.patch").Int()
	const query = "SELECT status, count(*) AS n FROM patches GROUP BY status"
	t := medians(7, func() time.Duration {
		u := run(dir, b.bin, "query", query, "--json")
		expect("the sum of the groups", gjson.GetBytes(u.output, "0.n").Int()+gjson.GetBytes(u.output, "1.n").Int(), patches)
		return u.time
	})[0]
	row("A `query` that groups all patches at "+count(b.events), show(t), "a cold fold, "+show(b.coldTime()), ratio(t, b.coldTime()), atMost(0.33))
}

func (b *bench) firstIndexes() {
	b.opened()
	dir, cold := b.repo(b.events).dir, b.coldTime()
	check(os.RemoveAll(filepath.Join(dir, ".git", "foldlog", "cache")))
	run(dir, b.bin, "status")
	u := run(dir, b.bin, "search", "wizard ranking")
	row("The first `search` at "+count(b.events), show(u.time)+", "+megabytes(u.memory), "a cold fold, "+show(cold), ratio(u.time, cold), atMost(5))

	const entities = 100_000
	u = run(b.knowing(entities), b.bin, "status", "--json")
	expect("the count of entities", gjson.GetBytes(u.output, "memory.entities").Int(), entities)
	row("The first memory index, of "+count(entities)+" entities", show(u.time)+", "+megabytes(u.memory), "that cold fold", ratio(u.time, cold), atMost(5))
}

// longRun makes an agent with one run of that many calls, and returns the one in the middle.
func (b *bench) longRun(calls int) (dir string, middle ledger.ID) {
	dir = b.fresh("run-" + count(calls))
	l := must(ledger.Init(b.ctx, dir, ledger.Options{}))
	r := must(l.StartRun(b.ctx, ledger.RunSpec{Task: "a long run"}))
	const perBatch = 1000
	for batch := range calls / perBatch {
		check(l.Batch(b.ctx, func(ctx context.Context) error {
			for range perBatch {
				id := must(r.RecordToolCall(ctx, ledger.ToolCall{Tool: "shell", Input: "go test ./..."}))
				if batch < calls/perBatch/2 {
					middle = id
				}
			}
			return nil
		}))
	}
	check(l.Close())
	return dir, middle
}

func (b *bench) callInLongRun() {
	story := func(calls int) func() time.Duration {
		dir, call := b.longRun(calls)
		return func() time.Duration { return run(dir, b.bin, "lineage", string(call)).time }
	}
	t := medians(21, story(100_000), story(10_000))
	row("Lineage of one call in a run of 100,000", show(t[0]), show(t[1])+" in a run of 10,000", ratio(t[0], t[1]), atMost(2))
}

func (b *bench) starts() {
	version := func(program string) func() time.Duration {
		return func() time.Duration { return run("", program, "--version").time }
	}
	t := medians(201, version(b.bin), version("git"))
	row("`foldlog --version`", show(t[0]), "`git --version`, "+show(t[1]), ratio(t[0], t[1]), atMost(3))
}
