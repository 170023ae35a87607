package fold

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
)

// block is a run of whole lines and what was parsed from them.
type block struct {
	text   []byte
	parser envelope.Parser
	events []parsed
	// The hashes of the events' ids, and of the nodes that they create.
	ids, names []uint32
	lines      int   // how many were read
	fault      error // of the last of those lines
}

type parsed struct {
	envelope.Event
	idHash   uint32
	lineHash uint64
	line     int // within the block, from 1
}

var blockPool = sync.Pool{New: func() any { return new(block) }}

func (k *block) parse(text []byte, startsFile bool) {
	k.parser.Reset()
	k.events, k.lines, k.fault = k.events[:0], 0, nil
	k.ids, k.names = k.ids[:0], k.names[:0]
	if startsFile {
		text = envelope.TrimBOM(text)
	}
	for line := range bytes.Lines(text) {
		k.lines++
		if envelope.Blank(line) {
			continue
		}
		k.events = append(k.events, parsed{line: k.lines})
		e := &k.events[len(k.events)-1]
		k.fault = k.parser.Parse(line, &e.Event)
		if k.fault == nil {
			k.fault = e.BadOps
		}
		if k.fault != nil {
			k.events = k.events[:len(k.events)-1]
			return
		}
		e.idHash = index.Hash(e.ID)
		k.ids = append(k.ids, e.idHash)
		for i := range e.Ops {
			if e.Ops[i].Type == envelope.CreateNode {
				k.names = append(k.names, index.Hash(e.Ops[i].ID))
			}
		}
		e.lineHash = xxhash.Sum64(bytes.TrimSpace(line))
	}
}

// errEnough stops a fold once it has reached its limit of events.
var errEnough = errors.New("enough events")

// applyBlock folds a parsed block that starts after at.line, and moves at past it.
func (b *builder) applyBlock(k *block, at *place, limit uint32) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Prefetch(k.ids, k.names)
	for i := range k.events {
		if limit != 0 && b.Counts().Events == limit {
			return errEnough
		}
		e := &k.events[i]
		b.apply(e, place{at.file, at.line + e.line})
	}
	at.line += k.lines
	if k.fault != nil {
		return &eventlog.DamageError{File: at.file, Line: at.line, Cause: k.fault}
	}
	return nil
}

// pipeline folds one part. Each worker reads a block, parses it while the
// others do theirs, and applies it when its turn comes: so the result does not
// depend on the number of cores, and a block stays in the cache that parsed it.
type pipeline struct {
	builder  *builder
	limit    uint32
	progress func(bytes int)

	reading sync.Mutex
	blocks  envelope.Blocks
	last    chan error // receives the result of the last block that was handed out
	started bool

	at place // guarded by the turn
}

func (b *builder) foldPart(ctx context.Context, part eventlog.Part, limit uint32, progress func(int)) error {
	p := &pipeline{
		builder: b, limit: limit, progress: progress, blocks: envelope.Blocks{R: part},
		last: make(chan error, 1), started: part.Line > 0, at: place{part.Name, part.Line},
	}
	p.last <- nil
	// One worker more than cores keeps them busy while another waits its turn.
	var wg sync.WaitGroup
	for range min(int64(runtime.GOMAXPROCS(0)), part.Size/envelope.BlockSize, 8) {
		wg.Go(func() { p.work(ctx, envelope.BlockSize) })
	}
	p.work(ctx, min(part.Size+1, envelope.BlockSize))
	wg.Wait()
	if err := <-p.last; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (p *pipeline) work(ctx context.Context, size int64) {
	k := blockPool.Get().(*block)
	if int64(cap(k.text)) < size {
		k.text = make([]byte, size)
	}
	for {
		p.reading.Lock()
		text, readErr := p.blocks.Next(k.text)
		turn, done, first := p.last, make(chan error, 1), !p.started
		p.last, p.started = done, true
		p.reading.Unlock()

		if readErr == nil {
			k.text = text
			k.parse(text, first)
		}
		err := <-turn
		switch {
		case err != nil:
		case errors.Is(readErr, envelope.ErrLongLine):
			err = &eventlog.DamageError{File: p.at.file, Line: p.at.line + 1, Cause: readErr}
		case readErr != nil:
			err = readErr
		default:
			if err = p.builder.applyBlock(k, &p.at, p.limit); err == nil {
				p.progress(len(text))
				err = ctx.Err()
			}
		}
		done <- err
		if err != nil {
			break
		}
	}
	if cap(k.text) <= envelope.BlockSize {
		blockPool.Put(k)
	}
}
