package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/durable"
)

// Source says which agent [Restore] brings, and as what.
type Source struct {
	URL    string // a git URL or a folder
	Branch string // the remote's default, if empty
	// At, if set, is an event, a run, or a date or time: the agent is restored as of then, on a new branch.
	At string
	// Model, if set, rebinds the executor in a commit of its own.
	Model string
}

// Restore clones an agent into dir, verifies its spec version and identity
// hash, and folds its log. [Ledger.Repo] then has its identity, skills and executor.
// If the process is killed, dir is whole or as it was.
func Restore(ctx context.Context, from Source, dir string, opts Options) (*Ledger, error) {
	if from.At == "" && from.Model == "" {
		return from.clone(ctx, dir, opts)
	}
	err := durable.Folder(dir, func(draft string) error {
		l, err := from.clone(ctx, draft, opts)
		if err != nil {
			return err
		}
		if from.At != "" {
			err = l.rewind(ctx, from.At)
		}
		if err == nil && from.Model != "" {
			err = l.rebind(ctx, from.Model)
		}
		return errors.Join(err, l.Close())
	})
	if errors.Is(err, durable.ErrNotEmpty) {
		return nil, fmt.Errorf("%s %w and %w", dir, ErrExists, err)
	}
	if err != nil {
		return nil, err
	}
	return Open(ctx, dir, opts)
}

func (from Source) clone(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	repo, err := gitstore.Clone(ctx, from.URL, dir, from.Branch, opts.repo())
	if err != nil {
		return nil, err
	}
	return New(ctx, repo, opts)
}

// rewind switches to a new branch that starts at an event or run.
func (l *Ledger) rewind(ctx context.Context, at string) error {
	name := "at-" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, at)
	stem := strings.ToValidUTF8(name[:min(len(name), 90)], "")
	name = stem
	for n := 2; ; n++ { // the remote may have an earlier restore's branch
		_, err := l.Fork(ctx, ForkSpec{Name: name, At: at})
		if err == nil {
			return l.Switch(ctx, name)
		} else if !errors.Is(err, ErrExists) {
			return err
		}
		name = fmt.Sprint(stem, "-", n)
	}
}
