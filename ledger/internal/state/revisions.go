package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// stored is the props of one revision.
type stored struct {
	Name          string   `json:"name"`
	Revision      int      `json:"revision"`
	SchemaVersion int      `json:"schema_version"`
	Ephemeral     []string `json:"ephemeral,omitempty"`
	Hash          string   `json:"hash"`
	Parent        string   `json:"parent,omitempty"`
	// Seq is the place in the log that its event had when it was written.
	Seq int `json:"seq"`
	// Settles names the rival revisions that its writer had seen.
	Settles []string `json:"settles,omitempty"`

	Value   json.RawMessage `json:"value,omitempty"`
	Content string          `json:"content,omitempty"` // the SHA-256 of a value too large for an event
	Edits   json.RawMessage `json:"edits,omitempty"`

	origin fold.Origin
}

// with returns the revision, given its value.
func (s stored) with(value []byte) Revision {
	return Revision{
		Key: s.Name, Revision: s.Revision, SchemaVersion: s.SchemaVersion,
		Ephemeral: append([]string{}, s.Ephemeral...), Value: value, Origin: s.origin,
	}
}

func (s stored) hashOf(value []byte) string {
	return record.Digest(append(fmt.Appendf(nil, "%s %d\n", s.Parent, s.SchemaVersion), value...))[:16]
}

// Names names the revision that an op writes, if it writes one, and the parent that it cannot be read without.
func Names(op envelope.Op) (own, parent string) {
	if op.Type != envelope.CreateNode || string(op.Label) != fold.KindState || !rawjson.IsObject(op.Data) {
		return "", ""
	}
	own, _ = rawjson.Text(op.Data, "hash")
	parent, _ = rawjson.Text(op.Data, "parent")
	return string(op.ID) + "\n" + own, string(op.ID) + "\n" + parent
}

// revisions is a document's history, newest first, read only as far as it is needed.
type revisions struct {
	content func(fold.Artifact) ([]byte, error)
	list    []stored
	next    func() (fold.Change, bool)
	stop    func()
}

func (d *Documents) revisions(g *fold.Graph, key string) *revisions {
	r := &revisions{content: d.Content}
	r.next, r.stop = iter.Pull(g.Recent(nodeID(key)))
	return r
}

// has reads on until the list has a revision at place i, and reports whether there is one.
func (r *revisions) has(i int) bool {
	for len(r.list) <= i {
		change, ok := r.next()
		if !ok {
			return false
		}
		if change.Op == "CreateNode" {
			s := stored{origin: change.Origin}
			_ = json.Unmarshal(change.Data, &s) // what does not fit fails its hash
			r.list = append(r.list, s)
		}
	}
	return true
}

// parent returns the place of a revision's parent, or -1.
func (r *revisions) parent(i int) int {
	for j := i + 1; r.list[i].Parent != "" && r.has(j); j++ {
		if r.list[j].Hash == r.list[i].Parent {
			return j
		}
	}
	return -1
}

// editOverhead is about what the events around one set of edits weigh.
const editOverhead = 600

// value rebuilds a revision, and says how many bytes of edits that took.
func (r *revisions) value(i int) (value []byte, weight int, err error) {
	want := r.list[i]
	var edits [][]byte
	for ; i >= 0 && r.list[i].Edits != nil; i = r.parent(i) {
		edits = append(edits, r.list[i].Edits)
		weight += len(r.list[i].Edits) + editOverhead
	}
	if i >= 0 {
		whole := r.list[i]
		value = whole.Value
		if whole.Content != "" {
			value, err = r.content(fold.Artifact{URI: layout.Content(whole.Content), Hash: whole.Content})
		}
	}
	if err != nil {
		return nil, 0, err
	}
	slices.Reverse(edits)
	if json.Valid(value) {
		value, err = delta.Apply(delta.Canonical(value), edits...)
	}
	if err != nil || value == nil || want.hashOf(value) != want.Hash {
		err = fmt.Errorf("revision %d of the state document %q is %w: it does not match its hash", want.Revision, want.Name, eventlog.ErrDamaged)
		err = remedy.Run(err, "read an earlier one", "foldlog", "state", "get", want.Name, "--at", "EVENT")
		return nil, 0, remedy.Run(err, "replace it with the JSON on stdin", "foldlog", "state", "set", want.Name)
	}
	return value, weight, nil
}

// rivalWindow is how many revisions back a rival is noticed, beyond those that were moved.
const rivalWindow = 64

// moved counts the newest revisions that one sync or merge has put later in the log. Any rival lies just before them.
func (r *revisions) moved() (n int) {
	shift := func(i int) int { return r.list[i].origin.Seq - r.list[i].Seq }
	for shift(0) != 0 && r.has(n) && shift(n) == shift(0) {
		n++
	}
	return n
}

// rivals returns the places of the revisions that another machine wrote
// unseen, and that nothing has settled: the last of each such line.
func (r *revisions) rivals() (rivals []int) {
	if !r.has(0) {
		return nil
	}
	known, first := map[string]bool{r.list[0].Hash: true}, map[string]int{}
	for i, window := 0, r.moved()+rivalWindow; i < window && r.has(i); i++ {
		s := r.list[i]
		if again, repeated := first[s.Hash]; repeated { // a merge of branches wrote it again, as the winner
			return slices.DeleteFunc(rivals, func(rival int) bool { return rival > again })
		}
		first[s.Hash] = i
		if !known[s.Hash] {
			rivals = append(rivals, i)
		}
		for _, hash := range append(s.Settles, s.Parent) {
			known[hash] = true
		}
	}
	return rivals
}

// common returns the place of the last revision that the newest shares with a rival, or -1.
func (r *revisions) common(rival int) int {
	ours := 0
	for ours != rival && min(ours, rival) >= 0 {
		if ours < rival {
			ours = r.parent(ours)
		} else {
			rival = r.parent(rival)
		}
	}
	return min(ours, rival)
}
