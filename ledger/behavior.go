package ledger

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Behavior reacts to what this ledger records. It fires once for each event,
// after the event is durable and before the call that recorded it returns. It
// never fires for history, nor for what other processes record.
type Behavior struct {
	// Name is the id of the system actor that it writes as.
	Name string
	// Kind is a kind of event, or with a final . or * a prefix. Empty means every kind but state.ops_applied.
	Kind string
	// When narrows the events further, if it is set.
	When func(eventlog.Event) bool
	// Do may record with r, which writes in the event's run and names the event
	// as the cause. An error or a panic is recorded as behavior.failed, and
	// changes nothing for the event.
	Do func(ctx context.Context, r Recorder, e eventlog.Event) error
}

// maxReactions is how long a chain of behaviors may grow, each set off by the last.
const maxReactions = 4

type behaviors struct {
	mu   sync.Mutex
	list []*Behavior
}

func (b *behaviors) current() []*Behavior {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.list
}

// On adds a behavior, and returns the function that removes it.
func (l *Ledger) On(b Behavior) (remove func(), err error) {
	if b.Do == nil {
		return nil, fmt.Errorf("%w behavior: it needs a function to call", ErrInvalid)
	}
	if err := record.CheckID("name of a behavior", b.Name); err != nil {
		return nil, err
	}
	all := &l.behaviors
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(slices.Clone(all.list), &b)
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.list = slices.DeleteFunc(slices.Clone(all.list), func(other *Behavior) bool { return other == &b })
	}, nil
}

func (b *Behavior) takes(kind string) bool {
	if b.Kind == "" {
		return kind != envelope.OpsApplied
	}
	return plain.MatchesKind(kind, b.Kind)
}

// depthKey is in the context, so that the limit holds even if a behavior records through the ledger itself.
type depthKey struct{}

// react runs the behaviors on records that have just become durable. No lock is held.
func (l *Ledger) react(ctx context.Context, records [][]byte) {
	list := l.behaviors.current()
	if len(list) == 0 || len(records) == 0 {
		return
	}
	depth, _ := ctx.Value(depthKey{}).(int)
	ctx = context.WithValue(context.WithoutCancel(ctx), depthKey{}, depth+1)
	lines := slices.Concat(records...)
	for _, b := range list {
		// Each behavior reads its own copy, so none can change what the next one sees.
		_ = eventlog.Part{Reader: bytes.NewReader(lines), Size: int64(len(lines))}.Events(func(e eventlog.Event) error {
			if b.takes(e.Kind) && e.Kind != behaviorFailed {
				l.fire(ctx, b, e, depth)
			}
			return nil
		})
	}
}

const behaviorFailed = "behavior.failed"

func (l *Ledger) fire(ctx context.Context, b *Behavior, e eventlog.Event, depth int) {
	r := Recorder{ledger: l, by: record.Author{Actor: Actor{Kind: "system", ID: b.Name}, Run: ID(e.CorrelationID), Trigger: e.ID}}
	err := func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		if b.When != nil && !b.When(e) {
			return nil
		}
		if depth >= maxReactions {
			return fmt.Errorf("it was not run, as %d behaviors in a row had set each other off", depth)
		}
		return b.Do(ctx, r, e)
	}()
	if err == nil {
		return
	}
	l.warn(fmt.Sprintf("the behavior %s failed on %s: %v", b.Name, e.ID, err))
	payload := rawjson.Object{}.Text("behavior", b.Name).Text("error", fmt.Sprintf("%.2000v", err))
	_ = r.record(ctx, record.Pair{Kind: behaviorFailed, Payload: payload}) // the warning has told of it
}
