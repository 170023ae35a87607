// Package envelope parses a GASP event line, graph ops included, in one
// validating pass that allocates nothing for ordinary lines.
package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// Limits on what is read.
const (
	MaxLine  = 64 << 20
	MaxDepth = 1000
)

// Event kinds that the format gives a meaning.
const (
	OpsApplied  = "state.ops_applied"
	RunStarted  = "run.started"
	RunFinished = "run.finished"
)

// ErrNewer marks an event of a later schema version.
var ErrNewer = errors.New("needs a newer version of foldlog")

// ErrUTF16 marks text in the encoding that some Windows tools write.
var ErrUTF16 = errors.New("the text is UTF-16; save the file as UTF-8")

// Event is one parsed line. Its slices point into the line; strings are decoded.
type Event struct {
	ID, Kind           []byte
	ActorKind, ActorID []byte
	Payload            []byte // raw JSON
	Cause, Correlation []byte // nil for null
	Time               int64
	Ops                []Op
	// BadOps says why the payload of an ops event is not an array of known ops.
	BadOps error
}

// IsOps reports whether the event carries graph ops.
func (e *Event) IsOps() bool { return string(e.Kind) == OpsApplied }

// Keys are the envelope's keys, in the order of the bits that track them.
var Keys = [...]string{"id", "schema_version", "ts_ms", "actor", "kind", "payload", "causation_id", "correlation_id"}

const requiredKeys = 1<<6 - 1 // the two ids that may be null may also be absent

// Parser parses lines. The Ops of its events stay valid until Reset.
type Parser struct {
	scanner
	ops []Op
}

// Reset lets the parser reuse the memory of the ops that it has returned.
func (p *Parser) Reset() { p.ops = p.ops[:0] }

// Parse reads one non-blank line into e. Unknown keys are ignored.
func (p *Parser) Parse(line []byte, e *Event) error {
	ops := len(p.ops)
	if p.parseUsual(line, e) {
		return nil
	}
	p.ops = p.ops[:ops]
	return p.parseAny(line, e)
}

// parseUsual reads a sound line whose envelope is spelled as GASP runtimes spell it, which spares
// it the reading of ten keys. The values are checked as in any line. If it fails, parseAny decides.
func (p *Parser) parseUsual(line []byte, e *Event) bool {
	*e = Event{}
	p.scanner = scanner{b: line}
	if !p.skip(`{"id":`) {
		return false
	}
	if e.ID = p.text("id"); !p.skip(`,"schema_version":1,"ts_ms":`) {
		return false
	}
	if e.Time = p.integer("ts_ms"); !p.skip(`,"actor":{"kind":`) {
		return false
	}
	if e.ActorKind = p.text("actor.kind"); !p.skip(`,"id":`) {
		return false
	}
	if e.ActorID = p.text("actor.id"); !p.skip(`},"kind":`) {
		return false
	}
	if e.Kind = p.text("kind"); !p.skip(`,"payload":`) {
		return false
	}
	if p.payload(e); !p.skip(`,"causation_id":`) {
		return false
	}
	if e.Cause = p.nullableText("causation_id"); !p.skip(`,"correlation_id":`) {
		return false
	}
	e.Correlation = p.nullableText("correlation_id")
	return p.skip("}") && p.fault == nil && rawjson.Space(line, p.i) == len(line)
}

func (p *Parser) parseAny(line []byte, e *Event) error {
	*e = Event{}
	p.scanner = scanner{b: line, i: rawjson.Space(line, 0)}
	seen, version := p.envelope(e)
	if p.fault == nil && rawjson.Space(line, p.i) != len(line) {
		p.fail(errSyntax)
	}
	if p.fault != nil || seen&requiredKeys != requiredKeys || version != 1 {
		return explain(line, p.fault, seen)
	}
	if e.IsOps() && e.Ops == nil && e.BadOps == nil { // the payload came before the kind
		p.scanner = scanner{b: e.Payload}
		p.payloadOps(e)
	}
	return nil
}

func (p *Parser) envelope(e *Event) (seen uint, version int64) {
	for more := p.open('{', '}', "an event"); more; more = p.next('}') {
		var bit uint
		switch string(p.key()) {
		case "id":
			bit, e.ID = 1<<0, p.text("id")
		case "schema_version":
			bit, version = 1<<1, p.integer("schema_version")
		case "ts_ms":
			bit, e.Time = 1<<2, p.integer("ts_ms")
		case "actor":
			bit = 1 << 3
			p.actor(e)
		case "kind":
			bit, e.Kind = 1<<4, p.text("kind")
		case "payload":
			bit = 1 << 5
			p.payload(e)
		case "causation_id":
			bit, e.Cause = 1<<6, p.nullableText("causation_id")
		case "correlation_id":
			bit, e.Correlation = 1<<7, p.nullableText("correlation_id")
		default:
			p.raw(1)
		}
		if seen&bit != 0 {
			p.fail(fmt.Errorf("the key %q appears twice", Keys[bits.TrailingZeros(bit)]))
		}
		seen |= bit
	}
	return seen, version
}

func (p *Parser) payload(e *Event) {
	if e.IsOps() {
		p.payloadOps(e)
	} else {
		e.Payload = p.raw(1)
	}
}

func (p *Parser) actor(e *Event) {
	for more := p.open('{', '}', "actor"); more; more = p.next('}') {
		switch string(p.key()) {
		case "kind":
			e.ActorKind = p.text("actor.kind")
		case "id":
			e.ActorID = p.text("actor.id")
		default:
			p.raw(2)
		}
	}
	if e.ActorKind == nil || e.ActorID == nil {
		p.fail(errors.New("actor needs a kind and an id"))
	}
}

// explain says why a line did not parse, and recognises the commonest kinds of damage.
func explain(line []byte, fault error, seen uint) error {
	line = bytes.TrimSpace(line)
	if err := rawjson.Validate(line, MaxDepth); err != nil {
		end := rawjson.Value(line, 0, MaxDepth)
		switch {
		case IsUTF16(line):
			return ErrUTF16
		case bytes.IndexByte(line, 0) >= 0:
			return errors.New("NUL bytes, as a crash or a disk fault leaves them")
		case IsConflictMarker(line):
			return errors.New("a git conflict marker")
		case end > 0 && rawjson.IsObject(line[rawjson.Space(line, end):]):
			return errors.New("two events fused on one line, with no newline between them")
		case rawjson.IsObject(line) && endsInEvent(line[1:]):
			return errors.New("a torn event and a whole one fused on one line, with no newline between them")
		}
		return err
	}
	if rawjson.IsObject(line) {
		s := scanner{b: rawjson.Member(line, "schema_version")}
		version := s.integer("")
		if s.fault == nil && version > 1 {
			return fmt.Errorf("schema_version %d %w", version, ErrNewer)
		}
	}
	if fault != nil {
		return fault
	}
	if missing := ^seen & requiredKeys; missing != 0 {
		return fmt.Errorf("not an event: the key %q is missing", Keys[bits.TrailingZeros(missing)])
	}
	return errors.New("schema_version must be 1")
}

// endsInEvent reports whether a whole event ends the text. What comes before may
// stop inside a string, so the event's opening brace is sought from the end.
func endsInEvent(text []byte) bool {
	depth, quoted := 0, false
	for i := len(text) - 1; i >= 0; i-- {
		c := text[i]
		switch {
		case c == '"':
			backslashes := i - len(bytes.TrimRight(text[:i], `\`))
			quoted = quoted != (backslashes%2 == 0)
		case quoted:
		case c == '}':
			depth++
		case c == '{':
			depth--
			if depth <= 0 {
				p := Parser{scanner: scanner{b: text[i:]}}
				seen, _ := p.envelope(new(Event))
				return p.fault == nil && seen&requiredKeys == requiredKeys
			}
		}
	}
	return false
}

// IsUTF16 reports whether a line starts as a JSON object does in UTF-16.
func IsUTF16(line []byte) bool {
	for _, start := range [...]string{"\xff\xfe", "\xfe\xff", "{\x00\"\x00", "\x00{\x00\""} {
		if bytes.HasPrefix(line, []byte(start)) {
			return true
		}
	}
	return false
}

// IsConflictMarker reports whether git wrote the line during a failed merge.
func IsConflictMarker(line []byte) bool {
	return len(line) >= 7 && bytes.IndexByte([]byte("<=>|"), line[0]) >= 0 && bytes.Count(line[:7], line[:1]) == 7
}

// Blank reports whether a line holds only white space.
func Blank(line []byte) bool { return rawjson.Space(line, 0) == len(line) }

// TrimBOM drops the byte-order mark that some editors put before a file's first line.
func TrimBOM(line []byte) []byte { return bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")) }
