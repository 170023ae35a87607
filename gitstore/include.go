package gitstore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// maxFileBytes stays below the 100 MiB at which git hosts refuse a file.
const maxFileBytes = 64 << 20

// Collect reads files and folders for a commit. Paths are absolute, or relative
// to the repo's top. A folder gives the files that git does not ignore, and
// the deletion of those that are gone. Identity is refused: it needs approval.
func (w *writer) Collect(paths ...string) ([]storeapi.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	return inSession(w.repo, func(s *session) (files []storeapi.File, err error) {
		for _, given := range paths {
			found, err := s.collect(w.repo.relative(given))
			if err != nil {
				return nil, err
			}
			if len(found) == 0 {
				return nil, fmt.Errorf("file to include %w: %s", eventlog.ErrNotFound, given)
			}
			for _, f := range found {
				if err := s.mayInclude(f); err != nil {
					return nil, err
				}
				if !isStream(f.Path) { // those are in every commit
					files = append(files, f)
				}
			}
		}
		return files, nil
	})
}

func (r *Repo) relative(given string) string {
	if filepath.IsAbs(given) {
		root, dir := r.root, filepath.Dir(given)
		if real, err := filepath.EvalSymlinks(root); err == nil && !strings.HasPrefix(given, root) {
			root = real
			if real, err := filepath.EvalSymlinks(dir); err == nil {
				given = filepath.Join(real, filepath.Base(given))
			}
		}
		if inside, err := filepath.Rel(root, given); err == nil {
			given = inside
		}
	}
	return path.Clean(filepath.ToSlash(given))
}

func (s *session) collect(name string) (files []storeapi.File, err error) {
	file, err := s.Path(name)
	if err != nil {
		return nil, err
	}
	tracked, err := s.Files(s.head.Tree, name)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(tracked))
	if info, err := os.Lstat(file); err == nil && info.IsDir() {
		walked, err := s.Walk(name)
		if err != nil {
			return nil, err
		}
		names = append(names, walked...)
	} else if err == nil {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if tracked[name].Mode == git.Submodule {
			continue
		}
		f := storeapi.File{Path: name}
		var mode git.Mode
		if !s.displaced(name) {
			if f.Data, mode, err = s.ReadWork(name, maxFileBytes); err != nil {
				return nil, err
			}
		}
		if mode == 0 && s.Sparse() { // git may only be hiding it
			continue
		}
		if bytes.Contains(f.Data, crlf) { // line endings that git changed on checkout are no edit
			if committed, err := s.ReadBlob(tracked[name].Hash); err != nil {
				return nil, err
			} else if bytes.Equal(f.Data, toCRLF(committed)) {
				f.Data = committed
			}
		}
		f.Mode, f.Deleted = uint32(mode), mode == 0
		files = append(files, f)
	}
	return files, nil
}

// displaced reports whether a file or a link stands where one of a path's folders was.
func (s *session) displaced(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(s.repo.path(dir)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

func (s *session) mayInclude(f storeapi.File) error {
	refuse := func(why string) error {
		return fmt.Errorf("%w: cannot include %s: %s", eventlog.ErrDenied, f.Path, why)
	}
	switch name := strings.ToLower(f.Path); {
	case isIdentity(name):
		return approvable(refuse("a change of identity needs approval"))
	case spoilsContent(f):
		return repairable(refuse("attached content is never changed or deleted"))
	case slices.Contains([]string{leasePath, ".agent/head", leaseMarker}, name):
		return refuse("it is local to this machine")
	case isStream(f.Path) || name != "agent.md" && !isAppendOnly(f.Path):
		return nil
	}
	committed, err := s.ReadFile(s.head.Tree, f.Path)
	if err != nil || committed == nil {
		return err
	}
	if isAppendOnly(f.Path) {
		if f.Deleted || !bytes.HasPrefix(f.Data, committed) {
			return refuse("it is append-only, and no longer starts with its committed version")
		}
		return nil
	}
	old, _ := parseManifest(committed)
	if now, err := parseManifest(f.Data); err != nil || now != old {
		return refuse("its spec_version, agent_id or identity_hash would change")
	}
	was, _ := declaresSegments(committed)
	if now, err := declaresSegments(f.Data); err != nil || now != was {
		return remedy.Run(refuse("its log_segments would change"), "turn segments on for good", "foldlog", "segments", "enable")
	}
	return nil
}

func isIdentity(name string) bool {
	return name == identityDir || strings.HasPrefix(name, identityDir+"/") || strings.EqualFold(name, "IDENTITY.md")
}

func isLog(name string) bool { return name == string(eventlog.Events) || path.Dir(name) == segmentsDir }

// isStream reports an append-only file that foldlog itself writes.
func isStream(name string) bool {
	return isLog(name) || name == string(eventlog.Facts) || name == journalPath
}

// isAppendOnly reports a file that the format lets only grow.
func isAppendOnly(name string) bool {
	return isStream(name) || path.Base(name) == "facts.jsonl" || name == "JOURNAL.md"
}

// Put writes a file of the repo durably, and has the next commit include it.
func (w *writer) Put(name string, data []byte) error {
	file, err := w.repo.git.Path(name)
	if err != nil {
		return err
	}
	if _, err := w.repo.writableBranch(); err != nil {
		return err
	}
	// The note comes first, so that no file is left behind by a crash.
	if err := durable.WriteFile(w.repo.pendingNote(name), []byte(name), 0o666); err != nil {
		return err
	}
	if err := durable.WriteFile(file, data, 0o666); err != nil {
		return err
	}
	w.repo.keepSpare(name)
	return nil
}

// pendingDir holds a note for each file that Put wrote since the last commit.
// Listing it, unlike the artifacts, does not cost more as history grows.
func (r *Repo) pendingDir() string { return filepath.Join(r.git.Local(), "pending") }

func (r *Repo) pendingNote(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(r.pendingDir(), hex.EncodeToString(sum[:]))
}

func (r *Repo) pending() (names []string, err error) {
	notes, err := os.ReadDir(r.pendingDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, note := range notes {
		if err == nil && !strings.HasPrefix(note.Name(), durable.TempPrefix) {
			var name []byte
			name, err = os.ReadFile(filepath.Join(r.pendingDir(), note.Name()))
			names = append(names, string(name))
		}
	}
	return names, err
}
