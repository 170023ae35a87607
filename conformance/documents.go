package conformance

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/remedy"
)

func (c *checker) checkDocuments(g *fold.Graph) {
	for node := range g.Newest(fold.KindState) {
		if err := c.checkDocument(g, node.ID); err != nil {
			name := strings.TrimPrefix(string(node.ID), "state:")
			err = fmt.Errorf("the state document %.80q cannot be read: %w", name, err)
			c.restore.failWith(remedy.Run(err, "replace it with the JSON on stdin", "foldlog", "state", "set", name))
		}
	}
}

// revision is the props of a state document's node. It holds a whole value, the hash of one, or the edits since its parent.
type revision struct {
	Hash          string          `json:"hash"`
	Parent        string          `json:"parent"`
	SchemaVersion int             `json:"schema_version"`
	Value         json.RawMessage `json:"value"`
	Content       string          `json:"content"`
	Edits         json.RawMessage `json:"edits"`
}

// checkDocument rebuilds the newest revision of a state document, and compares it with its hash.
func (c *checker) checkDocument(g *fold.Graph, id fold.ID) error {
	var chain []revision // the newest first, each followed by its parent
	for change := range g.Recent(id) {
		var r revision
		if change.Op != "CreateNode" || json.Unmarshal(change.Data, &r) != nil {
			continue
		}
		if len(chain) > 0 && r.Hash != chain[len(chain)-1].Parent {
			continue
		}
		chain = append(chain, r)
		if r.Edits == nil {
			return c.checkRevisions(chain)
		}
	}
	return errors.New("a revision that it builds on is missing")
}

func (c *checker) checkRevisions(chain []revision) (err error) {
	newest, whole := chain[0], chain[len(chain)-1]
	value := []byte(whole.Value)
	if whole.Content != "" {
		if value, err = c.repo.ReadFile(layout.Content(whole.Content)); err != nil {
			return err
		}
	}
	if !json.Valid(value) {
		return errors.New("it has no value")
	}
	var edits [][]byte
	for _, r := range slices.Backward(chain[:len(chain)-1]) {
		edits = append(edits, r.Edits)
	}
	if value, err = delta.Apply(delta.Canonical(value), edits...); err != nil {
		return err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d\n%s", newest.Parent, newest.SchemaVersion, value))
	if hex.EncodeToString(sum[:8]) != newest.Hash {
		return errors.New("it does not match its hash")
	}
	return nil
}
