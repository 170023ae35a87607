package ledger

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// Saver holds a document in memory and saves it in the background, so that a
// hot loop never waits for the disk. A crash loses the changes since the last
// save; call [Saver.Flush] where that matters, and before the ledger closes.
// Once its run has finished it saves outside any. It is safe for concurrent use.
type Saver[T any] struct {
	doc      Document[T]
	recorder Recorder
	delay    time.Duration

	saving sync.Mutex // guards the state apart from its value
	mu     sync.Mutex // guards the rest
	state  *State[T]
	timer  *time.Timer // set while a save is due
}

// Saver loads the document, and returns a saver that writes it at most delay after each change.
func (d Document[T]) Saver(ctx context.Context, r Recorder, delay time.Duration) (*Saver[T], error) {
	state, err := d.Load(ctx, r.ledger)
	if err != nil {
		return nil, err
	}
	state.outlivesRun = true
	return &Saver[T]{doc: d, recorder: r, delay: delay, state: state}, nil
}

// Update lets change read or alter the value, of which it must keep no part.
func (s *Saver[T]) Update(change func(*T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state.Value)
	if s.timer == nil {
		s.timer = time.AfterFunc(s.delay, func() {
			if err := s.Flush(context.Background()); err != nil {
				s.recorder.ledger.warn("the state document " + s.doc.Key + " was not saved, and is kept for the next flush: " + err.Error())
			}
		})
	}
}

// Flush returns once every change made before it is durable.
func (s *Saver[T]) Flush(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	for {
		text, err := s.take()
		if err != nil {
			return err
		}
		saved, err := s.doc.put(ctx, s.recorder, s.state, text)
		if saved || err != nil {
			return err
		}
		if s.doc.Merge == nil && bytes.Equal(text, s.state.base) {
			return nil // another writer has moved on, but nothing here is unsaved
		}
		theirs, err := s.doc.Load(ctx, s.recorder.ledger)
		if err == nil {
			err = s.rebase(theirs)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Saver[T]) take() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	return s.doc.encode(s.state.Value)
}

func (s *Saver[T]) rebase(theirs *State[T]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.doc.rebase(s.state, theirs)
}
