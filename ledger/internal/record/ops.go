package record

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Create returns the op that makes a node.
func Create(id fold.ID, kind string, props []byte) envelope.Op {
	return envelope.Op{Type: envelope.CreateNode, ID: []byte(id), Label: []byte(kind), Data: rawjson.OrEmpty(props)}
}

// Update returns the op that merges props into a node's.
func Update(id fold.ID, props []byte) envelope.Op {
	return envelope.Op{Type: envelope.UpdateNode, ID: []byte(id), Data: rawjson.OrEmpty(props)}
}

// SetStatus returns the op that gives a node a status.
func SetStatus(id fold.ID, status fold.Status, reason string) envelope.Op {
	return Update(id, rawjson.Object{}.Text("status", string(status)).Nullable("status_reason", reason))
}

// Flag returns a MarkStale or a TombstoneNode op.
func Flag(flag envelope.OpType, id fold.ID, reason string) envelope.Op {
	return envelope.Op{Type: flag, ID: []byte(id), Data: rawjson.AppendString(nil, reason)}
}

// Attach returns the op that adds an artifact to a node.
func Attach(id fold.ID, a fold.Artifact) envelope.Op {
	return envelope.Op{Type: envelope.AttachArtifact, ID: []byte(id), Data: ArtifactJSON(a)}
}

// Relate returns the op that adds a relation with no props.
func Relate(from fold.ID, rel string, to fold.ID) envelope.Op {
	return envelope.Op{Type: envelope.CreateRelation, ID: []byte(from), Label: []byte(Spelled(rel, packs.Relations)), To: []byte(to), Data: rawjson.OrEmpty(nil)}
}

// StatusChange returns the pair that gives a node a status. A pending decision
// that gets its verdict is also linked, by that verdict, from what it is about.
func StatusChange(g *fold.Graph, node fold.Node, status fold.Status, reason string) Pair {
	ops := []envelope.Op{SetStatus(node.ID, status, reason)}
	verdict := VerdictRelation(status)
	if node.Kind == fold.KindDecision && node.Status() == fold.Pending && verdict != fold.References {
		for about := range g.In(node.ID) {
			if about.Rel == fold.References {
				ops = append(ops, Relate(about.From, verdict, node.ID))
			}
		}
	}
	noun := node.Kind
	if !slices.Contains(packs.Kinds, noun) {
		noun = "node"
	}
	payload := rawjson.Object{}.Text(noun+"_id", string(node.ID)).Text("status", string(status)).Nullable("reason", reason)
	return Pair{Kind: noun + ".status_changed", Payload: payload, Ops: ops, About: node.ID}
}

// VerdictRelation returns the relation that leads to a decision with this status.
func VerdictRelation(status fold.Status) string {
	switch status {
	case fold.Approved:
		return fold.ApprovedBy
	case fold.Rejected:
		return fold.RejectedBy
	}
	return fold.References
}

// StatusIn returns the status that the data of an op sets, if it sets one.
func StatusIn(data []byte) fold.Status {
	if !rawjson.IsObject(data) {
		return ""
	}
	status, _ := rawjson.Text(data, "status")
	return fold.Status(status)
}

// Spelled returns a word as the vocabulary spells it, or else as it was given.
func Spelled[W ~string](word W, vocabulary []W) W {
	if slices.Contains(vocabulary, word) {
		return word
	}
	for _, known := range vocabulary {
		if plain.SameWord(word, known) {
			return known
		}
	}
	return word
}

// PointAt points an artifact at the place where data will be stored, and returns that file.
func PointAt(a *fold.Artifact, data []byte) storeapi.File {
	a.Hash = Digest(data)
	a.URI = layout.Content(a.Hash)
	return storeapi.File{Path: a.URI, Data: data}
}

// Digest returns a SHA-256 in hex.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// ArtifactJSON encodes an artifact as the format does.
func ArtifactJSON(a fold.Artifact) []byte {
	data, _ := a.MarshalJSON()
	return data
}

// ActorJSON encodes an actor as the format does.
func ActorJSON(a eventlog.Actor) []byte {
	return rawjson.Object{}.Text("kind", a.Kind).Text("id", a.ID)
}

// StringsJSON encodes a list of strings.
func StringsJSON[S ~string](list []S) []byte {
	values := make([][]byte, len(list))
	for i, s := range list {
		values[i] = rawjson.AppendString(nil, string(s))
	}
	return rawjson.Array(values)
}
