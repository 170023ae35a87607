package main

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// fleet measures writes to a PostgreSQL server of its own, on loopback.
func (b *bench) fleet() {
	server, err := pgtest.Launch()
	if errors.Is(err, pgtest.ErrNotInstalled) {
		log.Print("the fleet rows are left out: ", err)
		return
	}
	check(err)
	defer server.Close()
	url := must(server.NewDatabase(b.ctx))

	const pairs, many = 640, 8
	texts, prose := make([]string, pairs), generator{random: rand.New(rand.NewPCG(b.seed, 1))}
	for i := range texts {
		texts[i] = prose.text(16)
	}
	var ledgers []*ledger.Ledger
	// worker opens a handle of its own, as a process would.
	worker := func(agent string) func(int) {
		l := must(ledger.New(b.ctx, must(pgstore.Open(b.ctx, url, agent, pgstore.Options{Cache: b.fresh("fleet")})), ledger.Options{}))
		ledgers = append(ledgers, l)
		run := must(l.StartRun(b.ctx, ledger.RunSpec{Task: "append"}))
		return func(i int) {
			must(run.RecordObservation(b.ctx, ledger.Observation{Title: texts[i], Summary: texts[pairs-1-i]}))
		}
	}
	defer func() {
		for _, l := range ledgers {
			check(l.Close())
		}
	}()
	// together shares the pairs among n goroutines, and gives the time for each pair.
	together := func(n int, writer func(n int) func(int)) func() time.Duration {
		writers := make([]func(int), n)
		for w := range writers {
			writers[w] = writer(w)
		}
		return func() time.Duration {
			return timed(func() {
				var wg sync.WaitGroup
				for w, write := range writers {
					wg.Go(func() {
						for i := w; i < pairs; i += n {
							write(i)
						}
					})
				}
				wg.Wait()
			}) / pairs
		}
	}
	alone := worker("alone")
	shared := func(int) func(int) { return alone }
	together(1, shared)()
	end := must(ledgers[0].Store().Read(b.ctx, eventlog.Events, eventlog.Cursor{}, func(eventlog.Part) error { return nil }))
	pair := []byte(prose.text(1000))[:end.Offset/pairs]
	bare := func(int) func(int) {
		conn := must(pgx.Connect(b.ctx, url))
		must(conn.Exec(b.ctx, `CREATE TABLE IF NOT EXISTS bare (id bigserial PRIMARY KEY, line bytea)`))
		return func(int) { must(conn.Exec(b.ctx, `INSERT INTO bare (line) VALUES ($1)`, pair)) }
	}
	rate := func(d time.Duration) string { return fmt.Sprintf("%d pairs/s", time.Second/d) }
	t := medians(15, together(1, bare), together(1, shared), together(32, shared))
	against := fmt.Sprintf("bare single-row commits, %d/s", time.Second/t[0])
	row("PostgreSQL: one writer", rate(t[1]), against, ratio(t[0], t[1]), atLeast(0.5))
	row("PostgreSQL: 32 goroutines in one process", rate(t[2]), against, ratio(t[0], t[2]), atLeast(3))

	t = medians(9, together(many, func(w int) func(int) { return worker(fmt.Sprint("agent-", w)) }), together(many, func(int) func(int) { return worker("crowded") }))
	row(fmt.Sprintf("PostgreSQL: %d workers of different agents", many), rate(t[0]), fmt.Sprintf("%d of one agent, %s", many, rate(t[1])), ratio(t[1], t[0]), atLeast(1))

	blocker := must(pgstore.Open(b.ctx, url+"&stall_after=1h", "blocked", pgstore.Options{}))
	defer blocker.Close()
	t = medians(9, together(1, shared), func() time.Duration {
		w := must(blocker.Lock(b.ctx))
		defer func() { check(w.Unlock()) }()
		return together(1, shared)()
	})
	row("PostgreSQL: one writer while another agent is locked", rate(t[1]), "with none locked, "+rate(t[0]), ratio(t[0], t[1]), atLeast(0.9))
}
