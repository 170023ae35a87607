package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// Show asks for a node, or else a fact or an entity, in full.
type Show struct {
	ID fold.ID `key:"id,required" model:"" help:"a record, a fact or an entity"`
}

// Found is a node or a fact. Its JSON is that of the one that it has.
type Found struct {
	Node *fold.Node
	Fact *memory.Detail
}

// MarshalJSON leaves the escaping of HTML to the encoder that calls it.
func (f Found) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	var err error
	if f.Node != nil {
		err = screen.Encoder(&text).Encode(f.Node)
	} else {
		err = screen.Encoder(&text).Encode(f.Fact)
	}
	return text.Bytes(), err
}

func (Show) about() About {
	return reading(Model, "show ID", "Print a node or a fact as JSON", `"$patch"`)
}

func (r Show) do(ctx context.Context, c *call) (Found, error) {
	return c.find(ctx, r.ID)
}

func (Show) print(out *screen.Screen, found Found) { out.JSON(found) }

// find looks in the graph, then in the memory, and then among the patches' commits. If none has the name, the error is the graph's, which suggests ids.
func (c *call) find(ctx context.Context, name fold.ID) (Found, error) {
	if node, ok := c.graph.Node(name); ok {
		return Found{Node: &node}, nil
	}
	fact, err := c.memory.Show(ctx, string(name))
	if errors.Is(err, ledger.ErrNotFound) && !strings.HasPrefix(string(name), "fact_") {
		node, err := patchOfCommit(c.graph, name)
		return Found{Node: &node}, err
	}
	return Found{Fact: &fact}, err
}

// patchOfCommit returns the one patch that a commit's hash leads to.
func patchOfCommit(g *fold.Graph, hash fold.ID) (fold.Node, error) {
	patches, named := standing.ByCommit(g, string(hash))
	if patches == nil {
		patches = named
	}
	if len(patches) == 0 {
		return g.Require(hash)
	}
	if len(patches) == 1 {
		return patches[0], nil
	}
	ids := make([]string, len(patches))
	for i, patch := range patches {
		ids[i] = string(patch.ID)
	}
	return fold.Node{}, fmt.Errorf("%w: the commit %s leads to %d patches: %s", ledger.ErrConflict, hash, len(ids), some(ids))
}
