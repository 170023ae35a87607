package memory

import (
	"bytes"
	"cmp"
	"context"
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
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
)

// ImportPerstate adds the entities and relations in a Perstate folder, or all
// that [Memory.ExportMarkdown] wrote to one. A page that has changed since an
// earlier import or export becomes a new version.
func (m *Memory) ImportPerstate(ctx context.Context, dir string) (Imported, error) {
	im := m.importer()
	root, err := openPerstate(dir)
	if err != nil {
		return im.Imported, err
	}
	defer root.Close()
	exported, err := im.history(ctx, root)
	if err != nil {
		return im.Imported, err
	}
	known := im.Known
	things, relations, err := im.pages(ctx, root.FS(), exported)
	for _, records := range [...][]record{things, relations} {
		if err == nil {
			err = im.write(ctx, records)
		}
	}
	if exported { // its pages say again what its history does
		im.Known = known
	}
	return im.finish(ctx, err)
}

func openPerstate(dir string) (*os.Root, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%w Perstate folder %s: it is a file; name the folder that holds %s/", ledger.ErrInvalid, dir, entitiesDir)
	}
	for _, name := range [...]string{entitiesDir, historyFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return os.OpenRoot(dir)
		}
	}
	if absolute, err := filepath.Abs(dir); err == nil && filepath.Base(absolute) == entitiesDir {
		return os.OpenRoot(filepath.Dir(absolute))
	}
	return nil, fmt.Errorf("%w Perstate folder %s: it has no %s/ in it", ledger.ErrInvalid, dir, entitiesDir)
}

// history takes the lines that an export keeps beside its pages, and reports whether there are any.
func (im *importer) history(ctx context.Context, root *os.Root) (exported bool, _ error) {
	data, err := root.ReadFile(historyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var records []record
	err = eachLine(eventlog.Part{Reader: bytes.NewReader(data), Name: historyFile, Size: int64(len(data))}, func(data []byte) error {
		l := decode(data)
		l.verbatim = rawjson.Clean(data)
		records = append(records, record{historyFile + ", " + l.ID, func(x *index) *line {
			if x.byID(l.ID) != nil {
				return nil
			}
			return l
		}})
		return nil
	})
	if damage, ok := errors.AsType[*eventlog.DamageError](err); ok { // the export's, and not the repo's
		im.skip(fmt.Sprintf("%s from line %d", historyFile, damage.Line), damage.Cause.Error())
	} else if err != nil {
		return false, err
	}
	return true, im.write(ctx, records)
}

// pages reads every page. It returns the relations separately, because they are written after what they join.
func (im *importer) pages(ctx context.Context, files fs.FS, exported bool) (things, relations []record, err error) {
	seen, keys := map[string]string{}, map[string]string{} // the page of each thread; the key in each folder
	var links []*sheet
	var linkNames []string
	once := func(name, thread string) bool {
		if seen[thread] != "" {
			im.skip(name, seen[thread]+" describes the same thing")
			return false
		}
		seen[thread] = name
		return true
	}
	err = im.eachPage(ctx, files, func(name string, s *sheet) {
		switch {
		case s.class == classRelation:
			links, linkNames = append(links, s), append(linkNames, name)
		case s.class == classEntity && once(name, entityThread(s.key)), s.class == classFact && once(name, "f "+cmp.Or(s.ID, name)):
			if s.class == classEntity {
				keys[words.Fold(nameOfFile(path.Base(path.Dir(name))))] = s.key
			}
			things = append(things, record{name, func(x *index) *line { return im.planPage(x, s.line, exported) }})
		}
	})
	for i, s := range links {
		for _, end := range [...]*string{&s.from, &s.to} {
			if seen[entityThread(*end)] != "" || seen["f "+*end] != "" {
				continue
			}
			if key := keys[words.Fold(*end)]; key != "" {
				*end = key
			} else if !exported {
				im.note(linkNames[i], "taken, though "+*end+" has no "+entityFile)
			}
		}
		if once(linkNames[i], relationThread(s.from, s.relation, s.to)) {
			relations = append(relations, record{linkNames[i], func(x *index) *line { return im.planPage(x, s.line, exported) }})
		}
	}
	return things, relations, err
}

func (im *importer) eachPage(ctx context.Context, files fs.FS, visit func(name string, s *sheet)) error {
	for _, top := range [...]string{entitiesDir, factsDir} {
		err := fs.WalkDir(files, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case name == top && errors.Is(err, fs.ErrNotExist):
			case err != nil:
				im.skip(name, err.Error())
			case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
			case !entry.Type().IsRegular() || !strings.EqualFold(path.Ext(name), ".md"):
				im.skip(name, "it is not a Markdown file")
			default:
				s, err := readPageFile(files, name)
				if err != nil {
					im.skip(name, err.Error())
					break
				}
				for _, doubt := range s.doubts {
					im.note(name, doubt)
				}
				visit(name, s)
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func readPageFile(files fs.FS, name string) (*sheet, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	return readPage(name, data)
}

// planPage returns the line for a page, or nil if the memory says or once said the same.
func (im *importer) planPage(x *index, page line, exported bool) *line {
	var old *line
	switch page.class {
	case classEntity:
		old = first(x.find("thread = ? AND class = 1 ORDER BY state = 'live' DESC, it.seq DESC LIMIT 1", entityThread(page.key)))
	case classRelation:
		old = cmp.Or(x.between(x.endNamed(page.from), page.relation, x.endNamed(page.to)),
			first(x.find("thread = ? AND class = 2 ORDER BY it.seq DESC LIMIT 1", relationThread(page.from, page.relation, page.to))))
	default:
		old = x.byID(page.ID)
		if old != nil && old.Status != Live {
			old = x.endOf(old).current
		}
	}
	id := derivedID("page", page.ID, page.statement(), fmt.Sprint(page.createdMS, page.TimeMS))
	if x.byID(id) != nil {
		return nil
	}
	l := page
	if old != nil {
		for _, v := range x.versions(old.thread) {
			if (v.ID == old.ID || v.ID == page.ID || day(v.TimeMS) == day(page.TimeMS)) && v.class == page.class && v.agrees(page, exported) {
				return nil
			}
		}
		l = page.over(old, exported)
		if exported && day(l.TimeMS) == day(old.TimeMS) {
			l.TimeMS = 0 // edited by hand, at some time up to now
		}
	}
	if old != nil || !strings.HasPrefix(l.ID, "fact_") {
		l.ID = id
	}
	if old == nil {
		l.TimeMS = cmp.Or(l.TimeMS, l.untilMS, l.createdMS)
	}
	if l.createdMS == 0 && l.untilMS != 0 {
		l.createdMS = min(cmp.Or(l.TimeMS, l.untilMS), l.untilMS)
	}
	if old != nil && old.Status != Live && old.Status != Ended {
		old = nil
	}
	return im.stamp(l, old)
}

// agrees reports whether a page adds nothing to a version.
func (l *line) agrees(page line, exported bool) bool {
	merged, tidied := page.over(l, exported), *l
	tidied.Text = tidy(l.Text)
	return merged.statement() == tidied.statement()
}

// over lays a page over an earlier version. An exported page had all of that
// version, so what it lacks was taken out. Any other only adds and replaces.
func (l line) over(old *line, exported bool) line {
	l.key, l.from, l.relation, l.to = old.key, old.from, old.relation, old.to
	if day(l.ExpiresMS) == day(old.ExpiresMS) {
		l.ExpiresMS = old.ExpiresMS
	}
	if l.Title == strings.TrimSpace(old.Title) || old.Title == "" && l.Title == old.key {
		l.Title = old.Title
	}
	if l.ended && old.ended && day(l.until()) == day(old.until()) {
		l.untilMS = old.untilMS
	}
	if l.createdMS == 0 || day(l.createdMS) == day(old.created()) {
		l.createdMS = old.created()
	}
	for _, pair := range [...][2]*[]string{{&l.aliases, &old.aliases}, {&l.sources, &old.sources}, {&l.Tags, &old.Tags}} {
		if !exported {
			*pair[0] = distinct(slices.Concat(*pair[1], *pair[0]))
		}
		if slices.Equal(*pair[0], distinct(*pair[1])) {
			*pair[0] = *pair[1]
		}
	}
	extra := maps.Clone(l.Extra)
	l.Extra = nil
	for name, value := range old.Extra {
		_, kept := extra[name]
		if !exported && !kept || kept && rawjson.Equal(value, extra[name]) {
			l.setExtra(name, value)
			delete(extra, name)
		}
	}
	for name, value := range extra {
		l.setExtra(name, value)
	}
	if !exported {
		l.Title, l.Text, l.entityType = cmp.Or(l.Title, old.Title), cmp.Or(l.Text, tidy(old.Text)), cmp.Or(l.entityType, old.entityType)
	}
	return l
}
