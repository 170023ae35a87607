package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
)

// workPurge is what a purge does to one work tree.
type workPurge struct {
	*session
	writer *writer // nil in a dry run

	tail    appended // the uncommitted lines
	holders []string // the files that hold them
	names   []string // of the files that git does not ignore
	files   map[string][]byte
	changed bool
}

func (w *workPurge) read(ctx context.Context) (err error) {
	if w.writer != nil {
		err = cmp.Or(w.repo.idle(), w.writer.recover(ctx))
	} else {
		err = w.repo.awaitMove(ctx)
	}
	if err != nil {
		return err
	}
	if w.tail, w.holders, err = w.uncommitted(); err != nil {
		return err
	}
	w.files = map[string][]byte{}
	w.names, err = w.Walk(".")
	return err
}

// scrubContent renames the attached content of the work tree, and of its spares.
func (w *workPurge) scrubContent(p *purge) {
	names := slices.Clone(w.names)
	spares, _ := os.ReadDir(w.Spares())
	for _, spare := range spares {
		names = append(names, layout.Content(spare.Name()))
	}
	for _, name := range names {
		hash, ok := layout.ContentHash(name)
		if !ok {
			continue
		}
		newHash, data := p.scrub.Content(hash)
		if data == nil {
			continue
		}
		w.changed = true
		w.files[name], p.locals[w.repo.sparePath(name)], p.locals[w.repo.pendingNote(name)] = nil, nil, nil
		if committed, _ := w.Lookup(w.head.Tree, name); committed.Hash.IsZero() {
			w.files[layout.Content(newHash)] = data
		}
	}
}

// scrubFiles scrubs the uncommitted lines, and the files that differ from HEAD.
func (w *workPurge) scrubFiles(p *purge) error {
	tree := p.commits[w.head.Hash].Tree
	sourceChanged := map[string]bool{}
	for _, key := range [...]string{logKey, factsKey, journalPath} {
		if now := p.scrub.Stream(key, w.tail[key]); !bytes.Equal(now, w.tail[key]) {
			w.tail[key], w.changed = now, true
			sourceChanged[key] = true
		}
	}
	pending, err := w.repo.pending()
	if err != nil {
		return err
	}
	for _, name := range w.names {
		entry, _ := w.Lookup(w.head.Tree, name)
		if isStream(name) || isContent(name) || !entry.Hash.IsZero() && w.workIs(name, entry) {
			continue
		}
		data, mode, err := w.ReadWork(name, maxFileBytes)
		if entry.Hash.IsZero() && !slices.Contains(pending, name) || err != nil || mode == git.Symlink {
			if p.scrub.Finds(data) {
				p.scrub.Leave("file", w.repo.path(name), "foldlog did not store it")
			}
			continue
		}
		var now []byte
		switch {
		case isDerived(name):
			now = p.derive(name, data, sourceChanged[sourceOf(name)] || p.streamDiffers(w.head.Tree, tree, sourceOf(name)))
		case isAppendOnly(name):
			now = p.scrub.Stream(name, data)
		default:
			now = p.scrub.File(name, data)
		}
		w.changed = w.changed || !bytes.Equal(now, data)
		if !bytes.Equal(now, data) || p.differs(w.head.Tree, tree, name) {
			w.files[name] = now
		}
		if now == nil {
			p.locals[w.repo.pendingNote(name)] = nil
		}
	}
	return nil
}

// listStaged lists the versions in git's index that hold a text, and that the purge does not replace.
func (w *workPurge) listStaged(p *purge) error {
	staged, err := w.Staged(w.head.Tree)
	for name, entry := range staged {
		_, scrubbed := w.files[name]
		if scrubbed || slices.Contains(w.holders, name) || p.differs(w.head.Tree, p.commits[w.head.Hash].Tree, name) {
			continue
		}
		data, _ := w.ReadBlob(entry.Hash)
		if p.scrub.Finds(data) {
			p.scrub.Leave("staged file", w.repo.path(name), "git keeps that version until you unstage it and purge again")
		}
	}
	return err
}

// planMove puts the uncommitted lines after a new tip's.
func (w *workPurge) planMove(ctx context.Context, tip git.Commit) (move, error) {
	grown, err := (&replayer{session: w.session, tip: tip}).extend(w.tail)
	if err != nil {
		return move{}, err
	}
	for _, name := range w.holders {
		if w.files[name], err = w.ReadFile(tip.Tree, name); err != nil {
			return move{}, err
		}
	}
	maps.Copy(w.files, grown)
	m, err := w.session.planMove(ctx, w.ref, tip, w.files, "purge")
	if err != nil {
		return m, err
	}
	for name := range w.files { // a version that was staged may hold the text
		entry, err := w.Lookup(tip.Tree, name)
		if err != nil {
			return m, err
		}
		m.Index[name] = git.Entry{Mode: entry.Mode, Hash: entry.Hash}
	}
	return m, nil
}

// scrubLocals scrubs the files in foldlog's own folders. The caches are left out, because they go.
func (p *purge) scrubLocals() error {
	dirs := []string{p.CommonLocal()}
	for _, w := range p.works {
		dirs = append(dirs, w.Local(), filepath.Join(w.repo.CacheDir(), layout.HookQueue))
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			top, _, _ := strings.Cut(name, "/")
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case slices.Contains([]string{"cache", "spare", "pending", "held", unpushedDir, purgeNoteName}, top) && entry.IsDir():
				return fs.SkipDir
			case !entry.Type().IsRegular() || top == purgeNoteName || strings.HasSuffix(name, idListSuffix): // ids stay
				return nil
			}
			return p.scrubLocal(filepath.Join(dir, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *purge) scrubLocal(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	now := p.scrub.Local(path, data)
	if !bytes.Equal(now, data) {
		p.locals[path] = now
	}
	return err
}
