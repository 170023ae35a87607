package record

import (
	"bytes"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
)

// toFact is the props of a relation that ends at a fact. A fact is no node, and the format keeps a relation whose end is absent.
var toFact = []byte(`{"fact":true}`)

// UseFact returns the op that says that a node rests on a fact.
func UseFact(node fold.ID, fact string) envelope.Op {
	op := Relate(node, fold.DependsOn, fold.ID(fact))
	op.Data = toFact
	return op
}

// UsesFact reports whether an op is one that [UseFact] makes.
func UsesFact(op envelope.Op) bool {
	return op.Type == envelope.CreateRelation && string(op.Label) == fold.DependsOn && bytes.Equal(op.Data, toFact)
}
