package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// rulesSeen is the revision of the rules when HEAD was last looked at.
type rulesSeen struct {
	head     git.Stamp
	revision string
}

// Rules returns the rule files as HEAD holds them, and a name for
// that state. If the name is the known one, it returns no files.
func (w *writer) Rules(known string) (revision string, files map[string][]byte, err error) {
	r := w.repo
	if known != "" && known == r.rules.revision && r.rules.head.Holds() {
		return known, nil, nil
	}
	stamp := r.git.StampHead()
	err = r.do(func(s *session) error {
		dir, err := s.Lookup(s.head.Tree, layout.Rules)
		revision = dir.Hash.String()
		if err == nil && revision != known {
			files, err = s.blobs(layout.Rules, layout.IsRule)
		}
		return err
	})
	if err == nil || errors.Is(err, storeapi.ErrRuleTooLarge) {
		r.rules = rulesSeen{stamp, revision}
	}
	return revision, files, err
}

// Declare writes one file of rules, such as a pack, and commits it alone.
func (w *writer) Declare(ctx context.Context, name string, data []byte) error {
	err := w.repo.idle()
	if err == nil {
		err = durable.WriteFile(w.repo.path(name), data, 0o644)
	}
	if err == nil {
		_, err = w.commitFiles(ctx, "rules: add "+plain.Line(name)+"\n", []storeapi.File{{Path: name, Data: data}})
	}
	return err
}

// checkCommittedSize refuses a rule file that is over the limit, without reading it.
func (s *session) checkCommittedSize(name string, entry git.Entry) error {
	if !layout.IsRule(name) {
		return nil
	}
	size, err := s.BlobSize(entry.Hash)
	return cmp.Or(err, storeapi.CheckRuleSize(name, size))
}

// readBounded reads a committed file, unless it is a rule file that is over the limit.
func (s *session) readBounded(name string, entry git.Entry) ([]byte, error) {
	if err := s.checkCommittedSize(name, entry); err != nil {
		return nil, err
	}
	return s.ReadBlob(entry.Hash)
}

// warnOfUncommittedRules tells of an edit that someone may believe is in force, and of a file that is too large to be.
func (s *session) warnOfUncommittedRules(status *Status) {
	names := []string{layout.Policies, layout.AllowedSecrets}
	packs, _ := os.ReadDir(s.repo.path(layout.Packs))
	for _, pack := range packs {
		names = append(names, layout.Packs+"/"+pack.Name())
	}
	for _, name := range names {
		if !layout.IsRule(name) {
			continue
		}
		entry, _ := s.Lookup(s.head.Tree, name)
		err := s.checkCommittedSize(name, entry)
		if info, statErr := os.Lstat(s.repo.path(name)); statErr == nil {
			err = cmp.Or(storeapi.CheckRuleSize(name, info.Size()), err)
		}
		if err == nil && !s.unchanged(name) {
			err = fmt.Errorf("%s has a change that is not committed, and so binds nobody", name)
			err = remedy.Run(err, "commit it", "foldlog", "commit", "--include", layout.Rules)
		}
		if err != nil {
			status.warn("%s", remedy.Line(err))
		}
	}
}
