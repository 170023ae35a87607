package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// repo returns a segmented, committed agent with about that many events.
func (b *bench) repo(events int) generated {
	if _, made := b.repos[events]; !made {
		dir := filepath.Join(b.dir, count(events))
		check(os.RemoveAll(dir))
		b.repos[events] = must(generate(dir, events, b.seed, true))
		debug.FreeOSMemory() // or it would count in the peaks of the processes that are measured
		run("", b.bin, "init", dir)
	}
	return b.repos[events]
}

func (b *bench) baseline(events int) usage {
	if _, made := b.baselines[events]; !made {
		b.baselines[events] = run("", must(os.Executable()), "-baseline", b.repo(events).dir)
	}
	return b.baselines[events]
}

func (b *bench) coldFold() {
	large, small, base := b.repo(b.events), b.repo(b.events/10), b.baseline(b.events)
	var peaks [2]int64
	cold := func(i int, r generated) func() time.Duration {
		return func() time.Duration {
			u := run(r.dir, b.bin, "status", "--no-cache", "--json")
			for _, key := range [...]string{"nodes", "relations"} {
				if ours, theirs := gjson.GetBytes(u.output, key).Int(), gjson.GetBytes(base.output, key).Int(); i == 0 && ours != theirs {
					log.Fatalf("foldlog found %d %s, and the baseline %d", ours, key, theirs)
				}
			}
			peaks[i] = max(peaks[i], u.memory)
			return u.time
		}
	}
	t, name := medians(5, cold(0, large), cold(1, small)), "Cold fold of "+count(b.events)
	b.cold = t[0]
	row(name+" events: speed", show(t[0]), "baseline "+show(base.time), ratio(base.time, t[0]), atLeast(15))
	row(name+": peak memory", megabytes(peaks[0]), fmt.Sprintf("the log, %s (baseline %s)", megabytes(large.bytes), megabytes(base.memory)), ratio(peaks[0], large.bytes), atMost(0.5))
	row(name+": growth in time", show(t[0]), show(t[1])+" at "+count(b.events/10), ratio(t[0], t[1]), atMost(11))
	row(name+": growth in memory", megabytes(peaks[0]), megabytes(peaks[1])+" at "+count(b.events/10), ratio(peaks[0], peaks[1]), atMost(11))
}

func (b *bench) newProcess() {
	large, small, base := b.repo(b.events), b.repo(b.events/100), b.baseline(b.events)
	for _, command := range []string{"record", "lineage", "status"} {
		peaks := map[string]int64{}
		call := func(r generated) func() time.Duration {
			args := map[string][]string{"record": {"record", "goal", "--title", "measured"}, "lineage": {"lineage", r.patch}, "status": {"status"}}[command]
			run(r.dir, b.bin, args...) // so that it was opened before
			return func() time.Duration {
				u := run(r.dir, b.bin, args...)
				peaks[r.dir] = u.memory
				return u.time
			}
		}
		t, name := medians(101, call(large), call(small)), fmt.Sprintf("New process at %s, `%s`", count(b.events), command)
		row(name+": growth", show(t[0])+", "+megabytes(peaks[large.dir]), show(t[1])+" at "+count(b.events/100), ratio(t[0], t[1]), atMost(2))
		row(name+": speed", show(t[0]), "baseline "+show(base.time), ratio(base.time, t[0]), atLeast(300))
	}
}

func (b *bench) loadedLineage() {
	query := func(r generated) func() time.Duration {
		l := must(ledger.Open(b.ctx, r.dir, ledger.Options{NoCache: true}))
		g := must(l.Graph(b.ctx))
		check(l.Close())
		var patches []fold.ID
		for patch := range g.Newest(fold.KindPatch) {
			patches = append(patches, patch.ID)
		}
		const queries = 500
		next := 0
		return func() time.Duration {
			return timed(func() {
				for range queries {
					next = (next + 7919) % len(patches) // all over the log, so that no cache flatters the large one
					must(lineage.Why(g, patches[next]))
				}
			}) / queries
		}
	}
	t := medians(9, query(b.repo(b.events)), query(b.repo(b.events/100)))
	row("Lineage of a patch in a loaded graph of "+count(b.events), show(t[0]), show(t[1])+" at "+count(b.events/100), ratio(t[0], t[1]), atMost(2))
}
