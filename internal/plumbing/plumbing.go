// Package plumbing is the former name of package storeapi.
package plumbing

import "github.com/foldlog/foldlog/internal/storeapi"

// These are storeapi's.
type (
	File         = storeapi.File
	Boundary     = storeapi.Boundary
	Committer    = storeapi.Committer
	Fork         = storeapi.Fork
	IdentityEdit = storeapi.IdentityEdit
	Rulekeeper   = storeapi.Rulekeeper
	Sharer       = storeapi.Sharer
)

// SnapshotPath is storeapi's.
var SnapshotPath = storeapi.SnapshotPath
