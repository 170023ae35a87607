// Package snapshot writes and reads the GASP snapshot of a graph.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Integrity ties a GASP snapshot to the first lines of a log.
type Integrity struct {
	EventID   string `json:"event_id"`   // the last event among them
	LineCount int    `json:"line_count"` // physical lines, blank ones too
	SHA256    string `json:"sha256"`     // of their bytes, newlines included
}

// Write writes a graph as a GASP snapshot.
func Write(w io.Writer, g *fold.Graph, integrity Integrity) error {
	record, err := json.Marshal(integrity)
	if err == nil {
		_, err = fmt.Fprintf(w, "{\"integrity\":%s,\n\"graph\":", record)
	}
	if err == nil {
		err = g.WriteJSON(w)
	}
	if err == nil {
		_, err = io.WriteString(w, "}\n")
	}
	return err
}

// Snapshot is a parsed GASP snapshot. It holds no origins or history, so it
// cannot stand in for a fold; it can only be compared with one.
type Snapshot struct {
	Integrity Integrity
	graph     []byte
}

// Parse reads a snapshots/<event-id>/graph.json.
func Parse(data []byte) (s Snapshot, err error) {
	data = bytes.TrimSpace(envelope.TrimBOM(data))
	if err := rawjson.Validate(data, envelope.MaxDepth); err != nil {
		return s, err
	}
	s.graph = rawjson.Member(data, "graph")
	if json.Unmarshal(rawjson.Member(data, "integrity"), &s.Integrity) != nil || s.Integrity.SHA256 == "" || !rawjson.IsObject(s.graph) {
		return s, errors.New("it needs a graph, and an integrity record with event_id, line_count and sha256")
	}
	return s, nil
}

// Compare names the first way in which the snapshot's graph differs from g.
func (s Snapshot) Compare(g *fold.Graph) error {
	own, err := g.MarshalJSON()
	if err != nil {
		return err
	}
	for _, key := range [...]string{"version", "nodes", "relations"} {
		theirs := rawjson.Member(s.graph, key)
		if theirs == nil || !rawjson.Equal(theirs, rawjson.Member(own, key)) {
			return fmt.Errorf("its graph and the fold of its lines differ in %q", key)
		}
	}
	return nil
}
