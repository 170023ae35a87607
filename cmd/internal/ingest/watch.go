package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
)

// The bounds of watching a work tree. What is past them is taken to be generated, and is nobody's edit.
const (
	maxDirtyFiles   = 2000
	maxChangedFiles = 200 // by one command
	maxFileBytes    = 1 << 20
	maxAddedLines   = 3000 // to one file by one command
	watchPatience   = 2 * time.Second
	// clockSlack covers the time between a command's end and its hook's start.
	clockSlack = time.Second
)

// sighting is what the hooks last saw of a work tree. It holds fingerprints, and no text.
type sighting struct {
	Head  string
	Dirty map[string]seenFile // every other file is as in Head
}

type seenFile struct {
	Size, ModTime int64  // zero for a deleted file
	Lines         []byte // four bytes of fingerprint and one of weight for each
	Unread        bool   // it is binary, or too large
}

func (f seenFile) lines() (lines []edits.Line) {
	for entry := range slices.Chunk(f.Lines[:len(f.Lines)/5*5], 5) {
		lines = append(lines, edits.Line{Op: edits.Kept, Print: edits.Print(binary.BigEndian.Uint32(entry)), Weight: entry[4]})
	}
	return lines
}

// watcher compares a work tree with its last sighting.
type watcher struct {
	repo      project.Repo
	last, now sighting
	texts     map[string][]edits.Line // of the files that were read this time
}

// Watch adds to a delivery the edits that only the work tree shows, such as those of a shell
// command. What changed before a prompt is the person's. Where git cannot tell, it adds nothing.
func Watch(ctx context.Context, l *ledger.Ledger, d steps.Delivery) steps.Delivery {
	top := project.TopOf(d.Dir)
	if top == "" || l.CacheDir() == "" || d.Kind != steps.Prompt && d.Command == "" && d.Files == nil {
		return d
	}
	ctx, cancel := context.WithTimeout(ctx, watchPatience)
	defer cancel()
	file := filepath.Join(l.CacheDir(), "work-trees", digest(top, 16))
	_ = os.MkdirAll(filepath.Dir(file), 0o777) // without it, the lock fails
	lock := flock.New(file + ".lock")
	if locked, _ := lock.TryLockContext(ctx, 2*time.Millisecond); !locked {
		return d
	}
	defer lock.Close()
	w := watcher{repo: project.Repo{Top: top}, texts: map[string][]edits.Line{}}
	before, _ := os.ReadFile(file)
	if json.Unmarshal(before, &w.last) != nil {
		w.last = sighting{}
	}
	if d.Files != nil {
		w.afterEdit(ctx, &d)
	} else {
		w.afterAnything(ctx, &d)
	}
	if after, _ := json.Marshal(w.now); !bytes.Equal(after, before) {
		_ = os.WriteFile(file, after, 0o600) // a torn one does not parse, and counts as none
	}
	return d
}

// afterEdit looks only at the files that a tool names. If the tool gave less than whole lines, they supply those.
func (w *watcher) afterEdit(ctx context.Context, d *steps.Delivery) {
	w.now = sighting{Head: w.last.Head, Dirty: maps.Clone(w.last.Dirty)}
	if w.now.Dirty == nil || d.Starting || d.Outcome == steps.Failed {
		return
	}
	d.Watched = true
	var files []string
	for _, file := range d.Files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(d.Dir, file)
		}
		if name, err := filepath.Rel(w.repo.Top, file); err == nil && filepath.IsLocal(name) {
			name = filepath.ToSlash(name)
			w.now.Dirty[name], files = w.read(name), append(files, name)
		}
	}
	if d.Outcome != steps.Succeeded || d.Edits != nil && d.Edits[0].Kind == edits.Exact {
		return
	}
	var stated []edits.Line
	for _, e := range d.Edits {
		for line := range e.Lines() {
			stated = append(stated, *line)
		}
	}
	if found := w.compare(ctx, files, edits.Exact, stated); found != nil {
		d.Edits = found
	}
}

// afterAnything looks at the whole work tree, and credits a command with what it can have changed.
func (w *watcher) afterAnything(ctx context.Context, d *steps.Delivery) {
	ended := time.Now()
	status, err := w.repo.Status(ctx)
	if err != nil || len(status.Dirty) > maxDirtyFiles {
		return
	}
	d.Commit = status.Head
	w.now = sighting{Head: status.Head, Dirty: map[string]seenFile{}}
	for _, name := range status.Dirty {
		w.now.Dirty[name] = w.read(name)
	}
	if d.Kind != steps.Call || d.Starting || w.last.Dirty == nil {
		return
	}
	d.Watched = true
	shell, moved := readScript(d.Command), w.now.Head != w.last.Head
	if !shell.writes || shell.switches || status.Merging || moved && (!shell.commits || shell.restores) {
		return
	}
	names := slices.Concat(status.Dirty, slices.Collect(maps.Keys(w.last.Dirty)))
	if moved {
		committed, _ := w.repo.ChangedBetween(ctx, w.last.Head, w.now.Head)
		names, d.Commit = append(names, committed...), w.last.Head
	}
	slices.Sort(names)
	var changed []string
	for _, name := range slices.Compact(names) {
		seen := w.read(name)
		written := time.Unix(0, seen.ModTime)
		_, touched := w.texts[name]
		if !touched || seen.ModTime != 0 && d.Took > 0 && written.Before(ended.Add(-d.Took-clockSlack)) { // or the person saved it first
			continue
		}
		_, wasDirty := w.last.Dirty[name]
		if wasDirty && !slices.Contains(status.Dirty, name) && w.repo.Ignores(ctx, name) { // only an editing tool had named it
			continue
		}
		changed = append(changed, name)
		if moved && seen.ModTime != 0 && ended.Sub(written) < time.Hour && (d.Time.IsZero() || written.Before(d.Time)) {
			d.Time = written // so that the edit is dated before its commit
		}
	}
	kind := edits.Exact
	if shell.restores {
		kind = edits.Restore
	}
	if len(changed) <= maxChangedFiles {
		d.Edits = w.compare(ctx, changed, kind, nil)
	}
}

// read returns a file as it is now. It reads the content only if that may differ from the last sighting.
func (w *watcher) read(name string) seenFile {
	if _, done := w.texts[name]; done {
		if seen, dirty := w.now.Dirty[name]; dirty {
			return seen
		}
	}
	var seen seenFile
	info, err := os.Lstat(filepath.Join(w.repo.Top, name))
	if err == nil {
		seen = seenFile{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Unread: !info.Mode().IsRegular() || info.Size() > maxFileBytes}
	}
	if last, known := w.last.Dirty[name]; known && last.Size == seen.Size && last.ModTime == seen.ModTime {
		return last
	}
	w.texts[name] = nil
	if err != nil || seen.Unread {
		return seen
	}
	data, err := os.ReadFile(filepath.Join(w.repo.Top, name))
	seen.Unread = err != nil || bytes.IndexByte(data, 0) >= 0
	if !seen.Unread {
		w.texts[name] = edits.Split(string(data))
	}
	for _, line := range w.texts[name] {
		seen.Lines = append(binary.BigEndian.AppendUint32(seen.Lines, uint32(line.Print)), line.Weight)
	}
	return seen
}

// compare returns how files that were just read differ from the last sighting.
// A removed line has its text if it is in the last commit, or among the lines that a tool stated.
func (w *watcher) compare(ctx context.Context, names []string, kind edits.Kind, stated []edits.Line) (found []edits.Edit) {
	names = slices.DeleteFunc(names, func(name string) bool {
		_, touched := w.texts[name]
		return !touched || w.read(name).Unread || w.last.Dirty[name].Unread
	})
	committed, err := w.repo.Files(ctx, w.last.Head, names)
	if err != nil {
		return nil
	}
	for _, name := range names {
		before := edits.Split(string(committed[name]))
		if last, dirty := w.last.Dirty[name]; dirty {
			before = withTexts(last.lines(), append(before, stated...))
		}
		e := edits.Edit{Path: filepath.Join(w.repo.Top, name), Kind: kind, Hunks: edits.Compare(before, w.texts[name])}
		if e.Hunks != nil && e.Count(edits.Added) <= maxAddedLines && bytes.IndexByte(committed[name], 0) < 0 {
			found = append(found, e)
		}
	}
	return found
}

// withTexts gives fingerprints the text of the known lines that have them.
func withTexts(lines, known []edits.Line) []edits.Line {
	texts := map[edits.Print]string{}
	for _, line := range known {
		texts[line.Print] = line.Text
	}
	for i := range lines {
		lines[i].Text = texts[lines[i].Print]
	}
	return lines
}
