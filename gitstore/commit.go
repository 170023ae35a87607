package gitstore

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Commit commits everything that foldlog has written, and the given files. It
// returns the new commit, or the empty string if there was nothing to commit.
func (w *writer) Commit(ctx context.Context, message string, files []storeapi.File) (string, error) {
	return w.commit(ctx, message, false, func(s *session) (git.Changes, error) { return w.recorded(ctx, s, nil, files) })
}

// commitFiles commits only the given files.
func (w *writer) commitFiles(ctx context.Context, message string, files []storeapi.File) (string, error) {
	return w.commit(ctx, message, false, func(s *session) (git.Changes, error) {
		changes := git.Changes{}
		return changes, s.storeFiles(changes, files)
	})
}

// commit builds on HEAD's tree alone, so what someone else has staged stays staged.
// Each of the followers is the message of one more commit with the same files. The branch gains all of them or none.
func (w *writer) commit(ctx context.Context, message string, evenEmpty bool, build func(*session) (git.Changes, error), followers ...string) (hash string, err error) {
	if err := w.repo.idle(); err != nil {
		return "", err
	}
	for range 3 {
		hash, err = inSession(w.repo, func(s *session) (string, error) {
			changes, err := build(s)
			if err != nil || len(changes) == 0 && !evenEmpty {
				return "", err
			}
			commit, err := s.WriteCommit(s.head, changes, s.Author(w.repo.AgentID()), message)
			if err == nil && len(followers) > 0 {
				commit, err = s.Follow(commit, followers)
			}
			if err != nil {
				return "", err
			}
			subject, _, _ := strings.Cut(message, "\n")
			if err := s.Apply(ctx, git.Update{Ref: s.ref, From: s.head.Hash, To: commit.Hash, Index: changes, Reason: subject}); err != nil {
				return "", err
			}
			s.committed(changes)
			s.noteContentCommitted(commit)
			s.noteCommit(commit)
			return commit.Hash.String(), nil
		})
		if !errors.Is(err, git.ErrMoved) {
			break
		}
	}
	return hash, err
}

// committed does the housekeeping after a commit. Nothing depends on it.
func (s *session) committed(changes git.Changes) {
	t := s.repo.readTally()
	t.bytes += s.Written
	t.commits++
	s.repo.writeTally(t)
	pending, _ := s.repo.pending()
	for _, name := range pending {
		_, done := changes[name]
		if done || s.unchanged(name) {
			_ = os.Remove(s.repo.pendingNote(name))
		}
	}
}

// unchanged reports whether a file in the work tree is as HEAD has it.
func (s *session) unchanged(name string) bool {
	entry, err := s.Lookup(s.head.Tree, name)
	return err == nil && s.workIs(name, entry)
}

// workIs reports whether a file in the work tree matches an entry, line endings apart.
func (s *session) workIs(name string, entry git.Entry) bool {
	data, mode, err := s.ReadWork(name, 1<<40)
	if err != nil || mode == 0 || entry.Hash.IsZero() {
		return err == nil && mode == 0 && (entry.Hash.IsZero() || entry.Mode == git.Submodule)
	}
	if hash, _ := git.BlobHash(git.Bytes(data)); hash == entry.Hash {
		return true
	}
	blob, err := s.ReadBlob(entry.Hash)
	rest, converted := cutConverted(data, blob)
	return err == nil && converted && len(rest) == 0
}

func (r *Repo) idle() error { return r.git.CheckIdle() }

// logEnd is a place in the log: size bytes into the content of one file.
type logEnd struct {
	name string
	size int64
}

// upTo leaves out what follows a place, if there is one.
func (files growingFiles) upTo(end *logEnd) growingFiles {
	for i, g := range files {
		if end != nil && g.name == end.name {
			g.content = git.Prefix(g.content, end.size)
			return files[:i+1]
		}
	}
	return files
}

// recorded stores what foldlog has written since HEAD, the log only up to end if there is one.
func (w *writer) recorded(ctx context.Context, s *session, end *logEnd, files []storeapi.File) (git.Changes, error) {
	if err := w.recover(ctx); err != nil {
		return nil, err
	}
	log, err := s.growingLog()
	if err != nil {
		return nil, err
	}
	defer log.close()
	if len(log) > 1 {
		if err := s.checkSealable(); err != nil {
			return nil, err
		}
	}
	log = log.upTo(end)
	s.recordsStored = end == nil
	changes := git.Changes{}
	for i, g := range log {
		if err := cmp.Or(ctx.Err(), s.storeGrowing(changes, g)); err != nil {
			return nil, err
		}
		s.repo.progress("committing the log", i+1, len(log))
	}
	for _, name := range [...]string{string(eventlog.Facts), journalPath} {
		g, err := s.growing(name)
		if err != nil {
			return nil, err
		}
		err = s.storeGrowing(changes, g)
		g.close()
		if err != nil {
			return nil, err
		}
	}
	own, err := s.ownFiles()
	if err != nil {
		return nil, err
	}
	if err := s.storeFiles(changes, append(own, files...)); err != nil {
		return nil, err
	}
	return changes, s.storeContent(changes, log)
}

// ownFiles reads what Put wrote and, in a repo that has never been committed, the agent itself.
func (s *session) ownFiles() (files []storeapi.File, err error) {
	names, err := s.repo.pending()
	if err != nil {
		return nil, err
	}
	manifest, err := s.Lookup(s.head.Tree, manifestPath)
	if err != nil {
		return nil, err
	}
	if manifest.Hash.IsZero() {
		names = append(names, manifestPath, identityDir, layout.IdentityFile, skillsDir, configPath, layout.Packs, layout.Policies, layout.AllowedSecrets, layout.ContentDir)
		hashed, err := s.repo.identity() // what an ignore rule hides counts in the hash all the same
		if err != nil {
			return nil, err
		}
		for _, d := range hashed {
			names = append(names, d.Path)
		}
	}
	for _, name := range names {
		found, err := s.collect(name)
		if err != nil {
			return nil, err
		}
		files = append(files, slices.DeleteFunc(found, spoilsContent)...)
	}
	return files, nil
}

func (s *session) storeGrowing(changes git.Changes, g *growing) error {
	if !g.extends {
		return g.rewritten()
	}
	if g.file == nil || !g.entry.Hash.IsZero() && g.content.Size() == g.committed {
		return nil
	}
	hash, err := s.WriteGrowing(g.content, filepath.Join(s.repo.CacheDir(), "deflated", path.Base(streamKey(g.name))))
	changes[g.name] = git.Entry{Mode: cmp.Or(g.entry.Mode, git.Regular), Hash: hash}
	return err
}

// storeData stores data, and makes it the regular file at a path.
func (s *session) storeData(changes git.Changes, name string, data []byte) error {
	hash, err := s.WriteBlob(git.Bytes(data))
	changes[name] = git.Entry{Mode: git.Regular, Hash: hash}
	return err
}

func (s *session) storeFiles(changes git.Changes, files []storeapi.File) error {
	for _, f := range files {
		old, err := s.Lookup(s.head.Tree, f.Path)
		if err != nil {
			return err
		}
		var entry git.Entry
		if !f.Deleted {
			entry.Mode = cmp.Or(git.Mode(f.Mode), git.Regular)
			if !s.TrustsModes() && entry.Mode != git.Symlink {
				entry.Mode = git.Regular
				if old.Mode == git.Executable {
					entry.Mode = old.Mode
				}
			}
			entry.Hash, _ = git.BlobHash(git.Bytes(f.Data))
		}
		if entry.Hash == old.Hash && entry.Mode == old.Mode {
			continue
		}
		changes[f.Path] = entry
		if !f.Deleted {
			if _, err := s.WriteBlob(git.Bytes(f.Data)); err != nil {
				return err
			}
		}
	}
	return nil
}
