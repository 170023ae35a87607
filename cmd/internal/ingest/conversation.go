// Package ingest turns the steps of an agent's conversation into records:
// prompts into tasks and calls into calls, and from those whatever patches,
// evals and failures can honestly be inferred.
//
// Every id is derived from the conversation, and all state is in the graph. So
// hooks and imports can record the same steps, in any mix and any number of
// times, and each is recorded once.
package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/worktree"
	"github.com/foldlog/foldlog/ledger"
)

// Source is the program whose steps are recorded.
type Source struct {
	ID   string // in records, such as claude-code
	Name string // in prose
	// Read streams the steps in a part of a transcript, given the setting at its start. Only [Hook] uses it.
	Read func(part io.Reader, from steps.Setting, visit func(steps.Step) error) error
	// Subagents returns the transcripts that go with one. Only [Hook] uses it.
	Subagents func(transcript string) []string
}

// conversation records the steps of one session. Its methods run inside a batch of the ledger.
type conversation struct {
	ledger  *ledger.Ledger
	source  Source
	session string
	key     string // in the id of each of its nodes
	via     string // viaHook or viaImport

	step steps.Step  // the one being recorded
	root string      // the folder that it began in
	turn []ledger.ID // the tasks of the present turn; several if the user spoke again during it
	// patches lists its patches up to the present step. Hooks find them in the graph when they need them.
	patches []ledger.ID
	evals   []ledger.ID // made by this process since the last edit
	tops    map[string]string
	keeper  keeper
}

// How a run came to be recorded.
const (
	viaHook   = "hook"
	viaImport = "import"
)

func newConversation(l *ledger.Ledger, source Source, session, via string) *conversation {
	return &conversation{ledger: l, source: source, session: session, via: via, key: keyOf(source, session),
		tops: map[string]string{}, keeper: keeper{ledger: l, ignored: map[[2]string]bool{}}}
}

func keyOf(source Source, session string) string { return digest(source.ID+"\x00"+session, 10) }

func digest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

// id names the node of a kind that stands for the present step.
func (c *conversation) id(kind string) ledger.ID { return idOf(kind, c.key, c.step) }

func idOf(kind, key string, step steps.Step) ledger.ID {
	return ledger.ID(kind + "_" + key + "_" + step.Key())
}

func (c *conversation) owns(kind string, id ledger.ID) bool {
	return strings.HasPrefix(string(id), kind+"_"+c.key+"_")
}

func numbered(id ledger.ID, n int) ledger.ID {
	if n == 1 {
		return id
	}
	return ledger.ID(fmt.Sprint(id, "_", n))
}

// batch runs f in a batch of the ledger. Only the wait for the lock can be cancelled, so that no call is recorded without what follows from it.
func batch(ctx context.Context, l *ledger.Ledger, f func(ctx context.Context) error) error {
	return l.Batch(ctx, func(ctx context.Context) error { return f(context.WithoutCancel(ctx)) })
}

// graph returns the graph with all that the batch has recorded, which cannot fail.
func (c *conversation) graph(ctx context.Context) *fold.Graph {
	g, _ := c.ledger.Graph(ctx)
	return g
}

// metadata returns the metadata that every node of the present step has.
func (c *conversation) metadata() rawjson.Object {
	m := rawjson.Object{}.Text("source", c.source.ID)
	if c.step.Subagent != "" {
		m = m.Text("subagent", c.step.Subagent)
	}
	if top := c.top(); c.via == viaHook && worktree.Main(top) != "" {
		m = m.Text("worktree", top)
	}
	return m
}

// inferred starts the metadata of a node that the agent did not state, and names the call that it was lifted from.
func (c *conversation) inferred() rawjson.Object {
	return c.metadata().Raw("inferred", []byte("true")).Text("call", string(c.id("tool")))
}

func update(ctx context.Context, r ledger.Recorder, id ledger.ID, props rawjson.Object) error {
	return r.Apply(ctx, ledger.UpdateNode(id, json.RawMessage(props)))
}

// annotate adds to a node's metadata.
func annotate(ctx context.Context, r ledger.Recorder, id ledger.ID, metadata rawjson.Object) error {
	return update(ctx, r, id, rawjson.Object{}.Raw("metadata", metadata))
}

func (c *conversation) begin(step steps.Step) {
	c.step, c.root = step, cmp.Or(c.root, step.Dir)
}
