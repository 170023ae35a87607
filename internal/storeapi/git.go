package storeapi

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
)

// Git is the writer of an agent repo. Its type parameters are gitstore's types of those names.
type Git[Branch, Prunable any] interface {
	Committer
	Collect(paths ...string) ([]File, error)
	Commit(ctx context.Context, message string, files []File) (string, error)
	CommitIdentity(ctx context.Context, edit IdentityEdit, message string) (string, error)
	EndLine() error
	Foreign(ctx context.Context) (events, facts []byte, err error)
	Fork(ctx context.Context, f Fork) (Branch, error)
	IdentityEdit() (IdentityEdit, error)
	Incoming(ctx context.Context, branch string, haveEvent func(id string) bool) (*Incoming, error)
	Merge(ctx context.Context, in *Incoming) (string, error)
	Prune(ctx context.Context, age time.Duration, order func(eventID string) int, remove bool) ([]Prunable, error)
	Switch(ctx context.Context, name string) error
}

// Committer is the writer of a store that gives each finished run a commit.
type Committer interface {
	eventlog.ContentWriter
	UnclosedRuns() ([]Boundary, error)
	CloseRuns(ctx context.Context, runs []Boundary, last Boundary, files []File) (string, error)
}

// File is a file as it will be committed, read once so that what is inspected is what is stored.
type File struct {
	Path    string
	Data    []byte
	Mode    uint32 // as git has it; 0 is a regular file
	Deleted bool
}

// Boundary is a finished run, as its commit and its journal entry need it.
type Boundary struct {
	RunID string
	// The run's finishing pair ends Size bytes into the file Segment. Adopted says
	// that the log was never committed, so this is old history and not a crash.
	Segment string
	Size    int64
	Adopted bool
	// The store leaves the rest to whoever has the graph.
	Goal, Task, Outcome string
	Finished            time.Time
}

// Fork describes a new branch.
type Fork struct {
	Name string
	// Last is the id of the last event that the branch keeps. Now says that it
	// is the log's last, so that uncommitted facts and files go along too.
	Last    string
	Now     bool
	Segment int // the one that holds Last
	// Note returns the event line that says where the branch came from.
	Note func(fromBranch, fromCommit string) []byte
	Dir  string // a folder for its own work tree, if it is to have one
}

// BranchLog is the streams of another branch.
type BranchLog interface {
	eventlog.Reader
	eventlog.ContentReader
	// SharedSegments counts the first segments of its log that are the same as ours.
	SharedSegments() int
}

// Incoming is what another branch has committed, measured against this one.
// The ledger narrows it to what is to be merged, and hands it back.
type Incoming struct {
	Branch, Commit string
	// Segment is where the two logs parted. What is said below of events leaves out those before it.
	Segment int
	// Shared holds the events that both have. Events, Facts and Journal hold the
	// lines that only the other has. All are in the other's order.
	Shared, Events, Facts, Journal []byte
	// Log is all of the other's events. Its order differs from that of Shared
	// and then Events where we already have an event that follows one that we lack.
	Log []byte
	// SharedFacts has the ids of the facts that we have.
	SharedFacts []string
	// Files has the ordinary files that the other changed, and Rules the content of the rule files among them.
	Files map[string]Version
	Rules []File
	// Contested lists those that we changed too.
	Contested []string
	// IdentityDiffers and Uncommitted say what a merge leaves behind.
	IdentityDiffers, Uncommitted bool

	// Partial says that only some records are taken, and so only the journal entries of Runs.
	Partial bool
	Runs    []string
}

// Version is a file as a commit has it.
type Version struct {
	Hash    string // git's
	Mode    uint32
	Deleted bool
}

// IdentityEdit is the difference between the identity in the work tree and the committed one.
type IdentityEdit struct {
	From, To string // hashes
	Files    []File // all of the new identity, and what was deleted
}

// SnapshotPath returns where the snapshot as of an event belongs.
func SnapshotPath(eventID string) (string, error) {
	if !fs.ValidPath(eventID) || eventID == "." || strings.ContainsAny(eventID, `/\:`) {
		return "", fmt.Errorf("%w: the event id %q cannot name a snapshot's folder; record something first", eventlog.ErrInvalid, eventID)
	}
	return layout.Snapshots + "/" + eventID + "/graph.json", nil
}
