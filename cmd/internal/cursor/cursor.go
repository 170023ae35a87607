// Package cursor remembers which events a reader has had.
//
// A position in the log is not enough, because a sync puts the remote's events
// before those that were not yet published. So a cursor also keeps a short hash
// of every event, and consults them when the log has changed beneath it.
package cursor

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
)

// The file is this header, and then one entry on a line for each save.
const header = `{"foldlog_cursor":1}`

// mostEntries is how many entries gather before a save joins them into one.
const mostEntries = 256

const hashBytes = 8

// entry is what one save adds to the file.
type entry struct {
	End    eventlog.Cursor `json:"end"` // every event before it has been had
	Hashes []byte          `json:"had"`
}

// Cursor is one reader's progress. It is not safe for concurrent use.
type Cursor struct {
	path    string
	now     entry
	saved   entry
	entries int // in the file; 0 if the next save must write it whole
	had     map[uint64]bool
}

// Open loads the cursor in a file. If the file is absent or empty, the cursor has had nothing.
func Open(path string) (*Cursor, error) {
	c := &Cursor{path: path, had: map[uint64]bool{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && envelope.Blank(text) {
		return c, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w cursor: %w", eventlog.ErrInvalid, err)
	}
	first, rest, _ := bytes.Cut(envelope.TrimBOM(text), []byte("\n"))
	if string(bytes.TrimSpace(first)) != header {
		return nil, fmt.Errorf("%w cursor: %s holds something else", eventlog.ErrInvalid, path)
	}
	number := 1
	for line := range bytes.Lines(rest) {
		number++
		if envelope.Blank(line) {
			continue
		}
		err := c.load(line)
		if err != nil && bytes.HasSuffix(line, []byte("\n")) { // a killed save leaves a line without one
			return nil, fmt.Errorf("%w cursor: %s line %d: %w", eventlog.ErrInvalid, path, number, err)
		}
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		c.entries = 0
	}
	c.saved = c.now
	return c, nil
}

func (c *Cursor) load(line []byte) error {
	var e entry
	if err := json.Unmarshal(line, &e); err != nil {
		return err
	}
	if len(e.Hashes) == 0 && e.End == (eventlog.Cursor{}) || len(e.Hashes)%hashBytes != 0 || e.End.Segment < 0 || e.End.Offset < 0 {
		return errors.New("it is not a place in a log")
	}
	for hash := range slices.Chunk(e.Hashes, hashBytes) {
		c.had[binary.LittleEndian.Uint64(hash)] = true
	}
	c.now = entry{End: e.End, Hashes: append(c.now.Hashes, e.Hashes...)}
	c.entries++
	return nil
}

// Read visits the events that the cursor has not had, in the log's order. An
// event counts as had once visit returns nil for it. An error from visit ends the read.
func (c *Cursor) Read(ctx context.Context, log eventlog.Reader, visit func(eventlog.Event) error) error {
	visitNew := func(e eventlog.Event) error {
		// The payload counts, because a log can hold one id twice with different content.
		hash := xxhash.Sum64(append([]byte(e.ID), e.Payload...))
		if c.had[hash] {
			return ctx.Err()
		}
		if err := visit(e); err != nil {
			return err
		}
		c.had[hash] = true
		c.now.Hashes = binary.LittleEndian.AppendUint64(c.now.Hashes, hash)
		return ctx.Err()
	}
	from := c.now.End
	for {
		end, err := log.Read(ctx, eventlog.Events, from, func(part eventlog.Part) error { return part.Events(visitNew) })
		if err == nil {
			c.now.End = end
		}
		if !errors.Is(err, eventlog.ErrReplaced) || ctx.Err() != nil {
			return err
		}
		from = eventlog.Cursor{}
	}
}

// Save makes the progress durable. Call it once the events have been delivered,
// so that a crash repeats them and never skips them.
func (c *Cursor) Save() error {
	if c.now.End == c.saved.End && len(c.now.Hashes) == len(c.saved.Hashes) {
		return nil
	}
	write := c.appendEntry
	if c.entries == 0 || c.entries >= mostEntries {
		write = c.rewrite
		c.entries = 0
	}
	if err := write(); err != nil {
		c.entries = 0
		return fmt.Errorf("saving the cursor: %w", err)
	}
	c.saved = c.now
	c.entries++
	return nil
}

func (c *Cursor) rewrite() error {
	line, err := json.Marshal(c.now)
	if err != nil {
		return err
	}
	return durable.WriteFile(c.path, fmt.Appendf(nil, "%s\n%s\n", header, line), 0o666)
}

func (c *Cursor) appendEntry() error {
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(entry{End: c.now.End, Hashes: c.now.Hashes[len(c.saved.Hashes):]})
	return errors.Join(err, file.Sync(), file.Close())
}
