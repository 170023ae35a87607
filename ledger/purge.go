package ledger

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Purge takes texts out of the whole history of a repo or a PostgreSQL store,
// and leaves a mark in their place. It is all or nothing, and cannot be undone.
// The policies and gates see it as the action purge. It sets the spec's Actor.
func (r Recorder) Purge(ctx context.Context, spec eventlog.PurgeSpec) (eventlog.Purged, error) {
	l := r.ledger
	if l.store.Purger == nil {
		return eventlog.Purged{}, fmt.Errorf("%w: only a repo or a PostgreSQL store can be purged", ErrInvalid)
	}
	if len(spec.Texts)+len(spec.IDs) == 0 && !spec.Push {
		return eventlog.Purged{}, fmt.Errorf("%w purge: it names no text and no id", ErrInvalid)
	}
	spec.Actor = r.by.Actor
	if spec.DryRun {
		return l.store.Purger.Purge(ctx, spec)
	}
	if err := r.admitPurge(ctx, spec); err != nil {
		return eventlog.Purged{}, err
	}
	report, err := l.store.Purger.Purge(ctx, spec)
	_, _ = l.Graph(context.WithoutCancel(ctx)) // so that closing saves no checkpoint of the old log
	return report, err
}

// admitPurge asks the gates. An approval covers the places that would change, and says nothing of the texts.
func (r Recorder) admitPurge(ctx context.Context, spec eventlog.PurgeSpec) error {
	l := r.ledger
	actions := []gate.Action{{Name: policy.Purge}}
	var hold gate.Hold
	err := l.write(ctx, write.Alone, func(t *write.Tx) error {
		hold = gate.Hold{}
		if err := t.Rules().Usable(); err != nil {
			return err
		}
		return t.Judge().Decide(&hold, r.by.Actor, actions)
	})
	if err != nil || hold.Empty() || len(spec.Texts)+len(spec.IDs) == 0 { // a push alone publishes what was approved
		return err
	}
	spec.DryRun = true
	preview, err := l.store.Purger.Purge(ctx, spec)
	if err != nil {
		return err
	}
	var records []eventlog.PurgePlace
	for _, place := range preview.Places {
		if place.Kind == "node" || place.Kind == "fact" { // the rest comes and goes with commits, and content is named by its hash
			records = append(records, place)
		}
	}
	covered, _ := json.Marshal(records)
	return l.write(ctx, write.Alone, func(t *write.Tx) error {
		return t.Admit(r.by, hold, nil, func() []byte { return rawjson.Object{}.Raw("purge", covered) })
	})
}
