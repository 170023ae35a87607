package ledger

import (
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// AppendFacts is the write path of the facts stream, on which package memory is
// built. With the lock held, prepare reads the stream to its end and returns
// that cursor and the JSON objects to add. They are scanned for secrets, put to
// the policies, and appended with one write and one fsync: all or none.
// Prepare must not call the ledger. If the lock is lost it is called again, and its earlier answer is dropped.
func (r Recorder) AppendFacts(ctx context.Context, prepare func(facts eventlog.Reader) (eventlog.Cursor, []json.RawMessage, error)) error {
	return r.ledger.write(ctx, write.Alone, func(t *write.Tx) error {
		end, facts, err := prepare(t.Writer)
		if err != nil {
			return err
		}
		return t.AppendFacts(r.by, end, facts)
	})
}
