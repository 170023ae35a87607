package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

type readArtifact struct {
	ID     fold.ID `key:"id,required" help:"the node"`
	Kind   string  `key:"kind" help:"only this <KIND> of artifact"`
	Hash   string  `key:"hash" help:"the artifact whose hash starts so (<HEX>)"`
	Output string  `key:"output,shell" flag:"output,o" help:"write it to a <FILE>"`
}

type storedContent struct {
	Artifact fold.Artifact `json:"artifact"`
	Data     []byte        `json:"base64"` // null if it went to a file
}

func (readArtifact) about() About {
	return reading(Stream, "artifact ID", "Print the content last stored with a node, verified by its hash", `"$patch" --kind git.diff`)
}

func (r readArtifact) do(_ context.Context, c *call) (storedContent, error) {
	node, err := c.graph.Require(r.ID)
	if err != nil {
		return storedContent{}, err
	}
	artifact, err := r.pick(node)
	if err != nil {
		return storedContent{}, err
	}
	data, err := c.ledger.Content(artifact)
	if err != nil || r.Output == "" {
		return storedContent{artifact, data}, err
	}
	return storedContent{Artifact: artifact}, os.WriteFile(r.Output, data, 0o666)
}

func (r readArtifact) pick(node fold.Node) (fold.Artifact, error) {
	var others []string
	for _, a := range slices.Backward(node.Artifacts) {
		if strings.HasPrefix(a.URI, layout.ContentDir) && plain.SameWord(a.Kind, cmp.Or(r.Kind, a.Kind)) && strings.HasPrefix(a.Hash, r.Hash) {
			return a, nil
		}
		if len(others) < 10 {
			others = append(others, fmt.Sprintf("\n  %s  %s", screen.Short(a.Kind), plain.Clip(plain.Line(a.URI), 200)))
		}
	}
	return fold.Artifact{}, fmt.Errorf("stored content %w: %s has %s%s", ledger.ErrNotFound, node.ID, plain.Count(len(node.Artifacts), "artifact"), strings.Join(others, ""))
}

func (readArtifact) print(out *screen.Screen, stored storedContent) { out.Content(stored.Data) }
