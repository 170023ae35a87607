package write

import (
	"context"
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Store is a store with its abilities. Each is the zero value if the store lacks it.
type Store struct {
	eventlog.Store
	Repo    *gitstore.Repo
	Content eventlog.ContentReader
	// Home names the agent, and Cache has a folder for what can be rebuilt.
	Home   storeapi.Home
	Cache  storeapi.Cache
	Purger Purger

	keepsRules bool
}

// Purger is a store whose history can be purged.
type Purger interface {
	Purge(context.Context, eventlog.PurgeSpec) (eventlog.Purged, error)
}

// Resolve finds out what a store can do, looking through whatever wraps it.
func Resolve(ctx context.Context, store eventlog.Store) Store {
	s := resolve(store, nil)
	if s.keepsRules {
		return s
	}
	// A wrapper with no Unwrap still passes its context on, and a store that keeps rules answers through that.
	ctx, beneath := storeapi.Listen[eventlog.Store](ctx)
	_, _ = store.Read(ctx, eventlog.Events, eventlog.Cursor{}, func(eventlog.Part) error { return errors.New("no line is needed") })
	return resolve(store, beneath())
}

func resolve(store, beneath eventlog.Store) Store {
	s := Store{
		Store:   store,
		Repo:    find[*gitstore.Repo](store, beneath),
		Content: find[eventlog.ContentReader](store, beneath),
		Home:    find[storeapi.Home](store, beneath),
		Cache:   find[storeapi.Cache](store, beneath),
		Purger:  find[Purger](store, beneath),
	}
	s.keepsRules = s.Repo != nil || find[storeapi.SharedStore](store, beneath) != nil
	return s
}

// find returns the first of some stores or writers, or of those that they wrap, that has an ability.
func find[Ability, Layer any](layers ...Layer) (none Ability) {
	for _, layer := range layers {
		for {
			if able, ok := any(layer).(Ability); ok {
				return able
			}
			wrapper, ok := any(layer).(interface{ Unwrap() Layer })
			if !ok {
				break
			}
			layer = wrapper.Unwrap()
		}
	}
	return none
}

// Writer is the writer of a [Store]. Lines go through whatever wraps it.
type Writer struct {
	eventlog.Writer
	// Git is nil unless the store is a repo.
	Git storeapi.Git[gitstore.Branch, gitstore.Prunable]

	rules   storeapi.Rulekeeper
	content eventlog.ContentWriter
}

var errHidden = fmt.Errorf("%w store: its wrapper hides the writer that has the agent's rules, so nothing can be recorded; "+
	"pass Lock's context on, or give the wrapping writer an Unwrap method", eventlog.ErrInvalid)

// lock takes the store's lock. It fails rather than write without the store's rules or commits.
func (s Store) lock(ctx context.Context) (Writer, error) {
	ctx, revealed := storeapi.Listen[eventlog.Writer](ctx)
	outer, err := s.Lock(ctx)
	if err != nil {
		return Writer{}, err
	}
	beneath := revealed()
	w := Writer{Writer: outer, rules: find[storeapi.Rulekeeper](outer, beneath)}
	if s.Repo != nil {
		w.Git = find[storeapi.Git[gitstore.Branch, gitstore.Prunable]](outer, beneath)
	}
	if s.Content != nil { // what cannot be read back is not kept
		w.content = find[eventlog.ContentWriter](outer, beneath)
	}
	if s.keepsRules && w.rules == nil || s.Repo != nil && w.Git == nil {
		return Writer{}, errors.Join(errHidden, outer.Unlock())
	}
	return w, nil
}
