package eventlog

import (
	"bytes"
	"context"
	"fmt"
	"sync"
)

// NewMemory returns an empty store that lives in memory, for tests and throw-away work.
func NewMemory() Store {
	return &memory{turn: make(chan struct{}, 1), streams: map[Stream]memoryStream{}, content: map[string][]byte{}}
}

type memory struct {
	turn    chan struct{}
	mu      sync.Mutex
	streams map[Stream]memoryStream
	content map[string][]byte
}

type memoryStream struct {
	data []byte
	end  Cursor
}

func (m *memory) Read(ctx context.Context, stream Stream, from Cursor, visit func(Part) error) (Cursor, error) {
	if err := ctx.Err(); err != nil {
		return from, err
	}
	m.mu.Lock()
	s := m.streams[stream]
	m.mu.Unlock()
	if from.Offset > s.end.Offset || from.Advance(s.data[from.Offset:]) != s.end {
		return from, ErrReplaced
	}
	if rest := s.data[from.Offset:]; len(rest) > 0 {
		part := Part{Reader: bytes.NewReader(rest), Name: string(stream), Line: from.Line, Size: int64(len(rest))}
		if err := visit(part); err != nil {
			return from, err
		}
	}
	return s.end, nil
}

func (m *memory) Lock(ctx context.Context) (Writer, error) {
	select {
	case m.turn <- struct{}{}:
		return memoryWriter{m}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *memory) ReadFile(path string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.content[path]
	if !ok {
		return nil, fmt.Errorf("%s %w", path, ErrNotFound)
	}
	return bytes.Clone(data), nil
}

func (m *memory) Close() error { return nil }

type memoryWriter struct{ *memory }

func (w memoryWriter) Append(_ context.Context, stream Stream, end Cursor, lines []byte) (Cursor, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.streams[stream]
	if end != s.end {
		return end, ErrReplaced
	}
	s = memoryStream{data: append(s.data, lines...), end: end.Advance(lines)}
	w.streams[stream] = s
	return s.end, nil
}

func (w memoryWriter) Put(path string, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.content[path] = bytes.Clone(data)
	return nil
}

func (w memoryWriter) Unlock() error {
	<-w.turn
	return nil
}
