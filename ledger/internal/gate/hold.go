package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// An approval is for one write, which is known again by its content. That
// leaves out what differs from one attempt to the next: a generated id, the
// time, the run, and the graph's version.

// Hold is why a write waits for approval. The zero value holds nothing.
type Hold struct {
	actions, reasons []string
	approvers        [][]string // an approver must be on each list
	about            fold.ID
}

// Empty reports whether nothing needs approval.
func (h *Hold) Empty() bool { return h.actions == nil }

func (h *Hold) add(a Action, reason string, approvers []string) {
	h.about = cmp.Or(h.about, a.Node.ID, a.Relation.From)
	h.actions = append(h.actions, a.String())
	if slices.Contains(h.reasons, reason) {
		return
	}
	h.reasons = append(h.reasons, reason)
	if len(approvers) > 0 {
		h.approvers = append(h.approvers, approvers)
	}
}

// Title says what is held.
func (h *Hold) Title() string {
	return plain.Clip(strings.Join(slices.Compact(slices.Clone(h.actions)), ", and "), 1000)
}

// Find returns the unused request for some content, or else only the id that it
// would have. One that was made under other rules, or on another branch, counts
// only if it asked for the approvers that are needed now.
func (h *Hold) Find(g *fold.Graph, content []byte) (request fold.Node, exists bool) {
	sum := record.Digest(content)
	id := fold.ID("approval_" + sum[:12])
	for n := 2; ; n++ {
		node, exists := g.Node(id)
		if !exists {
			return fold.Node{ID: id}, false
		}
		if node.Kind == fold.KindApproval && node.Status() != fold.Used && node.Text("sha256") == sum && h.askedBy(node) {
			return node, true
		}
		id = fold.ID(fmt.Sprintf("approval_%s_%d", sum[:12], n))
	}
}

// maxShownBytes is the most content that a request shows to its approver.
const maxShownBytes = 64 << 10

// Request returns the pair that asks for the approval of some content.
func (h *Hold) Request(g *fold.Graph, id fold.ID, requester Actor, content []byte) record.Pair {
	fields := rawjson.Object{}.Text("title", h.Title()).Text("summary", strings.Join(h.reasons, "; ")).Text("status", string(fold.Pending)).
		Raw("requested_by", record.ActorJSON(requester)).Text("sha256", record.Digest(content))
	payload := rawjson.Merge(rawjson.Object{}.Text("id", string(id)).Text("kind", fold.KindApproval), fields)
	if len(content) > maxShownBytes || rawjson.Validate(content, record.MaxDepth-10) != nil {
		content = nil
	}
	approvers, _ := json.Marshal(h.approvers)
	ops := []envelope.Op{record.Create(id, fold.KindApproval, fields.Raw("approvers", approvers).Raw("content", content))}
	if _, exists := g.Kind(h.about); exists {
		ops = append(ops, record.Relate(id, fold.References, h.about))
	}
	return record.Pair{Kind: record.NodeCreated, Payload: payload, Ops: ops, Bookkeeping: true}
}

// Requester returns who asked for an approval.
func Requester(request fold.Node) Actor {
	return Actor{Kind: request.Text("requested_by", "kind"), ID: request.Text("requested_by", "id")}
}

func approversOf(request fold.Node) (lists [][]string) {
	_ = json.Unmarshal(rawjson.Member(request.Props, "approvers"), &lists)
	return lists
}

// askedBy reports whether a request names every list of approvers that the hold does.
func (h *Hold) askedBy(request fold.Node) bool {
	asked := approversOf(request)
	for _, needed := range h.approvers {
		if !slices.ContainsFunc(asked, func(list []string) bool { return slices.Equal(list, needed) }) {
			return false
		}
	}
	return true
}

// MayApprove fails unless the actor is one whose approval the request needs.
func MayApprove(actor Actor, request fold.Node) error {
	if actor == Requester(request) {
		err := fmt.Errorf("%w: %s asked for %s, and so cannot approve it", eventlog.ErrDenied, actor, request.ID)
		return remedy.Repeat(err, "say who approves", "actor", "user:NAME")
	}
	for _, list := range approversOf(request) {
		if !policy.Among(list, actor) {
			return fmt.Errorf("%w: %s must be approved by %s, and not by %s", eventlog.ErrDenied, request.ID, strings.Join(list, " or "), actor)
		}
	}
	return nil
}

// Content returns what an approval of the tried pair covers. For a promotion that
// includes the patch as it stands, so that what is added to it afterwards is not covered.
func (t *Trial) Content() []byte {
	var ops, patches [][]byte
	for _, op := range t.Ops {
		if t.linksToRun(op) {
			continue
		}
		op.Data = without(op.Data, "base_state_version", "run_id", "status_reason")
		if t.pair.Revision {
			op.Data = without(op.Data, "seq")
		}
		text := []byte(op.JSON())
		if t.pair.Generated != "" {
			text = bytes.ReplaceAll(text, []byte(t.pair.Generated), []byte("(new)"))
		}
		ops = append(ops, text)
	}
	for _, id := range t.promoted {
		patch, exists := t.Graph.Node(id)
		if !exists {
			continue
		}
		var artifacts []string
		for _, a := range patch.Artifacts {
			artifacts = append(artifacts, a.URI)
		}
		patches = append(patches, rawjson.Object(without(patch.Props, "status", "status_reason")).
			Raw("modifies", record.StringsJSON(record.Modified(t.Graph, id))).Raw("artifacts", record.StringsJSON(artifacts)))
	}
	content := rawjson.Object{}.Raw("ops", rawjson.Array(ops))
	if patches != nil {
		content = content.Raw("patches", rawjson.Array(patches))
	}
	return content
}

// linksToRun reports whether an op is the link that a helper adds from its new node to the run.
func (t *Trial) linksToRun(op envelope.Op) bool {
	fromNewNode := op.Type == envelope.CreateRelation && t.pair.Kind != "" && bytes.Equal(op.ID, t.Ops[0].ID)
	return fromNewNode && fold.ID(op.To) == t.by.Run && (string(op.Label) == fold.ProducedBy || string(op.Label) == fold.Observes)
}

// FactsContent returns what an approval of some lines of facts covers.
func FactsContent(lines []byte) []byte {
	var facts [][]byte
	for line := range bytes.Lines(lines) {
		facts = append(facts, without(bytes.TrimSpace(line), "id", "ts_ms", "derived_from", "expires_ms"))
	}
	return rawjson.Object{}.Raw("facts", rawjson.Array(facts))
}

func without(object []byte, keys ...string) []byte {
	if !rawjson.IsObject(object) {
		return object
	}
	rest := rawjson.Object("{}")
	for key, value := range rawjson.Members(object) {
		if !slices.Contains(keys, string(key)) {
			rest = rest.Raw(string(key), value)
		}
	}
	return rest
}
