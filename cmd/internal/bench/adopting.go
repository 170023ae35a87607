package main

import (
	"fmt"
	"os"
	"time"
)

// adopting makes an agent, and then gives it a log of that many events, as another runtime would.
func (b *bench) adopting(events int) generated {
	dir := b.fresh("adopted-" + count(events))
	run("", b.bin, "init", dir)
	must(generate(dir, events/10, b.seed, true))
	run(dir, b.bin, "status")
	grown := must(generate(dir, events, b.seed, true)) // the same seed, so the log only grows
	git(dir, "checkout", "--quiet", "--", "journal")   // it comes without the generator's journal
	return grown
}

func (b *bench) backlog() {
	events := b.events * 124 / 100 // at 1M, about 81,000 runs
	status := func(dir string) func() time.Duration {
		return func() time.Duration { return run(dir, b.bin, "status").time }
	}
	large := b.adopting(events)
	first, second := status(large.dir)(), status(large.dir)()
	row("The call after a large append", show(second), "the call that folded it, "+show(first), ratio(second, first), atMost(0.1))
	t := medians(21, status(large.dir), status(b.realAgent("status")))
	row("`status` with "+megabytes(large.bytes)+" uncommitted", show(t[0]), "on the real log, "+show(t[1]), ratio(t[0], t[1]), atMost(2))

	commit := func(r generated) time.Duration {
		status(r.dir)()
		took := run(r.dir, b.bin, "commit").time
		expect("what is left uncommitted", int64(len(git(r.dir, "status", "--porcelain", "--", "state").output)), 0)
		return took
	}
	all, tenth := commit(large), commit(b.adopting(events/10))
	name := fmt.Sprintf("`commit` of an adopted log with %d runs", large.runs)
	row(name, show(all), "5 minutes", ratio(all, 5*time.Minute), atMost(1))
	row(name+": growth", show(all), show(tenth)+" for a tenth", ratio(all, tenth), atMost(12))
	check(os.RemoveAll(large.dir))
}
