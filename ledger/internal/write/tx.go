package write

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gate"
)

// Tx is the work of one holder of the store's lock.
type Tx struct {
	Writer
	Ctx context.Context
	// Graph includes what is staged.
	Graph *fold.Graph
	// Repo is nil unless the store is one.
	Repo *gitstore.Repo

	log    *Log
	staged [][]byte
	// records has the lines of each record that was staged, and flushed counts those that are durable.
	records  [][]byte
	flushed  int
	mustSync bool
	wrote    bool // some of the work is durable, so it must not run again
}

// RelyOnLog has the transaction fsync even if it stages nothing. A call needs
// that when it succeeds because of lines that are already there: their writer
// may have died before its own fsync.
func (t *Tx) RelyOnLog() { t.mustSync = true }

// stage adds a record's lines to the graph, and to the next flush.
func (t *Tx) stage(lines []byte) error {
	graph, err := t.log.folder.Stage(lines)
	if err != nil {
		return err
	}
	t.Graph, t.records, t.staged = graph, append(t.records, lines), append(t.staged, lines)
	return nil
}

// Flush appends what is staged, with one write and one fsync, and shows it to readers.
func (t *Tx) Flush() error {
	if len(t.staged) == 0 && !t.mustSync {
		return nil
	}
	lines := bytes.Join(t.staged, nil)
	t.staged, t.mustSync = nil, false
	end, err := t.Append(t.Ctx, eventlog.Events, t.log.folder.End(), lines)
	if errors.Is(err, eventlog.ErrInDoubt) {
		return err
	}
	if err != nil {
		return fmt.Errorf("nothing was recorded: %w", err)
	}
	t.wrote = t.wrote || len(lines) > 0
	t.flushed = len(t.records)
	t.log.folder.Appended(end)
	t.log.durable.Store(t.Graph)
	return nil
}

// Rules returns the committed rules.
func (t *Tx) Rules() *gate.Rules { return t.log.rules }

// Judge returns the judge of whatever is staged next.
func (t *Tx) Judge() gate.Judge {
	return gate.Judge{Graph: t.Graph, Rules: t.Rules(), Gates: t.log.opts.Gates, UngatedPromotion: t.log.opts.UngatedPromotion}
}

// Guard returns the secret scan, with the committed allow-list.
func (t *Tx) Guard() *secrets.Guard {
	return &secrets.Guard{Redact: t.log.opts.Redact, Allowed: t.Rules().AllowedSecrets}
}

// loadRules brings the rules up to date with the store's.
func (t *Tx) loadRules() error {
	if t.rules == nil {
		return nil
	}
	l := t.log
	revision, files, err := t.rules.Rules(l.revision)
	if err != nil && !errors.Is(err, storeapi.ErrRuleTooLarge) {
		return fmt.Errorf("reading the committed rules: %w", err)
	}
	if revision != l.revision {
		l.revision, l.rules = revision, gate.ParseRules(files)
		l.rules.Malformed = cmp.Or(err, l.rules.Malformed)
	}
	return nil
}

// declareOwnPack commits foldlog's pack ahead of the first node that needs it.
func (t *Tx) declareOwnPack() error {
	if t.rules == nil {
		return nil
	}
	if err := t.rules.Declare(t.Ctx, packs.OwnPath, []byte(packs.Own)); err != nil {
		return fmt.Errorf("committing %s: %w", packs.OwnPath, err)
	}
	return t.loadRules()
}

// Rules returns the rules that bind the log now. Over a repo it takes no lock, so it works on a read-only one.
func (l *Log) Rules(ctx context.Context) (rules *gate.Rules, err error) {
	if l.store.Repo != nil {
		files, err := l.store.Repo.Committed(layout.Rules)
		rules = gate.ParseRules(files)
		rules.Malformed = cmp.Or(err, rules.Malformed)
		return rules, nil
	}
	_, err = l.Write(ctx, Grouped, func(t *Tx) error {
		rules = t.Rules()
		return nil
	})
	if errors.Is(err, eventlog.ErrReadOnly) && !l.store.keepsRules {
		return l.opts.Rules, nil
	}
	return rules, err
}
