// Package memory keeps what an agent has learned: facts, entities and the
// relations between them, with a ranked search that needs no model or network.
//
// All of it is lines in the ledger's facts stream, so it is as durable as the
// log, and syncs and branches with it. Nothing is overwritten: a change is a new
// line that supersedes an old one. The search index is a cache that catches up
// by itself. A Memory is safe for concurrent use, and so are many processes.
package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory/internal/cache"
)

// Memory is the memory of one agent. Its failures wrap the errors of package ledger.
type Memory struct {
	ledger       *ledger.Ledger
	recorder     ledger.Recorder
	facts, nodes *cache.Cache
	languages    func() []string // that the agent has added, in order
	past         past
}

// indexVersion changes whenever the same lines would be indexed or stored differently.
const indexVersion = "5"

// Open returns the memory of a ledger, and has each run that the ledger
// finishes bring memory/active_memory.md up to date. It reads nothing until it is used.
func Open(l *ledger.Ledger) *Memory {
	if l.Repo() != nil {
		l.AddProjection(digestPath, func(ctx context.Context, stream eventlog.Reader) ([]byte, error) {
			own := newMemory(l) // the ledger may outlive any Memory that was opened on it
			defer own.Close()
			return own.digest(ctx, stream)
		})
	}
	return newMemory(l)
}

func newMemory(l *ledger.Ledger) *Memory {
	m := &Memory{ledger: l, recorder: l.Recorder, facts: &cache.Cache{Schema: factsSchema}, nodes: &cache.Cache{Schema: nodesSchema}}
	m.languages = sync.OnceValue(func() []string { return words.Configured(l.Store(), l.Warn) })
	if dir := l.CacheDir(); dir != "" {
		path := func(name string) func() string {
			return func() string {
				return filepath.Join(dir, strings.Join(append([]string{name, indexVersion}, m.languages()...), "-")+".sqlite")
			}
		}
		m.facts.Locate, m.nodes.Locate = path("facts"), path("nodes")
	}
	return m
}

// In returns the same memory, writing through a recorder such as a run's. What it learns names that run.
func (m *Memory) In(r ledger.Recorder) *Memory {
	in := *m
	in.recorder = r
	return &in
}

// Close releases the index, for this Memory and those from [Memory.In]. It leaves the ledger open.
func (m *Memory) Close() error { return errors.Join(m.facts.Close(), m.nodes.Close()) }

// Counts is the size of a memory. All but EndedRelations count what is live.
type Counts struct {
	Facts          int `json:"facts"`
	Entities       int `json:"entities"`
	Relations      int `json:"relations"`
	EndedRelations int `json:"ended_relations"`
}

// Counts returns the size of the memory.
func (m *Memory) Counts(ctx context.Context) (Counts, error) {
	if empty, err := m.empty(ctx); empty || err != nil {
		return Counts{}, err
	}
	return read(ctx, m, func(x *index) (Counts, error) { return x.counts(), nil })
}

// empty reports whether the stream has no lines, so that such an agent needs no index.
func (m *Memory) empty(ctx context.Context) (bool, error) {
	behind, err := isBehind(ctx, m.ledger.Store(), eventlog.Cursor{})
	return !behind, err
}

// read answers from an index that has every line so far.
func read[T any](ctx context.Context, m *Memory, f func(*index) (T, error)) (answer T, err error) {
	doubts, err := m.doubts(ctx)
	if err != nil {
		return answer, err
	}
	err = m.indexed(ctx, m.ledger.Store(), func(x *index) (err error) {
		x.doubts = doubts
		answer, err = f(x)
		return err
	})
	return answer, err
}

// write appends the lines that f returns. No other writer comes between f's reading and the append.
func (m *Memory) write(ctx context.Context, f func(*index) ([]*line, error)) error {
	if !m.past.time.IsZero() {
		return fmt.Errorf("%w: this is the memory of an earlier time", ledger.ErrReadOnly)
	}
	// Catching up first keeps a long rebuild from holding the store's lock.
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	return m.recorder.AppendFacts(ctx, func(facts eventlog.Reader) (end eventlog.Cursor, encoded []json.RawMessage, err error) {
		err = m.indexed(ctx, facts, func(x *index) error {
			lines, err := f(x)
			end, encoded = x.Cursor, nil
			for _, l := range lines {
				encoded = append(encoded, l.encode())
			}
			return err
		})
		return end, encoded, err
	})
}

func (m *Memory) catchUp(ctx context.Context) error {
	return m.indexed(ctx, m.ledger.Store(), func(*index) error { return nil })
}

// stamp returns l with a new id, the time and the recorder's run. If old is not nil, l supersedes it.
func (m *Memory) stamp(l line, old *line) *line {
	l.ID, l.TimeMS = eventlog.NewID("fact"), time.Now().UnixMilli()
	l.DerivedFrom, l.Supersedes, l.imported, l.seq = nil, "", "", 0
	if run := m.recorder.RunID(); run != "" {
		l.DerivedFrom = []string{string(run)}
	}
	if old != nil {
		l.Supersedes = old.ID
	}
	return &l
}
