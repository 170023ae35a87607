package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/gitstore"
)

// Source says which agent [Restore] brings, and as what.
type Source struct {
	URL    string // a git URL or a folder
	Branch string // the remote's default, if empty
	// At, if set, is an event or run: the agent is restored as of then, on a new branch.
	At string
	// Model, if set, rebinds the executor in a commit of its own.
	Model string
}

// Restore clones an agent into dir, verifies its spec version and identity
// hash, and folds its log. [Ledger.Repo] then has its identity, skills and executor.
func Restore(ctx context.Context, from Source, dir string, opts Options) (*Ledger, error) {
	repo, err := gitstore.Clone(ctx, from.URL, dir, from.Branch, opts.repo())
	if err != nil {
		return nil, err
	}
	l, err := New(ctx, repo, opts)
	if err != nil {
		return nil, err
	}
	if from.At != "" {
		if err := l.rewind(ctx, from.At); err != nil {
			return nil, errors.Join(fmt.Errorf("the agent is in %s as it is now, and not as of %q: %w", dir, from.At, err), l.Close())
		}
	}
	if from.Model != "" {
		err = l.rebind(ctx, from.Model)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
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
