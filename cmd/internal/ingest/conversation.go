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
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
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
func (c *conversation) id(kind string) ledger.ID {
	return ledger.ID(kind + "_" + c.key + "_" + c.step.Key())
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

// run returns the id of the run that takes new records, and the conversation's
// latest run. They differ once that has finished: a resumed conversation goes on in a new one.
func (c *conversation) run(g *fold.Graph) (next ledger.ID, latest fold.Run) {
	for n := 1; ; n++ {
		next = numbered(ledger.ID("run_"+c.key), n)
		run, exists := g.Run(next)
		if !exists {
			return next, latest
		}
		if run.Finished == nil || c.via == viaOTLP { // a span that comes late joins its trace's run
			return next, run
		}
		latest = run
	}
}

func metadataOf(run fold.Run, key string) string {
	text, _ := rawjson.Text(run.Metadata, key)
	return text
}

// recorder returns what records the present step. The run starts with the first
// thing to record, so an empty conversation or a repeated import leaves none.
func (c *conversation) recorder(ctx context.Context) (ledger.Recorder, error) {
	id, latest := c.run(c.graph(ctx))
	if id == latest.ID || c.happenedDuring(latest) {
		run, err := c.ledger.ResumeRun(ctx, latest.ID)
		if err != nil {
			return ledger.Recorder{}, err
		}
		return run.At(c.step.Time).Late(), nil
	}
	task := cmp.Or(latest.Task, "A conversation with "+c.source.Name)
	if c.step.Kind == steps.Prompt {
		task = title(c.step.Text)
	}
	run, err := c.ledger.At(c.step.Time).StartRun(ctx, ledger.RunSpec{ID: id, Task: task, Metadata: json.RawMessage(rawjson.Object{}.
		Text("source", c.source.ID).Text("session", c.session).Text("via", c.via).Nullable("project", c.root).Nullable("branch", c.step.Branch))})
	if err != nil {
		return ledger.Recorder{}, err
	}
	if latest.ID != "" {
		err = run.Link(ctx, id, fold.DerivedFrom, latest.ID)
	}
	return run.Recorder, err
}

// happenedDuring reports whether the present step, which a finished run lacks, is part of that run.
// What hooks missed of a turn is, whatever its time: only a prompt resumes a conversation.
func (c *conversation) happenedDuring(run fold.Run) bool {
	if run.Finished == nil {
		return false
	}
	missed := c.via == viaImport && c.step.Kind != steps.Prompt && metadataOf(run, "via") == viaHook
	return missed || !c.step.Time.IsZero() && c.step.Time.Before(run.Finished.Time())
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

// reply records an answer of the model. One that was recorded before all of it was written gets its final counts.
func (c *conversation) reply(ctx context.Context) error {
	s, id := c.step, c.id("model")
	if old, known := c.graph(ctx).Node(id); known {
		return c.recount(ctx, old)
	}
	r, err := c.recorder(ctx)
	if err != nil {
		return err
	}
	output := excerpt(s.Text, outputRunes)
	if output == "" && s.Tool != "" {
		output = "(calls " + s.Tool + ")"
	}
	_, err = r.RecordModelCall(ctx, ledger.ModelCall{
		ID: id, Model: cmp.Or(s.Model, "unknown"), Prompt: excerpt(s.Input, inputRunes), Output: output, Usage: s.Usage, Metadata: json.RawMessage(c.metadata()),
	})
	return err
}

func (c *conversation) recount(ctx context.Context, reply fold.Node) error {
	old, now := reply.Usage(), c.step.Usage
	lackedCache := old.CacheReadTokens+old.CacheWriteTokens == 0 && now.CacheReadTokens+now.CacheWriteTokens > 0
	if now.OutputTokens < old.OutputTokens || now.OutputTokens == old.OutputTokens && !lackedCache {
		return nil
	}
	r, err := c.amender(ctx)
	if err != nil {
		return err
	}
	counts := rawjson.Object{}.Int("input_tokens", now.InputTokens).Int("output_tokens", now.OutputTokens).
		Int("cache_read_tokens", now.CacheReadTokens).Int("cache_write_tokens", now.CacheWriteTokens)
	return annotate(ctx, r, reply.ID, counts)
}

// finish closes a run with its commit. Its outcome starts with prefix. It runs outside any batch.
func finish(ctx context.Context, l *ledger.Ledger, id ledger.ID, prefix string, when time.Time) (commit string, err error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return "", err
	}
	run, err := l.ResumeRun(ctx, id)
	if err != nil {
		return "", err
	}
	run.Recorder = run.At(when)
	return run.Finish(ctx, prefix+account(g, id))
}

// account says what a run recorded. It claims no success, which only a person can judge.
func account(g *fold.Graph, run ledger.ID) string {
	kinds, lastCheck := map[string]int{}, ""
	for id := range g.Made(run) {
		kind, _ := g.Kind(id)
		kinds[kind]++
		switch kind {
		case fold.KindPatch:
			lastCheck = "not checked"
		case fold.KindEval:
			eval, _ := g.Node(id)
			lastCheck = describeCheck(eval)
		}
	}
	parts := []string{plain.Count(kinds[fold.KindTask], "prompt"), plain.Count(kinds[fold.KindToolCall], "tool call")}
	for _, kind := range [...]string{fold.KindFailure, fold.KindPatch} {
		if kinds[kind] > 0 {
			parts = append(parts, plain.Count(kinds[kind], kind))
		}
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+"; "+lastCheck, "; ")
}

func describeCheck(eval fold.Node) string {
	switch {
	case eval.Stale:
		return "edited since the last check"
	case eval.Status() == ledger.Started:
		return "last check's result unknown"
	}
	return "last check " + strings.ToLower(string(eval.Status()))
}
