package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/ledger"
)

// keptEvent is a delivery that a hook could not record, because another writer had the log.
type keptEvent struct {
	Agent    string
	Delivery steps.Delivery
}

// record records the events that earlier hooks kept, and then this one. If its patience ends first, it keeps this one too.
// An event's file is removed only once it is durable in the log. Two hooks may therefore both replay it, which ingest allows.
func record(ctx context.Context, l *ledger.Ledger, agent Agent, d steps.Delivery) (kept bool, err error) {
	arrived := time.Now()
	d = ingest.Watch(ctx, l, d)
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(d.Patience, Patience))
	defer cancel()
	if l.CacheDir() == "" {
		return false, ingest.Hook(ctx, l, sourceOf(agent), d)
	}
	queue := filepath.Join(l.CacheDir(), layout.HookQueue)
	busy, err := replay(ctx, l, queue)
	if !busy {
		failure := ingest.Hook(ctx, l, sourceOf(agent), d)
		if !isBusy(failure) {
			return false, errors.Join(err, failure)
		}
	}
	d.Step = ingest.Storable(context.WithoutCancel(ctx), l, d.Step)
	if d.Time.IsZero() {
		d.Time = arrived
	}
	data, failure := json.Marshal(keptEvent{agent.Profile().ID, d})
	if failure == nil {
		failure = durable.WriteFile(filepath.Join(queue, fmt.Sprintf("%020d-%d.json", arrived.UnixNano(), os.Getpid())), data, 0o600)
	}
	return failure == nil, errors.Join(err, failure)
}

// isBusy reports an error after which the same event can be recorded later.
func isBusy(err error) bool {
	return errors.Is(err, ledger.ErrLocked) || errors.Is(err, gitcmd.ErrInProgress) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// replay records the kept events, oldest first, until the log is busy. One that is refused is reported and dropped.
func replay(ctx context.Context, l *ledger.Ledger, queue string) (busy bool, err error) {
	entries, _ := os.ReadDir(queue) // it is made when the first event is kept
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), durable.TempPrefix) {
			continue
		}
		file := filepath.Join(queue, entry.Name())
		failure := replayFile(ctx, l, file)
		if isBusy(failure) {
			return true, err
		}
		_ = os.Remove(file) // another hook may have been faster
		err = errors.Join(err, failure)
	}
	return false, err
}

func replayFile(ctx context.Context, l *ledger.Ledger, file string) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) { // another hook has recorded it
		return nil
	}
	var event keptEvent
	if err != nil || json.Unmarshal(data, &event) != nil || Named(event.Agent) == nil {
		return errors.Join(fmt.Errorf("the kept event %s cannot be read", filepath.Base(file)), err)
	}
	return ingest.Hook(ctx, l, sourceOf(Named(event.Agent)), event.Delivery)
}
