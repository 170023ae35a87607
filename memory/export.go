package memory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// Pages show what stands now. Two hidden files hold the rest.
const (
	historyFile  = ".foldlog/history.jsonl" // every line of the stream
	manifestFile = ".foldlog/pages.json"    // the checksum of each page, as it was written
)

// ExportMarkdown writes the live entities and facts, and the live and ended
// relations, as Markdown pages in Perstate's layout. A hidden file beside them
// has all earlier versions, so that [Memory.ImportPerstate] loses nothing.
//
// It brings an earlier export up to date. If that would lose an edit or
// someone else's file, it writes nothing. It never writes outside dir.
func (m *Memory) ExportMarkdown(ctx context.Context, dir string) (Counts, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Counts{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Counts{}, err
	}
	defer root.Close()
	e := &export{root: root}
	if data, err := root.ReadFile(manifestFile); err == nil && json.Unmarshal(data, &e.written) != nil {
		e.written = nil // then every page is compared with the memory
	}
	counts, err := read(ctx, m, func(x *index) (Counts, error) {
		e.render(x)
		return x.counts(), e.check(x, m.importer())
	})
	if err != nil {
		return Counts{}, err
	}
	return counts, e.write(ctx)
}

type export struct {
	root    *os.Root
	written map[string]string // the last export's manifest
	pages   map[string]string
	history []byte
	// What check found.
	changed, stale []string
}

func (e *export) render(x *index) {
	e.pages, e.history = map[string]string{}, nil
	for scan := range x.db.Rows("SELECT json FROM texts ORDER BY seq") {
		var data []byte
		scan(&data)
		e.history = append(append(e.history, data...), '\n')
	}
	for _, l := range x.find("state IN ('live', 'ended') AND "+unexpired+" ORDER BY state = 'live', it.seq", x.now.UnixMilli()) { // where two share a page, the last wins
		name := path.Join(factsDir, fileName(l.ID)+".md")
		switch l.class {
		case classEntity:
			name = path.Join(entitiesDir, fileName(l.key), entityFile)
		case classRelation:
			from, top := x.endNamed(l.from), entitiesDir
			if from.current != nil && from.current.class != classEntity {
				top = factsDir
			}
			name = path.Join(top, fileName(from.name), fileName(l.relation), fileName(l.to)+".md")
		}
		e.pages[name] = l.page()
	}
}

// check finds the files to write and to remove, and refuses if one of them says something that the memory does not.
func (e *export) check(x *index, im *importer) error {
	e.changed, e.stale = nil, nil
	names := slices.AppendSeq(slices.Collect(maps.Keys(e.pages)), maps.Keys(e.written))
	slices.Sort(names)
	var unknown []string
	for _, name := range slices.Compact(names) {
		page, wanted := e.pages[name]
		data, err := e.root.ReadFile(name)
		switch {
		case !wanted && err != nil || err == nil && string(data) == page:
			continue
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case checksum(string(data)) != e.written[name]:
			if s, err := readPage(name, data); err != nil || im.planPage(x, s.line, e.written != nil) != nil {
				unknown = append(unknown, name)
			}
		}
		if wanted {
			e.changed = append(e.changed, name)
		} else {
			e.stale = append(e.stale, name)
		}
	}
	if len(unknown) > 0 {
		return e.importFirst(fmt.Errorf("%w: the export would replace %s in %s with text that the memory lacks:\n\t%s",
			ledger.ErrConflict, plain.Count(len(unknown), "file"), e.root.Name(), strings.Join(unknown[:min(10, len(unknown))], "\n\t")))
	}
	return e.checkHistory(x)
}

// importFirst adds the remedies for a folder that holds something the memory lacks.
func (e *export) importFirst(err error) error {
	err = remedy.Run(err, "take that in first", "foldlog", "import", "perstate", e.root.Name())
	return remedy.Run(err, "export elsewhere", "foldlog", "export", "markdown", "FOLDER")
}

// checkHistory keeps one agent's export from replacing another's.
func (e *export) checkHistory(x *index) error {
	old, _ := e.root.ReadFile(historyFile)
	if bytes.HasPrefix(e.history, old) {
		return nil
	}
	for data := range bytes.Lines(old) {
		data = bytes.TrimSpace(data)
		if json.Valid(data) && x.byID(decode(data).ID) == nil {
			return e.importFirst(fmt.Errorf("%w: %s holds an export with facts that this memory lacks", ledger.ErrConflict, e.root.Name()))
		}
	}
	return nil
}

func (e *export) write(ctx context.Context) error {
	put := func(name string, data []byte) error {
		if err := errors.Join(ctx.Err(), e.root.MkdirAll(path.Dir(name), 0o777)); err != nil {
			return err
		}
		return e.root.WriteFile(name, data, 0o666)
	}
	if err := put(historyFile, e.history); err != nil {
		return err
	}
	for _, name := range e.stale {
		if err := e.root.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && e.root.Remove(dir) == nil; { // while they are empty
			dir = path.Dir(dir)
		}
	}
	for _, name := range e.changed {
		if err := put(name, []byte(e.pages[name])); err != nil {
			return err
		}
	}
	sums := map[string]string{}
	for name, page := range e.pages {
		sums[name] = checksum(page)
	}
	manifest, err := json.MarshalIndent(sums, "", "")
	if err != nil {
		return err
	}
	return errors.Join(e.root.MkdirAll(entitiesDir, 0o777), put(manifestFile, append(manifest, '\n')))
}
