package request

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// Model is a session whose client is a language model, which may have read
// anything. It writes only as an agent, and reads no file of its own choosing.
type Model struct {
	session *Session
	project string
}

// NewModel confines a session. Project is the one git work tree that patches
// may be read from and checked against, or empty for none.
func NewModel(s *Session, project string) (*Model, error) {
	if actor := s.Ledger.Actor(); actor.Kind != "agent" {
		return nil, fmt.Errorf("%w: a model writes as an agent, and never as %s", ledger.ErrDenied, actor)
	}
	return &Model{s, project}, nil
}

// Uncommitted, as a model's commits, means what the project has not committed.
const Uncommitted = "uncommitted"

// offered has the types and keys that a model may send. What is added to
// [Types] stays closed to models until it is added here.
func offered(name string) []string {
	return strings.Fields(map[string]string{
		"goal":        "title summary status id metadata",
		"task":        "title summary goal status id metadata",
		"observation": "title summary observes id metadata",
		"failure":     "title summary blocks id metadata",
		"hypothesis":  "title summary explains confidence id metadata",
		"patch":       "title summary addresses advances repo branch commit commits modifies preconditions effects id metadata",
		"eval":        "command status patch score id metadata",
		"decision":    "status reason target id metadata",
		"node":        "kind title props link id metadata",
		RunStart:      "task goal id metadata",
		RunFinish:     "id outcome include metadata",
		"set-status":  "id status reason",
		"link":        "from rel to",
		"unlink":      "from rel to",
		"attach":      "id kind uri hash summary metadata",
		"pin":         "id commit",
		"mark-stale":  "id reason",
		"tombstone":   "id reason",
	}[name])
}

// Types returns the requests that the model may make, with the keys that it may give.
func (m *Model) Types() (types []*Type) {
	for _, full := range Types {
		t, keys := *full, offered(full.Name)
		t.Fields = nil
		for _, f := range full.Fields {
			if slices.Contains(keys, f.Name) && (f.Name != "commits" || m.project != "") && (f.Name != "include" || m.session.Ledger.Repo() != nil) {
				// Left out, a run's id would mean the only open run, which may be anyone's.
				f.Required = f.Required || t.Name == RunFinish && f.Name == "id" || f.Name == "uri"
				t.Fields = append(t.Fields, f)
			}
		}
		if t.Name != RunStart && t.Name != RunFinish {
			t.Fields = append(t.Fields, may("run", "the open run to write in, or none; needed only if several are open"))
		}
		if len(keys) > 0 {
			types = append(types, &t)
		}
	}
	return types
}

// Do carries out a request of one of [Model.Types], given as a JSON object.
// The key "type" is ignored, and so is an empty value, which models send for keys that they do not need.
func (m *Model) Do(ctx context.Context, t *Type, arguments []byte) (Reply, error) {
	arguments, err := strictObject(arguments)
	if err != nil {
		return Reply{}, err
	}
	given := rawjson.Object{}.Text("type", t.Name)
	for key, value := range rawjson.Members(arguments) {
		switch {
		case string(key) == "type" || slices.Contains([]string{"null", `""`, "[]", "{}"}, string(value)):
		case !slices.ContainsFunc(t.Fields, func(f Field) bool { return plain.SameWord(f.Name, string(key)) }):
			return Reply{}, errClosedKey(t, string(key))
		default:
			given = given.Raw(string(key), value)
		}
	}
	r, err := Parse(given)
	if err != nil {
		return Reply{}, err
	}
	for _, f := range t.Fields {
		if f.Required && rawjson.Member(given, f.Name) == nil {
			return Reply{}, invalid("%s needs the key %q", t.Name, f.Name)
		}
	}
	if err := m.confine(ctx, r); err != nil {
		return Reply{}, err
	}
	return m.session.Do(ctx, r)
}

func errClosedKey(t *Type, key string) error {
	for _, closed := range [...]struct{ keys, why string }{
		{"actor decided-by", "you write only as yourself; a person records their own decisions"},
		{"accept-unchecked", "only a person can waive a precondition"},
		{"file project worktree", "you cannot name a file or a folder for foldlog to read"},
		{"commits", "this server was given no project to read; name the files with modifies"},
		{"include", "only a run's commit takes files, and only in an agent's git repo"},
		{"ops", "raw graph ops could say anything in anyone's name"},
	} {
		if slices.ContainsFunc(strings.Fields(closed.keys), func(k string) bool { return plain.SameWord(k, key) }) {
			return fmt.Errorf("%w: leave out %q: %s", ledger.ErrDenied, key, closed.why)
		}
	}
	return invalid("%s has no key %.40q; it takes %s", t.Name, key, fieldNames(t.Fields))
}

// Recorder returns what records in a run, or in the session's if the id is empty.
func (m *Model) Recorder(ctx context.Context, run ledger.ID) (ledger.Recorder, error) {
	g, err := m.session.Ledger.Graph(ctx)
	if err != nil {
		return ledger.Recorder{}, err
	}
	return m.session.recorder(ctx, g, run)
}

// confine judges the values of a request, and ties its paths to where they may lead.
func (m *Model) confine(ctx context.Context, r *Request) error {
	g, err := m.session.Ledger.Graph(ctx)
	if err != nil {
		return err
	}
	switch r.Type.Name {
	case "patch":
		if r.Commits != "" {
			r.Project = m.project
		} else if r.Preconditions != nil {
			r.Worktree = m.project
		}
		if r.Commits == Uncommitted {
			r.Commits = ""
		}
	case "decision":
		return notApproval(g, r.Target)
	case "node":
		for _, link := range r.Link {
			if rel, to, _ := strings.Cut(link, ":"); isVerdict(g, rel, ledger.ID(to)) {
				return errVerdict(ledger.ID(to))
			}
		}
	case "link", "unlink":
		if isVerdict(g, r.Rel, r.To) {
			return errVerdict(r.To)
		}
		return notApproval(g, r.From)
	case RunFinish:
		return m.confineRunEnd(r)
	case "pin", "attach":
		if r.Type.Name == "pin" || r.Kind == fold.CommitArtifact {
			return mayPin(g, r.ID)
		}
		return m.mayChange(g, r.ID)
	case "set-status", "mark-stale", "tombstone":
		return m.mayChange(g, r.ID)
	}
	return nil
}

func notApproval(g *fold.Graph, id ledger.ID) error {
	if kind, _ := g.Kind(id); kind == fold.KindApproval {
		return fmt.Errorf("%w: %q is an approval request, which only a person answers; tell the user that it waits", ledger.ErrDenied, id)
	}
	return nil
}

// isVerdict reports a relation that the ratchet reads. With it a model could
// lend one patch a person's approval of another, or take away a rejection.
func isVerdict(g *fold.Graph, rel string, to ledger.ID) bool {
	kind, _ := g.Kind(to)
	return kind == fold.KindDecision && plain.SameWord(rel, fold.References) ||
		slices.ContainsFunc([]string{fold.ApprovedBy, fold.RejectedBy, fold.ValidatedBy}, func(v string) bool { return plain.SameWord(rel, v) })
}

func errVerdict(id ledger.ID) error {
	return fmt.Errorf("%w: what %q judges is settled when it is recorded; record a new eval or decision, or cite this one with derived_from", ledger.ErrDenied, id)
}

// mayChange keeps a model off the evals and decisions of others.
func (m *Model) mayChange(g *fold.Graph, id ledger.ID) error {
	node, _ := g.Node(id)
	if node.Kind != fold.KindEval && node.Kind != fold.KindDecision {
		return notApproval(g, id)
	}
	var owners []ledger.Actor
	for _, change := range g.History(id) {
		owners = append(owners, change.Actor)
	}
	if decision, ok := fold.Get[fold.Decision](g, id); ok && decision.DecidedBy != (ledger.Actor{}) {
		owners = append(owners, decision.DecidedBy)
	}
	for _, owner := range owners {
		if owner != m.session.Ledger.Actor() {
			return fmt.Errorf("%w: the %s %q is the word of %s, and you cannot change it; record one of your own", ledger.ErrDenied, node.Kind, id, owner)
		}
	}
	return nil
}

// mayPin refuses a commit that would make a precondition hold on the model's word alone.
func mayPin(g *fold.Graph, id ledger.ID) error {
	patch, _ := g.Node(id)
	if patch.Status() != fold.Promoted && slices.ContainsFunc(conditions.Preconditions.Of(patch, "preconditions"),
		func(c conditions.Condition) bool { return c.Form == conditions.ProjectCommitIs }) {
		return fmt.Errorf("%w: patch %q assumes a commit of the project, and pinning another would excuse it; promote the patch first", ledger.ErrDenied, id)
	}
	return notApproval(g, id)
}

// confineRunEnd lets a commit take skills and no other file: not the policies, nor whatever else lies in the repo's folder.
func (m *Model) confineRunEnd(r *Request) error {
	for i, name := range r.Include {
		name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
		if !strings.HasPrefix(name+"/", "skills/") {
			return fmt.Errorf("%w: cannot include %.80q: you can commit only what is under skills/, named from the agent repo's top", ledger.ErrDenied, name)
		} else if repo := m.session.Ledger.Repo(); repo != nil {
			r.Include[i] = filepath.Join(repo.Dir(), filepath.FromSlash(name))
		}
	}
	return nil
}
