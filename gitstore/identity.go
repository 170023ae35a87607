package gitstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// readInside reads a file of the work tree, but follows no link out of it.
func (r *Repo) readInside(name string) ([]byte, git.Mode, error) {
	return git.Dir{Work: r.root}.ReadWork(name, maxFileBytes)
}

// identity reads the files under identity/ in the order in which they are hashed.
// Line endings that git changed on checkout are changed back.
func (r *Repo) identity() ([]IdentityFile, error) {
	documents := []IdentityFile{}
	err := fs.WalkDir(os.DirFS(r.root), identityDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), durable.TempPrefix) {
			return err
		}
		text, _, err := r.readInside(name)
		if err == nil && bytes.Contains(text, crlf) && r.gitErr == nil {
			var committed map[string][]byte
			committed, err = r.Committed(name)
			if bytes.Equal(text, toCRLF(committed[name])) {
				text = committed[name]
			}
		}
		documents = append(documents, IdentityFile{Path: name, Text: string(text)})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.SortFunc(documents, func(a, b IdentityFile) int { return strings.Compare(a.Path, b.Path) })
	return documents, err
}

func identityHash(documents []IdentityFile) string {
	sum := sha256.New()
	for _, d := range documents {
		sum.Write([]byte(d.Path + "\n" + d.Text))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// IdentityHash returns the hash that the manifest declares, which is optional, and that of the files.
func (r *Repo) IdentityHash() (declared, actual string, err error) {
	m, err := readManifest(r.root)
	if err != nil {
		return "", "", err
	}
	documents, err := r.identity()
	return strings.ToLower(m.IdentityHash), identityHash(documents), err
}

func (r *Repo) verifiedIdentity(m manifest) ([]IdentityFile, string, error) {
	documents, err := r.identity()
	if err != nil {
		return nil, "", err
	}
	hash := identityHash(documents)
	if m.IdentityHash != "" && !strings.EqualFold(m.IdentityHash, hash) {
		return nil, "", approvable(fmt.Errorf("%w: identity hash mismatch: %s declares %s, but the files under identity/ hash to %s",
			eventlog.ErrConflict, manifestPath, m.IdentityHash, hash))
	}
	if len(documents) == 0 {
		text, mode, err := r.readInside("IDENTITY.md")
		if err == nil && mode == 0 {
			err = fmt.Errorf("identity %w: the repo has neither identity/ nor IDENTITY.md", eventlog.ErrNotFound)
		}
		return []IdentityFile{{Path: "IDENTITY.md", Text: string(text)}}, hash, err
	}
	return documents, hash, nil
}

// IdentityEdit reads the identity once, so that what is approved is what is committed.
func (w *writer) IdentityEdit() (edit storeapi.IdentityEdit, err error) {
	r := w.repo
	documents, err := r.identity()
	if err != nil {
		return edit, err
	}
	if len(documents) == 0 {
		return edit, fmt.Errorf("%w: identity/ holds no file, and an agent needs an identity", eventlog.ErrInvalid)
	}
	committed, err := r.Committed(identityDir)
	if err != nil {
		return edit, err
	}
	var before []IdentityFile
	for _, name := range slices.Sorted(maps.Keys(committed)) {
		before = append(before, IdentityFile{name, string(committed[name])})
	}
	edit.From, edit.To = identityHash(before), identityHash(documents)
	for _, d := range documents {
		f := storeapi.File{Path: d.Path, Data: []byte(d.Text)}
		if info, err := os.Lstat(r.path(d.Path)); err == nil && info.Mode()&0o100 != 0 {
			f.Mode = uint32(git.Executable)
		}
		edit.Files = append(edit.Files, f)
		delete(committed, d.Path)
	}
	for name := range committed {
		edit.Files = append(edit.Files, storeapi.File{Path: name, Deleted: true})
	}
	// An edit that was committed by hand still needs its approval and its hash.
	text, err := r.Committed(manifestPath)
	if m, _ := parseManifest(text[manifestPath]); m.IdentityHash != "" {
		edit.From = strings.ToLower(m.IdentityHash)
	}
	if err != nil {
		return edit, err
	}
	return edit, r.idle()
}

// CommitIdentity makes the one commit of an identity change: the edit, the new
// hash in the manifest, and the log, which must already hold the decision.
func (w *writer) CommitIdentity(ctx context.Context, edit storeapi.IdentityEdit, message string) (string, error) {
	file, err := w.repo.editManifest("identity_hash", edit.To)
	if err != nil {
		return "", err
	}
	if err := durable.WriteFile(w.repo.path(manifestPath), file.work, 0o666); err != nil {
		return "", err
	}
	return w.Commit(ctx, message, append(edit.Files, file.committed))
}
