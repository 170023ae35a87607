package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/foldlog/foldlog/ledger"
)

// purges measures the worst case, a text in the first run, on as many commits as a real agent has and on ten times that.
func (b *bench) purges() {
	const commits, text = 639, "an early mistake"
	texts := filepath.Join(b.dir, "texts")
	check(os.WriteFile(texts, []byte(text), 0o600))
	purge := func(commits int) usage {
		return run(b.leaky(commits, text), b.bin, "purge", "--text-file", texts, "--yes")
	}
	small, large := purge(commits), purge(10*commits)
	what := fmt.Sprintf("`purge` of %s commits", count(10*commits))
	row(what, show(large.time), "a tenth of them, "+show(small.time), ratio(large.time, small.time), atMost(12))
	mib := func(u usage) string { return fmt.Sprintf("%d MiB", u.memory>>20) }
	row(what+", peak memory", mib(large), "a tenth of them, "+mib(small), ratio(time.Duration(large.memory), time.Duration(small.memory)), atMost(12))
}

// leaky makes an agent whose runs have twelve events each, and whose first has the text.
func (b *bench) leaky(runs int, text string) string {
	dir := b.fresh(fmt.Sprintf("leaky-%d", runs))
	prose := generator{random: rand.New(rand.NewPCG(b.seed, 3))}
	l := must(ledger.Init(b.ctx, dir, ledger.Options{}))
	defer l.Close()
	for range runs {
		r := must(l.StartRun(b.ctx, ledger.RunSpec{Task: text}))
		text = prose.text(8)
		for range 4 {
			must(r.RecordObservation(b.ctx, ledger.Observation{Title: prose.text(8), Summary: prose.text(24)}))
		}
		must(r.Finish(b.ctx, "done"))
	}
	return dir
}
