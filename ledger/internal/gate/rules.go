package gate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Rules is what a store has committed under .agent/. An uncommitted edit binds
// nobody, so that an agent cannot loosen its own rules without leaving a trace.
// The zero value allows everything.
type Rules struct {
	Vocabulary packs.Vocabulary
	// Malformed says why the rules cannot be read. It refuses records, but not the commit that mends it.
	Malformed error

	files  map[string][]byte
	policy policy.Policy
}

// ParseRules reads the rules among files, which are keyed by their paths in the repo.
func ParseRules(files map[string][]byte) *Rules {
	r := &Rules{files: files}
	r.Malformed = r.parse()
	return r
}

func (r *Rules) parse() (err error) {
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if err := storeapi.CheckRuleSize(name, int64(len(r.files[name]))); err != nil {
			return err
		}
	}
	if r.Vocabulary, err = packs.Load(r.files); err != nil {
		return err
	}
	r.policy, err = policy.Parse(r.files[layout.Policies], func(action, kind string) bool {
		known := r.Vocabulary.AllKinds()
		if action == policy.CreateRelation {
			known = r.Vocabulary.AllRelations()
		}
		return slices.Contains(known, record.Spelled(kind, known))
	})
	return err
}

// Usable fails if the rules are malformed.
func (r *Rules) Usable() error {
	if r.Malformed == nil {
		return nil
	}
	err := fmt.Errorf("%w; nothing can be recorded until it is mended and committed", r.Malformed)
	return remedy.Run(err, "commit the mended file", "foldlog", "commit", "--include", layout.Rules)
}

// AllowedSecrets returns the allow-list of the secret scan.
func (r *Rules) AllowedSecrets() ([]byte, error) { return r.files[layout.AllowedSecrets], nil }

// RefusedContacts returns the kinds of contact detail that a fact may not hold.
func (r *Rules) RefusedContacts() []string { return r.policy.Memory.Refuse }

// CheckWith refuses the files of a commit or a merge if they would leave the rules malformed.
func (r *Rules) CheckWith(files []storeapi.File) error {
	if !slices.ContainsFunc(files, func(f storeapi.File) bool { return layout.IsRule(f.Path) }) {
		return nil
	}
	after := map[string][]byte{}
	maps.Copy(after, r.files)
	for _, f := range files {
		after[f.Path] = f.Data
		if f.Deleted {
			delete(after, f.Path)
		}
	}
	return ParseRules(after).Malformed
}
