package conformance

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// awaitedPair is what a domain event says that its ops must create.
type awaitedPair struct {
	place
	id, kind string
	status   []byte
	created  int
}

const mendWriter = "correct the program that wrote it"

func (l *lineChecker) checkPairing(at place, e *envelope.Event) {
	if kind := envelope.Creates[string(e.Kind)]; kind != "" {
		id, ok := rawjson.Text(e.Payload, "id")
		if !ok {
			l.pairing.fail("%s: the payload of %s needs a string id; %s", at, e.Kind, mendWriter)
		} else if l.awaited[string(e.ID)] == nil {
			l.awaited[string(e.ID)] = &awaitedPair{place: at, id: id, kind: kind, status: bytes.Clone(rawjson.Member(e.Payload, "status"))}
		}
	}
	if !e.IsOps() || e.Cause == nil {
		return
	}
	if l.events[string(e.Cause)].ops {
		l.pairing.fail("%s: an ops event is caused by another ops event; %s", at, mendWriter)
	}
	pair := l.awaited[string(e.Cause)]
	for _, op := range e.Ops {
		if pair == nil || op.Type != envelope.CreateNode || string(op.ID) != pair.id {
			continue
		}
		switch status := rawjson.Member(op.Data, "status"); {
		case string(op.Label) != pair.kind:
			l.pairing.fail("%s: %.80q is created as a %.40q, where %s says %s; %s", at, pair.id, op.Label, pair.place, pair.kind, mendWriter)
		case rawjson.IsString(status) && rawjson.IsString(pair.status) && !rawjson.Equal(status, pair.status):
			l.pairing.fail("%s: %.80q is created with the status %.40s, where %s says %.40s; %s", at, pair.id, status, pair.place, pair.status, mendWriter)
		}
		pair.created++
		if pair.created == 2 {
			l.pairing.fail("%s: %.80q is created a second time for %s; if the line is an exact repeat, `foldlog repair` drops it", at, pair.id, pair.place)
		}
	}
}

func (l *lineChecker) finishPairs() {
	maps.DeleteFunc(l.awaited, func(_ string, pair *awaitedPair) bool { return pair.created > 0 })
	inOrder := func(a, b *awaitedPair) int { return int(cmp.Or(a.segment-b.segment, a.line-b.line)) }
	for _, pair := range slices.SortedFunc(maps.Values(l.awaited), inOrder) {
		l.pairing.fail("%s: no ops event that it causes creates the %s %.80q; if a crash left it at the log's end, the next write sets it aside",
			pair.place, pair.kind, pair.id)
	}
}
