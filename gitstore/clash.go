package gitstore

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Clash is a node that two machines wrote without seeing each other. Both
// histories are kept; ours comes later in the log, so it is what the graph shows.
type Clash struct {
	ID          string `json:"id"`
	BothCreated bool   `json:"both_created"`
	// The last status that each side gave it, if any; for a run, with its outcome.
	Ours   string `json:"ours"`
	Theirs string `json:"theirs"`
}

// String tells the clash in a sentence.
func (c Clash) String() string {
	if c.BothCreated && c.Ours != c.Theirs {
		return fmt.Sprintf("%s was created on both sides, and is %s here and %s there; both records are kept, and ours now stands", c.ID, c.Ours, c.Theirs)
	}
	if c.BothCreated {
		return fmt.Sprintf("%s was created on both sides; both records are kept, and ours now stands", c.ID)
	}
	return fmt.Sprintf("%s was set to %s here and to %s there; both records are kept, and ours now stands", c.ID, c.Ours, c.Theirs)
}

// writes is what one side did to a node.
type writes struct {
	created bool
	status  string
}

func writesIn(lines []byte) map[string]writes {
	nodes := map[string]writes{}
	var parser envelope.Parser
	var e envelope.Event
	for line := range bytes.Lines(lines) {
		parser.Reset()
		if parser.Parse(line, &e) != nil {
			continue
		}
		for _, op := range e.Ops {
			if op.Type != envelope.CreateNode && op.Type != envelope.UpdateNode {
				continue
			}
			w := nodes[string(op.ID)]
			if status, ok := rawjson.Text(op.Data, "status"); ok {
				w.status = status
				if outcome, ok := rawjson.Text(op.Data, "outcome"); ok {
					w.status += " (" + outcome + ")"
				}
			}
			w.created = w.created || op.Type == envelope.CreateNode
			nodes[string(op.ID)] = w
		}
	}
	return nodes
}

func clashes(ourLines, theirLines []byte) (found []Clash) {
	ours, theirs := writesIn(ourLines), writesIn(theirLines)
	for _, id := range slices.Sorted(maps.Keys(ours)) {
		a, b := ours[id], theirs[id]
		both := a.created && b.created
		if both || a.status != "" && b.status != "" && a.status != b.status {
			found = append(found, Clash{ID: id, BothCreated: both, Ours: a.status, Theirs: b.status})
		}
	}
	return found
}
