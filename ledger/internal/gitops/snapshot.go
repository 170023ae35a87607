package gitops

import (
	"bytes"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/snapshot"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// maxSnapshotBytes stays below the 100 MiB at which git hosts refuse a file, and with it every later push.
const maxSnapshotBytes = 64 << 20

// Snapshot writes the graph as a GASP snapshot, and returns its path in the repo.
func Snapshot(t *write.Tx) (string, error) {
	last, ok := t.Graph.EventAt(t.Graph.Events())
	if !ok {
		return "", fmt.Errorf("%w: the log is empty, so there is nothing to snapshot", eventlog.ErrInvalid)
	}
	path, err := storeapi.SnapshotPath(last.EventID)
	if err != nil {
		return "", err
	}
	if err := t.Git.EndLine(); err != nil {
		return "", err
	}
	prefix, err := t.Repo.Prefix(-1)
	if err != nil {
		return "", err
	}
	var text boundedBuffer
	if err := snapshot.Write(&text, t.Graph, snapshot.Integrity{EventID: last.EventID, LineCount: prefix.Lines, SHA256: prefix.SHA256}); err != nil {
		return "", err
	}
	return path, t.Git.Put(path, text.data.Bytes())
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxSnapshotBytes {
		return 0, fmt.Errorf("%w: a snapshot of this graph would pass 64 MiB, and git hosts refuse large files; foldlog needs none to open quickly", eventlog.ErrInvalid)
	}
	return b.data.Write(p)
}
