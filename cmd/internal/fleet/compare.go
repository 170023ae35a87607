// Package fleet moves an agent between its git repo and a shared PostgreSQL store.
//
// Neither direction rewrites a line: one side's streams must start with the
// other's. The store is the source of the log, and the repo of the rules,
// identity and skills.
package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/pgstore"
)

// lines yields a stream's lines as a store keeps them: each with its newline,
// and no byte order mark but at the very start. A line is valid until the next.
// Afterwards end, if given, is the stream's own cursor after them.
func lines(ctx context.Context, r eventlog.Reader, stream eventlog.Stream, from eventlog.Cursor, end *eventlog.Cursor) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		stopped := errors.New("stopped")
		at, err := r.Read(ctx, stream, from, func(part eventlog.Part) error {
			laterFile := part.Segment > 0
			return envelope.Lines(part, func(line []byte) error {
				if laterFile {
					line, laterFile = envelope.TrimBOM(line), false
				}
				if !bytes.HasSuffix(line, []byte{'\n'}) {
					line = append(bytes.Clone(line), '\n')
				}
				if !yield(line, nil) {
					return stopped
				}
				return ctx.Err()
			})
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		} else if end != nil {
			*end = at
		}
	}
}

// overlap is how one stream of a repo stands to the store's.
type overlap struct {
	stream   eventlog.Stream
	shared   eventlog.Cursor // in the store, after the lines that both have
	repoEnd  eventlog.Cursor
	unloaded int // lines that only the repo has; if any, the store has none of its own
}

func skip(eventlog.Part) error { return nil }

// compare fails if each side has lines that the other lacks.
func compare(ctx context.Context, repo eventlog.Reader, store *pgstore.Store, stream eventlog.Stream) (overlap, error) {
	o := overlap{stream: stream}
	for line, err := range lines(ctx, repo, stream, eventlog.Cursor{}, &o.repoEnd) {
		if err != nil {
			return o, err
		}
		o.shared = o.shared.Advance(line)
	}
	// Usually the checksum shows that the store starts with the repo, and no old line need be fetched.
	if _, err := store.Read(ctx, stream, o.shared, skip); !errors.Is(err, eventlog.ErrReplaced) {
		return o, err
	}
	o.shared = eventlog.Cursor{}
	next, stop := iter.Pull2(lines(ctx, store, stream, eventlog.Cursor{}, nil))
	defer stop()
	for ours, err := range lines(ctx, repo, stream, eventlog.Cursor{}, &o.repoEnd) {
		theirs, storeErr, more := next()
		switch {
		case err != nil || storeErr != nil:
			return o, errors.Join(err, storeErr)
		case !more:
			o.unloaded++
		case sameText(ours, theirs):
			o.shared = o.shared.Advance(theirs)
		default:
			return o, fmt.Errorf("%w: the repo and the store have diverged at line %d of %s, so nothing was changed; "+
				"keep the repo's own lines on a branch, and publish into a checkout from before them", eventlog.ErrConflict, o.shared.Line+1, stream)
		}
	}
	return o, nil
}

// sameText allows for the line endings that git may have changed on checkout.
func sameText(a, b []byte) bool {
	return bytes.Equal(bytes.TrimRight(a, "\r\n"), bytes.TrimRight(b, "\r\n"))
}

func compareBoth(ctx context.Context, repo eventlog.Reader, store *pgstore.Store) (events, facts overlap, err error) {
	if events, err = compare(ctx, repo, store, eventlog.Events); err == nil {
		facts, err = compare(ctx, repo, store, eventlog.Facts)
	}
	return events, facts, err
}

func sameAgent(repo *gitstore.Repo, store *pgstore.Store) error {
	if repo.AgentID() != store.AgentID() {
		return fmt.Errorf("%w: %s is the agent %q, and not %q", eventlog.ErrConflict, repo.Dir(), repo.AgentID(), store.AgentID())
	}
	return nil
}
