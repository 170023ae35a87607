package service

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// Reply is the result of most writes.
type Reply struct {
	ID     ledger.ID `json:"id"`
	Commit string    `json:"commit,omitempty"`
	URI    string    `json:"uri,omitempty"`
	Hash   string    `json:"hash,omitempty"`
}

func reply(id ledger.ID, err error) (Reply, error) { return Reply{ID: id}, err }

// created has what the requests that make a node share.
type created struct {
	ID       ledger.ID       `key:"id" model:"" help:"the <ID> to give it; repeating a call with the same id and content is safe"`
	Metadata json.RawMessage `key:"metadata" model:"more to keep with it, as an object" help:"more to keep with it, as <JSON>"`
	Uses     []string        `key:"uses" model:"the ids of the recalled facts that it rests on" help:"a <FACT> or an entity that it rests on"`
}

// factUser is a request that may say which facts it used.
type factUser interface {
	used() []string
}

func (c created) used() []string { return c.Uses }

// use has the call's records rest on some facts. A name stands for the entity's present version.
func (c *call) use(ctx context.Context, names []string) error {
	ids := make([]string, len(names))
	for i, name := range names {
		fact, err := c.memory.Show(ctx, name)
		if err != nil {
			return err
		}
		ids[i] = fact.ID
		if slices.ContainsFunc(fact.Chain, func(version memory.Fact) bool { return version.ID == name }) {
			ids[i] = name // even if it was retagged since, so that a repeated call is the same
		}
	}
	c.recorder = c.recorder.Using(ids...)
	return nil
}

func (created) print(out *screen.Screen, r Reply) { out.Line("%s", r.ID) }

type titled struct {
	Title   string `key:"title,required" model:"" help:"one line that names it"`
	Summary string `key:"summary" model:"" help:"the rest of what there is to say"`
}

// silent is for a change whose result says only that it was made.
type silent struct{}

func (silent) print(*screen.Screen, Reply) {}

// recording describes an operation that writes in the current run.
func recording(caller Caller, usage, help, example string) About {
	return About{Usage: usage, Help: help, Example: example, Caller: caller, needs: needsRun}
}

// reading describes an operation that answers from the graph.
func reading(caller Caller, usage, help, example string) About {
	return About{Usage: usage, Help: help, Example: example, Caller: caller, Reads: true, needs: needsGraph}
}

// recalling describes an operation that answers from the memory.
func recalling(caller Caller, usage, help, example string) About {
	return About{Usage: usage, Help: help, Example: example, Caller: caller, Reads: true, needs: needsLedger, recalls: true}
}

// inRepo describes an operation that changes an agent's git repo.
func inRepo(caller Caller, usage, help, example string) About {
	return About{Usage: usage, Help: help, Example: example, Caller: caller, needs: needsLedger, git: needsRepo}
}

// Creates reports whether the operation makes a node whose id the caller may choose, so that it can be repeated safely.
func (op *Operation) Creates() bool {
	_, embeds := op.Request.FieldByName("created")
	return embeds
}
