package eventlog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Actor is who wrote an event. Actors are declared, not authenticated.
type Actor struct {
	Kind string `json:"kind"` // agent, user, system or tool
	ID   string `json:"id"`
}

// ParseActor reads KIND:ID.
func ParseActor(s string) (Actor, error) {
	kind, id, _ := strings.Cut(s, ":")
	actor := Actor{Kind: strings.ToLower(kind), ID: id}
	return actor, actor.Validate()
}

// Validate reports an actor that the format does not allow.
func (a Actor) Validate() error {
	switch a.Kind {
	case "agent", "user", "system", "tool":
		if a.ID != "" {
			return nil
		}
	}
	return fmt.Errorf("%w actor %q: want KIND:ID, where KIND is agent, user, system or tool", ErrInvalid, strings.TrimSuffix(a.String(), ":"))
}

// String returns KIND:ID.
func (a Actor) String() string { return a.Kind + ":" + a.ID }

// Event is one line of the log. An empty CausationID or CorrelationID is written as null.
type Event struct {
	ID            string
	TimeMS        int64 // Unix milliseconds; advisory, and may go backwards
	Actor         Actor
	Kind          string
	Payload       json.RawMessage
	CausationID   string
	CorrelationID string
}

// NewID returns prefix, an underscore and a new ULID.
func NewID(prefix string) string {
	return prefix + "_" + ulid.MustNew(ulid.Now(), rand.Reader).String()
}

// AppendLine appends the event and a newline to dst. The payload must be compact, valid JSON.
func (e Event) AppendLine(dst []byte) []byte {
	dst = slices.Grow(dst, len(e.Payload)+320)
	line := rawjson.Object(dst[len(dst):]).Text("id", e.ID).Int("schema_version", 1).Int("ts_ms", e.TimeMS).
		Raw("actor", rawjson.Object{}.Text("kind", e.Actor.Kind).Text("id", e.Actor.ID)).
		Text("kind", e.Kind).Raw("payload", e.Payload).
		Nullable("causation_id", e.CausationID).Nullable("correlation_id", e.CorrelationID)
	return append(append(dst, line...), '\n') // the line is usually in place already
}

// MarshalJSON encodes the event as its line.
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendLine(nil), nil }

// Scan yields the events of a log in order, starting with the given segment.
// An error is the last thing that it yields.
func Scan(ctx context.Context, log Reader, segment int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		stopped := errors.New("stopped")
		_, err := log.Read(ctx, Events, Cursor{}, func(part Part) error {
			if part.Segment < segment {
				return nil
			}
			return part.Events(func(e Event) error {
				if !yield(e, nil) {
					return stopped
				}
				return ctx.Err()
			})
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(Event{}, err)
		}
	}
}

// Events parses a part of the log and visits each event.
func (p Part) Events(visit func(Event) error) error {
	var parser envelope.Parser
	var e envelope.Event
	number := p.Line
	err := envelope.Lines(p, func(line []byte) error {
		number++
		if number == 1 {
			line = envelope.TrimBOM(line)
		}
		if envelope.Blank(line) {
			return nil
		}
		parser.Reset()
		if err := parser.Parse(line, &e); err != nil {
			return &DamageError{File: p.Name, Line: number, Cause: err}
		}
		return visit(Event{
			ID: string(e.ID), TimeMS: e.Time, Actor: Actor{Kind: string(e.ActorKind), ID: string(e.ActorID)},
			Kind: string(e.Kind), Payload: rawjson.Clean(e.Payload),
			CausationID: string(e.Cause), CorrelationID: string(e.Correlation),
		})
	})
	if errors.Is(err, envelope.ErrLongLine) {
		return &DamageError{File: p.Name, Line: number + 1, Cause: err}
	}
	return err
}
