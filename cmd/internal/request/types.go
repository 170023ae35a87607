package request

import (
	"context"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// Type is one kind of request.
type Type struct {
	Name, Help, Example string
	// Record marks the types that are subcommands of `foldlog record`.
	Record bool
	Fields []Field
	do     func(context.Context, *call) (ledger.ID, error)
}

// Lookup returns the type with a name, in any letter case and with - or _, or nil.
func Lookup(name string) *Type {
	for _, t := range Types {
		if plain.SameWord(t.Name, name) {
			return t
		}
	}
	return nil
}

func typeNames() (names []string) {
	for _, t := range Types {
		names = append(names, t.Name)
	}
	return names
}

func need(name, help string) Field { return Field{Name: name, Help: help, Required: true} }
func may(name, help string) Field  { return Field{Name: name, Help: help} }

var (
	newID    = may("id", "the `ID` to give it; repeating a call with the same id and content is safe")
	nodeID   = need("id", "the node")
	metadata = Field{Name: "metadata", Help: "more to keep with it, as `JSON`", Shape: JSON}
	title    = need("title", "one line that names it")
	summary  = may("summary", "the rest of what there is to say")
	project  = []Field{may("branch", "the project's branch"), may("commit", "the project's commit"), may("worktree", "the project's worktree")}
	edge     = []Field{need("from", "a node"), need("rel", "a relation"), need("to", "a node")}
)

func record(name, help, example string, do func(context.Context, *call) (ledger.ID, error), fields ...Field) *Type {
	return &Type{Name: name, Help: help, Example: example, Record: true, Fields: append(fields, newID, metadata), do: do}
}

// Types lists every kind of request.
var Types = []*Type{
	record("goal", "Record something that the agent wants", `--title "Exports finish"`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordGoal(ctx, ledger.Goal{ID: c.ID, Title: c.Title, Summary: c.Summary, Status: c.Status, Metadata: c.Metadata})
		}, title, summary, may("status", "open (the default), in-progress, satisfied, abandoned, blocked or stale")),

	record("task", "Record a piece of work", `--title "Stream the export" --goal "$goal"`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordTask(ctx, ledger.Task{ID: c.ID, Title: c.Title, Summary: c.Summary, Status: c.Status, Goal: c.Goal, Metadata: c.Metadata})
		}, title, summary, may("goal", "the `ID` of the goal that it serves"), may("status", "open (the default), in-progress, done, blocked, abandoned or stale")),

	record("observation", "Record something that the agent noticed", `--title "Memory climbs to 2 GB" --observes "$failure"`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordObservation(ctx, ledger.Observation{ID: c.ID, Title: c.Title, Summary: c.Summary, Observes: c.Observes, Metadata: c.Metadata})
		}, title, summary, may("observes", "the `ID` of what it is about; the run by default")),

	record("failure", "Record something that went wrong", `--title "Export times out" --blocks "$goal"`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordFailure(ctx, ledger.Failure{ID: c.ID, Title: c.Title, Summary: c.Summary, Blocks: c.Blocks, Metadata: c.Metadata})
		}, title, summary, may("blocks", "the `ID` of the goal or task that it stands in the way of")),

	record("hypothesis", "Record a possible explanation", `--title "Rows are buffered" --explains "$failure" --confidence 0.8`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordHypothesis(ctx, ledger.Hypothesis{
				ID: c.ID, Title: c.Title, Summary: c.Summary, Explains: c.Explains, Confidence: c.Confidence, Metadata: c.Metadata,
			})
		}, title, summary, may("explains", "the `ID` of the failure"), Field{Name: "confidence", Help: "a `number` from 0 to 1", Shape: Number}),

	record("patch", "Record a proposed change", `--title "Stream rows" --addresses "$failure" --advances "$goal"`, proposePatch,
		append([]Field{
			title, summary, {Name: "addresses", Help: "the `ID` of a failure that it is for; may be repeated", Shape: List},
			may("advances", "the `ID` of the goal"), may("repo", "the project that it changes"),
			may("project", "a git work tree (`DIR`) to take the base, the files and the diff from"),
			may("commits", "take those from a commit or a `RANGE`, and not from what is uncommitted"),
			{Name: "modifies", Help: "a file that it changes (`PATH`, from the project's top); may be repeated", Shape: List},
			{Name: "preconditions", Help: "what it assumes, as `JSON` such as [{\"NodeExists\":\"ID\"}]", Shape: JSON},
			{Name: "effects", Help: "what it should bring about, as `JSON` such as [{\"TestPasses\":{\"name\":\"TestX\"}}]", Shape: JSON},
			{Name: "ops", Help: "a `JSON` array of graph ops that take effect when it is promoted", Shape: JSON},
		}, project...)...),

	record("eval", "Record a test of a patch", `--patch "$patch" --command "go test ./..." --status passed`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordEval(ctx, ledger.Eval{ID: c.ID, Patch: c.Patch, Command: c.Command, Status: c.Status, Score: c.Score, Metadata: c.Metadata})
		}, need("command", "what was run"), need("status", "passed, failed, error, skipped or started"),
		may("patch", "the `ID` of the patch"), Field{Name: "score", Help: "a `number`", Shape: Number}),

	record("decision", "Record a verdict with its reason", `--target "$patch" --status approved --reason "tests pass"`, recordDecision,
		need("status", "approved, rejected, pending or superseded"), need("reason", "why"),
		may("target", "the `ID` of what it is about"), may("decided-by", "who decided, as `KIND:ID`; the actor by default")),

	record("model-call", "Record a request to a model, or with --id its later result", `--model small-1 --prompt "why is it slow?" --output "it buffers"`, recordModelCall,
		may("model", "the model's name"), may("prompt", "a summary of the prompt"), may("output", "a summary of the answer")),

	record("tool-call", "Record a use of a tool, or with --id its later result", `--tool shell --input "go test" --output FAIL --success=false`, recordToolCall,
		may("tool", "the tool's name"), may("input", "a summary of its input"), may("output", "a summary of its output"),
		Field{Name: "success", Help: "whether it worked", Shape: Boolean}),

	record("frame", "Record a grouping of related work", `--title "Profiling" --parent "$frame"`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordFrame(ctx, ledger.Frame{ID: c.ID, Title: c.Title, Summary: c.Summary, Parent: c.Parent, Metadata: c.Metadata})
		}, title, summary, may("parent", "the `ID` of the frame that contains it")),

	record("snapshot", "Record the state of a project", `--repo shop --branch main --commit 4f2a9c1`,
		func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.RecordProjectSnapshot(ctx, ledger.ProjectSnapshot{ID: c.ID, Project: c.project(), Metadata: c.Metadata})
		}, append([]Field{need("repo", "the project's name")}, project...)...),

	record("node", "Record a node of a kind that a pack declares", `--kind incident --props '{"severity":2}' --link "references:$goal"`, recordNode,
		need("kind", "its kind"), may("title", "one line that names it"), Field{Name: "props", Help: "its props, as a `JSON` object", Shape: JSON},
		Field{Name: "link", Help: "a relation from it, as `REL:ID`; may be repeated", Shape: List}),

	{
		Name: "event", Help: "Record an event of your own kind", Example: `--kind deploy.finished --payload '{"region":"eu"}'`, Record: true,
		Fields: []Field{
			need("kind", "a dotted name"), {Name: "payload", Help: "any `JSON`", Shape: JSON},
			may("about", "the `ID` of the node that causes it, outside a run"),
		},
		do: func(ctx context.Context, c *call) (ledger.ID, error) {
			id, err := c.RecordEvent(ctx, ledger.Event{Kind: c.Kind, Payload: c.Payload, About: c.About})
			return ledger.ID(id), err
		},
	},
	{
		Name: "ops", Help: "Record raw graph ops", Example: `--ops '[{"UpdateNode":{"id":"g1","props":{"due":"May"}}}]'`, Record: true,
		Fields: []Field{{Name: "ops", Help: "a `JSON` array of ops", Shape: JSON, Required: true}},
		do:     func(ctx context.Context, c *call) (ledger.ID, error) { return "", c.Apply(ctx, c.Ops...) },
	},
	{
		Name: RunStart, Help: "Start a run and print its id", Example: `--task "fix the time-out" --goal "$goal"`, do: startRun,
		Fields: []Field{need("task", "what the run is to do"), may("goal", "the `ID` of the goal that it serves"), newID, metadata},
	},
	{
		Name: RunFinish, Help: "Finish a run and print its commit", Example: `--outcome promoted --include skills/export`, do: finishRun,
		Fields: []Field{
			may("id", "the run"), need("outcome", "how it ended"), metadata,
			{Name: "include", Help: "a file or folder to commit with it (`PATH`); may be repeated", Shape: List},
		},
	},
	{
		Name: "set-status", Help: "Change the status of a goal, task or patch", Example: `"$patch" promoted`,
		Fields: []Field{
			nodeID, need("status", "its new status"), may("reason", "why"),
			may("project", "promoting: the folder in which to check preconditions (`DIR`); the patch's worktree by default"),
			{Name: "accept-unchecked", Help: "promoting: go ahead although a precondition cannot be checked", Shape: Boolean},
		},
		do: func(ctx context.Context, c *call) (ledger.ID, error) {
			if kind, _ := c.graph.Kind(c.ID); kind == fold.KindPatch && plain.SameWord(c.Status, ledger.Promoted) {
				return c.ID, c.Promote(ctx, c.ID, ledger.Promotion{Reason: c.Reason, Project: c.Project, AcceptUnchecked: c.AcceptUnchecked})
			}
			return c.ID, c.SetStatus(ctx, c.ID, c.Status, c.Reason)
		},
	},
	{
		Name: "link", Help: "Add a relation", Example: `"$patch" supersedes "$earlier"`, Fields: edge,
		do: func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.From, c.Recorder.Link(ctx, c.From, c.Rel, c.To)
		},
	},
	{
		Name: "unlink", Help: "Remove a relation", Example: `"$patch" supersedes "$earlier"`, Fields: edge,
		do: func(ctx context.Context, c *call) (ledger.ID, error) {
			return c.From, c.Unlink(ctx, c.From, c.Rel, c.To)
		},
	},
	{
		Name: "attach", Help: "Attach evidence to a node", Example: `"$eval" --kind log --file test-output.txt`, do: attach,
		Fields: []Field{
			nodeID, need("kind", "what it is, such as log or git.diff"), may("uri", "where it is kept"),
			may("file", "a `FILE` to store in the repo, in place of a uri"), may("hash", "the hash of what the uri names"), summary, metadata,
		},
	},
	{
		Name: "pin", Help: "Note a commit of the project that holds a patch", Example: `"$patch" "$(git rev-parse HEAD)"`,
		Fields: []Field{need("id", "the patch"), need("commit", "the commit's hash")},
		do:     func(ctx context.Context, c *call) (ledger.ID, error) { return c.ID, c.PinCommit(ctx, c.ID, c.Commit) },
	},
	{
		Name: "remember", Help: "Store a fact", do: remember,
		Fields: []Field{
			need("text", "the fact"), may("title", "a short name for it"), may("kind", "such as lesson"), {Name: "tags", Shape: List},
			may("supersedes", "the fact that it replaces"), {Name: "force", Help: "store a near duplicate", Shape: Boolean},
		},
	},
	{
		Name: "state-set", Help: "Save a state document", do: setState,
		Fields: []Field{
			need("key", "its name"), {Name: "value", Shape: JSON, Required: true},
			{Name: "if-revision", Shape: Number}, {Name: "schema-version", Shape: Number}, {Name: "ephemeral", Shape: List},
		},
	},
	{
		Name: "mark-stale", Help: "Note that a node is out of date", Example: `"$patch" --reason "its base moved"`, Fields: []Field{nodeID, need("reason", "why")},
		do: func(ctx context.Context, c *call) (ledger.ID, error) { return c.ID, c.MarkStale(ctx, c.ID, c.Reason) },
	},
	{
		Name: "tombstone", Help: "Withdraw a node; it stays in history", Example: `"$task" --reason "a duplicate"`, Fields: []Field{nodeID, need("reason", "why")},
		do: func(ctx context.Context, c *call) (ledger.ID, error) { return c.ID, c.Tombstone(ctx, c.ID, c.Reason) },
	},
}

// The types that pick their own run.
const (
	RunStart  = "run-start"
	RunFinish = "run-finish"
)
