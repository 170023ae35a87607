package request

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func (r *Request) project() ledger.Project {
	return ledger.Project{Repo: r.Repo, Branch: r.Branch, Commit: r.Commit, Worktree: r.Worktree}
}

func proposePatch(ctx context.Context, c *call) (ledger.ID, error) {
	patch := ledger.Patch{
		ID: c.ID, Title: c.Title, Summary: c.Summary, Addresses: c.Addresses, Advances: c.Advances, Base: c.project(),
		Modifies: c.Request.Modifies, Preconditions: c.Preconditions, Effects: c.Effects, Ops: c.Ops, Metadata: c.Metadata,
	}
	if c.Project != "" || c.Commits != "" {
		if err := patch.ReadProject(ctx, cmp.Or(c.Project, "."), c.Commits); err != nil {
			return "", err
		}
	}
	return c.ProposePatch(ctx, patch)
}

func recordNode(ctx context.Context, c *call) (ledger.ID, error) {
	props := rawjson.OrEmpty(c.Props)
	if c.Title != "" && rawjson.IsObject(props) {
		props = rawjson.Merge(props, rawjson.Object{}.Text("title", c.Title))
	}
	if c.Metadata != nil && rawjson.IsObject(props) {
		props = rawjson.Merge(props, rawjson.Object{}.Raw("metadata", c.Metadata))
	}
	node := ledger.Node{ID: c.ID, Kind: c.Kind, Props: props}
	for _, link := range c.Request.Link {
		rel, to, ok := strings.Cut(link, ":")
		if !ok {
			return "", invalid("write the link %.60q as REL:ID", link)
		}
		node.Links = append(node.Links, ledger.Link{Rel: rel, To: ledger.ID(to)})
	}
	return c.RecordNode(ctx, node)
}

func recordDecision(ctx context.Context, c *call) (ledger.ID, error) {
	by, err := optionalActor(c.DecidedBy)
	if err != nil {
		return "", err
	}
	return c.RecordDecision(ctx, ledger.Decision{ID: c.ID, Target: c.Target, Status: c.Status, Reason: c.Reason, DecidedBy: by, Metadata: c.Metadata})
}

func recordModelCall(ctx context.Context, c *call) (ledger.ID, error) {
	if c.givesResult(fold.KindModelCall, "model", c.Model, "prompt_summary", c.Prompt) {
		return c.ID, c.FinishCall(ctx, c.ID, ledger.CallResult{Output: c.Output, Metadata: c.Metadata})
	}
	return c.RecordModelCall(ctx, ledger.ModelCall{ID: c.ID, Model: c.Model, Prompt: c.Prompt, Output: c.Output, Metadata: c.Metadata})
}

func recordToolCall(ctx context.Context, c *call) (ledger.ID, error) {
	if c.givesResult(fold.KindToolCall, "tool", c.Tool, "input_summary", c.Input) {
		return c.ID, c.FinishCall(ctx, c.ID, ledger.CallResult{Output: c.Output, Success: c.Success, Metadata: c.Metadata})
	}
	return c.RecordToolCall(ctx, ledger.ToolCall{ID: c.ID, Tool: c.Tool, Input: c.Input, Output: c.Output, Success: c.Success, Metadata: c.Metadata})
}

// givesResult reports whether the request adds a result to a call that it does not contradict.
func (c *call) givesResult(kind, nameKey, name, inputKey, input string) bool {
	if c.ID == "" || c.Output == "" && c.Success == nil {
		return false
	}
	node, exists := c.graph.Node(c.ID)
	if !exists {
		return name == "" // so that the error is about the id
	}
	return node.Kind == kind && (name == "" || name == node.Text(nameKey)) && (input == "" || input == node.Text(inputKey))
}

func attach(ctx context.Context, c *call) (ledger.ID, error) {
	artifact := ledger.Artifact{Kind: c.Kind, URI: c.URI, Hash: c.Hash, Summary: c.Summary, Metadata: c.Metadata}
	switch {
	case (c.URI == "") == (c.File == ""):
		return "", invalid("attach needs a uri or a file, and not both")
	case c.File == "":
		return c.ID, c.Attach(ctx, c.ID, artifact)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return "", err
	}
	defer file.Close()
	artifact, err = c.AttachContent(ctx, c.ID, artifact, file)
	c.reply.URI, c.reply.Hash = artifact.URI, artifact.Hash
	return c.ID, err
}

func remember(ctx context.Context, c *call) (ledger.ID, error) {
	if c.session.Memory == nil {
		return "", invalid("this session has no memory")
	}
	note := memory.Note{Text: c.Text, Title: c.Title, Kind: c.Kind, Tags: c.Tags, Supersedes: c.Supersedes, Force: c.Force}
	receipt, err := c.session.Memory.In(c.Recorder).Remember(ctx, note)
	return ledger.ID(receipt.ID), err
}

func setState(ctx context.Context, c *call) (_ ledger.ID, err error) {
	change := ledger.StateChange{Key: c.Key, Value: c.Value, IfRevision: c.IfRevision, SchemaVersion: c.SchemaVersion, Ephemeral: c.Ephemeral}
	c.reply.Revision, err = c.SetState(ctx, change)
	return ledger.ID("state:" + c.Key), err
}
