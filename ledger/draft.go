package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// draft builds the pair that creates one node. It keeps the first error, so a helper checks only once.
type draft struct {
	id             ID
	event, kind    string
	payload, props rawjson.Object
	links          []envelope.Op
	ends           []endpoint
	about          ID
	files          []storeapi.File
	vetted         [2][]byte
	generated      bool // the caller did not choose the id
	bookkeeping    bool
	err            error
}

// endpoint is a node that a record names, and the kinds that it may have.
type endpoint struct {
	field string
	id    ID
	kinds []string
}

func newDraft(event, kind string, id ID) *draft {
	generated := id == ""
	if generated {
		id = ID(eventlog.NewID(strings.TrimSuffix(kind, "_call")))
	}
	return &draft{
		id: id, generated: generated, event: event, kind: kind,
		payload: make(rawjson.Object, 0, 512).Text("id", string(id)), props: make(rawjson.Object, 0, 448),
	}
}

func (d *draft) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w %s: %w", ErrInvalid, strings.ReplaceAll(d.kind, "_", " "), fmt.Errorf(format, args...))
	}
}

// fits reports whether the draft is sound so far, and can take a value of this size.
func (d *draft) fits(size int) bool {
	if d.err == nil && size > record.MaxEventBytes {
		d.err = record.TooLarge(size)
	}
	return d.err == nil
}

// raw sets a key in both the event's payload and the node's props.
func (d *draft) raw(key string, value []byte) {
	if d.fits(len(value)) {
		d.payload, d.props = d.payload.Raw(key, value), d.props.Raw(key, value)
	}
}

func (d *draft) text(key, value string) {
	if d.fits(len(value)) {
		d.raw(key, rawjson.AppendString(make([]byte, 0, len(value)+16), value))
	}
}

func (d *draft) required(key, value string) {
	if strings.TrimSpace(value) == "" {
		d.fail("it needs a %s", key)
	}
	d.text(key, value)
}

func (d *draft) titled(title, summary string) {
	d.required("title", title)
	d.text("summary", summary)
}

func (d *draft) status(status Status) Status {
	status = canonical(d.kind, status)
	if status == "" && d.err == nil {
		d.err = gate.StatusError(d.kind, status)
	}
	d.text("status", string(status))
	return status
}

func (d *draft) number(key string, value *float64) {
	if value == nil {
		d.raw(key, nil)
		return
	}
	if math.IsNaN(*value) || math.IsInf(*value, 0) {
		d.fail("its %s must be a finite number", key)
		return
	}
	d.raw(key, floatJSON(*value))
}

// floatJSON writes a float as the reference does, with a fraction even when whole.
func floatJSON(value float64) []byte {
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return []byte(text)
}

func (d *draft) metadata(metadata json.RawMessage) { d.raw("metadata", d.json("metadata", metadata)) }

// json returns a caller's JSON once it is known to be one value, or {} for none.
func (d *draft) json(key string, value json.RawMessage) []byte {
	d.err = cmp.Or(d.err, record.CheckJSON(key, value))
	return rawjson.OrEmpty(value)
}

// to adds a relation from the new node, unless the other end is empty.
func (d *draft) to(rel string, other ID, kinds ...string) { d.link(d.id, rel, other, other, kinds) }

// from adds a relation to the new node, unless the other end is empty.
func (d *draft) from(other ID, rel string, kinds ...string) { d.link(other, rel, d.id, other, kinds) }

func (d *draft) link(from ID, rel string, to, other ID, kinds []string) {
	if other == "" {
		return
	}
	d.about = cmp.Or(d.about, other)
	d.links = append(d.links, record.Relate(from, rel, to))
	d.ends = append(d.ends, endpoint{rel, other, kinds})
}

// attach adds artifacts to the node, and lists them in the payload.
func (d *draft) attach(artifacts []Artifact) {
	list := make([][]byte, len(artifacts))
	for i, a := range artifacts {
		d.json("artifact metadata", a.Metadata)
		list[i] = record.ArtifactJSON(a)
		d.links = append(d.links, record.Attach(d.id, a))
	}
	d.payload = d.payload.Raw("artifacts", rawjson.Array(list))
}

// keep has content stored with the record, and returns the artifact that points to it.
func (d *draft) keep(t *write.Tx, a Artifact, name string, data []byte) Artifact {
	file, err := prepareContent(t, &a, name, data)
	d.files = append(d.files, file)
	d.err = cmp.Or(d.err, err)
	return a
}

// create records a draft and returns its id.
func (r Recorder) create(ctx context.Context, d *draft) (ID, error) {
	d.vet()
	return r.createWith(ctx, d, func(t *write.Tx) error { return d.stage(t, r.by) })
}

// vet scans a draft before the lock is taken, so that callers scan side by side.
// Whatever it finds is left for the write path, which knows the allow-list.
func (d *draft) vet() {
	var guard secrets.Guard
	for i, part := range [...]*rawjson.Object{&d.payload, &d.props} {
		if d.err != nil || len(*part) > record.MaxEventBytes {
			return
		}
		value, err := rawjson.Strict(*part, record.MaxDepth-record.OpLevel)
		if err == nil {
			_, err = guard.JSON(value)
		}
		if err != nil {
			return
		}
		*part, d.vetted[i] = value, value
	}
}

// createWith is create for a record that needs the graph to be completed.
func (r Recorder) createWith(ctx context.Context, d *draft, work func(*write.Tx) error) (ID, error) {
	if d.err != nil {
		return "", d.err
	}
	d.use(r.by)
	given := *d
	err := r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		*d = given // the work may run again, and adds to the draft in place
		d.payload, d.props = slices.Clip(d.payload), slices.Clip(d.props)
		return work(t)
	})
	if err != nil {
		return "", err
	}
	return d.id, nil
}

// stage checks what the draft links to, and has the transaction record it.
func (d *draft) stage(t *write.Tx, by record.Author) error {
	for _, end := range d.ends {
		kind, exists := t.Graph.Kind(end.id)
		if exists && end.kinds != nil && !slices.Contains(end.kinds, kind) {
			d.fail("%q is a %s, where %s needs a %s", end.id, kind, end.field, strings.Join(end.kinds, " or "))
		}
	}
	if d.err != nil {
		return d.err
	}
	ops := append([]envelope.Op{record.Create(d.id, d.kind, d.props)}, d.links...)
	p := record.Pair{Kind: d.event, Payload: d.payload, Ops: ops, About: d.about, Files: d.files, Bookkeeping: d.bookkeeping, Vetted: d.vetted}
	if d.generated {
		p.Generated = d.id
	}
	return t.Record(by, p)
}
