package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/policy"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/secrets"
)

// rules is what a store has committed under .agent/. An uncommitted edit binds
// nobody, so that an agent cannot loosen its own rules without leaving a trace.
type rules struct {
	revision   string
	files      map[string][]byte
	vocabulary packs.Vocabulary
	policy     policy.Policy
	// malformed refuses records, but not the commit that mends it.
	malformed error
}

func parseRules(revision string, files map[string][]byte) *rules {
	r := &rules{revision: revision, files: files}
	if r.vocabulary, r.malformed = packs.Load(files); r.malformed != nil {
		return r
	}
	r.policy, r.malformed = policy.Parse(files[policy.Path], func(action, kind string) bool {
		known := r.vocabulary.AllKinds()
		if action == policy.CreateRelation {
			known = r.vocabulary.AllRelations()
		}
		return slices.Contains(known, spelled(kind, known))
	})
	return r
}

// loadRules brings the ledger's rules up to date, once for each hold of the lock.
func (t *tx) loadRules() error {
	l := t.ledger
	if keeper, ok := t.writer.(plumbing.Rulekeeper); ok {
		revision, files, err := keeper.Rules(l.rules.revision)
		if err != nil {
			return fmt.Errorf("reading the committed rules: %w", err)
		} else if revision != l.rules.revision {
			l.rules = parseRules(revision, files)
		}
	} else if l.source != nil && l.rules.revision == "" {
		if err := l.inheritRules(t.ctx); err != nil {
			return err
		}
	}
	t.rules = l.rules
	return nil
}

// inheritRules gives an in-memory fork the rules of its source, which may be read-only.
func (l *Ledger) inheritRules(ctx context.Context) error {
	if repo := l.origin().repo; repo != nil {
		files, err := repo.Committed(".agent")
		if err == nil {
			l.rules = parseRules("inherited", files)
		}
		return err
	} else if err := l.origin().locked(ctx, func(t *tx) error {
		l.rules = t.rules
		return nil
	}); !errors.Is(err, ErrReadOnly) {
		return err
	}
	return nil
}

func (r *rules) usable() error {
	if r.malformed == nil {
		return nil
	}
	err := fmt.Errorf("%w; nothing can be recorded until it is mended and committed", r.malformed)
	return remedy.Run(err, "commit the mended file", "foldlog", "commit", "--include", layout.Rules)
}

func (t *tx) allowedSecrets() ([]byte, error) { return t.rules.files[secrets.AllowPath], nil }

// checkWith refuses files for a commit that would leave the rules malformed.
func (r *rules) checkWith(files []plumbing.File) error {
	after, changed := map[string][]byte{}, false
	maps.Copy(after, r.files)
	for _, f := range files {
		if strings.HasPrefix(f.Path, ".agent/") {
			if after[f.Path], changed = f.Data, true; f.Data == nil {
				delete(after, f.Path)
			}
		}
	}
	if !changed {
		return nil
	}
	return parseRules("", after).malformed
}

// declareOwn commits foldlog's pack ahead of the first node that needs it.
func (t *tx) declareOwn() error {
	keeper, ok := t.writer.(plumbing.Rulekeeper)
	if !ok {
		return nil
	} else if err := keeper.Declare(t.ctx, packs.OwnPath, []byte(packs.Own)); err != nil {
		return fmt.Errorf("committing %s: %w", packs.OwnPath, err)
	}
	return t.loadRules()
}

const declareIt = "or declare it in a committed pack under " + packs.Dir

func (b *batch) checkKind(node fold.Node) error {
	v := b.rules.vocabulary
	switch {
	case v.HasKind(node.Kind):
	case slices.Contains(packs.OwnKinds, node.Kind):
		b.undeclared = true
	default:
		return fmt.Errorf("%w kind %.60q: use one of %s, %s", ErrInvalid, node.Kind, strings.Join(v.AllKinds(), ", "), declareIt)
	}
	return v.CheckProps(node.ID, node.Kind, node.Props)
}

func (t *tx) checkRelation(from, rel, to string) error {
	v := t.rules.vocabulary
	if !v.HasRelation(rel) {
		return fmt.Errorf("%w relation %.60q: use one of %s, %s", ErrInvalid, rel, strings.Join(v.AllRelations(), ", "), declareIt)
	}
	return v.CheckEnds(from, rel, to)
}
