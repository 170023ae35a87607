// Package storeapi is what the ledger and foldlog's own stores agree on beyond
// [eventlog.Store]: rules, commits and branches. It is of no use to a program that imports them.
package storeapi

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
)

// Home is a store that knows whose it is.
type Home interface{ AgentID() string }

// Cache is a store with a local folder for files that can always be rebuilt.
type Cache interface{ CacheDir() string }

// SharedStore is a store for many workers. Its writer is a [Rulekeeper] and a [Sharer].
type SharedStore interface {
	Atomically(ctx context.Context, f func(eventlog.Writer) error) error
}

// Rulekeeper is the writer of a store that keeps an agent's rules.
type Rulekeeper interface {
	// Rules returns no files if the revision is the known one. With
	// [ErrRuleTooLarge] it still returns the revision, and the other files.
	Rules(known string) (revision string, files map[string][]byte, err error)
	// Declare adds one file to the rules, durably.
	Declare(ctx context.Context, name string, data []byte) error
}

// Sharer is the writer of a store whose workers have no checkout, and read the agent's files from it.
type Sharer interface {
	eventlog.ContentWriter
	Share(ctx context.Context, files map[string][]byte) (changed, removed []string, err error)
}

// ErrRuleTooLarge refuses a rule file that every writer would have to hold in memory.
var ErrRuleTooLarge = errors.New("a rule file is limited to 1 MiB")

// CheckRuleSize fails if a path is that of a rule file, and the size is over the limit.
func CheckRuleSize(path string, size int64) error {
	if size > 1<<20 && layout.IsRule(path) {
		return fmt.Errorf("%w %s: it has %d bytes, and %w", eventlog.ErrInvalid, path, size, ErrRuleTooLarge)
	}
	return nil
}

type listenKey[T any] struct{}

// Listen returns a context for one call of a store, and a function that then
// returns what [Reveal] was first given during that call, or the zero T. It is
// how the ledger finds a store, or its writer, beneath a wrapper that has no Unwrap.
func Listen[T any](ctx context.Context) (context.Context, func() T) {
	heard := new(atomic.Pointer[T])
	return context.WithValue(ctx, listenKey[T]{}, heard), func() (value T) {
		if first := heard.Load(); first != nil {
			return *first
		}
		return value
	}
}

// Reveal gives a value to whoever listens on the context.
func Reveal[T any](ctx context.Context, value T) {
	if heard, ok := ctx.Value(listenKey[T]{}).(*atomic.Pointer[T]); ok {
		heard.CompareAndSwap(nil, new(value))
	}
}
