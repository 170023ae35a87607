package memory

import (
	"cmp"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/memory/internal/cache"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

// What a line means. A line is live until another supersedes it. The versions
// of an entity share its key, and those of a relation its ends and type; of
// these, the last in the stream stands even if it does not name the one before.

func entityThread(key string) string { return "e " + words.Fold(key) }

func relationThread(from, relation, to string) string {
	return "r " + words.Fold(from) + "\n" + words.Fold(relation) + "\n" + words.Fold(to)
}

// add takes in the next line of the stream.
func (x *index) add(data []byte) {
	x.loadNames()
	x.added++
	l := decode(data)
	var old *line
	if l.Supersedes != "" && l.Supersedes != l.ID {
		old = x.byID(l.Supersedes)
	}
	if !x.insert(l, old, data) {
		// A line that comes twice counts once, but no text is lost to another's id.
		had := x.byID(l.ID)
		if had == nil {
			x.db.Fail(cache.ErrCorrupt)
			return
		}
		l.ID = derivedID(string(rawjson.Clean(data)))
		if had.statement() == l.statement() || !x.insert(l, old, data) {
			return
		}
	}
	opensThread := x.names.add(l.thread)
	if opensThread && l.class == classEntity {
		x.Counts.Entities++
	} else {
		x.tally(l, 1)
	}
	switch {
	case old != nil:
		x.supersede(old, l)
	case l.Supersedes != "" && l.Supersedes != l.ID:
		if x.Awaited == nil {
			x.Awaited = map[string]int64{}
		}
		x.Awaited[l.Supersedes] = l.seq
	}
	if seq, ok := x.Awaited[l.ID]; ok {
		delete(x.Awaited, l.ID)
		next := x.at(seq)
		if next.thread != l.thread || l.class != classFact { // a circle would leave nothing live
			x.supersede(l, next)
			x.joinThreads(next, l)
		}
	}
	if l.class == classRelation && l.Status != Superseded && !opensThread {
		for _, head := range x.find("thread = ? AND state IN ('live', 'ended') AND it.seq < ?", l.thread, l.seq) {
			x.setStatus(head, Superseded)
		}
	}
	x.makeFindable(l)
}

func (x *index) insert(l, old *line, data []byte) bool {
	l.seq, l.Status, l.thread = x.Lines+1, Live, "f "+l.ID
	switch {
	case l.class == classEntity:
		l.thread = entityThread(l.key)
	case l.class == classRelation:
		l.thread = relationThread(l.from, l.relation, l.to)
	case old != nil && (l.class == classRetraction || old.class == classFact || old.class == classRetraction):
		l.thread = old.thread
	}
	if l.class == classRetraction {
		l.Status = Forgotten
	} else if l.ended {
		l.Status = Ended
	}
	if !x.names.add(l.ID) && cache.One[bool](x.db, "SELECT 1 FROM lines WHERE id = ?", l.ID) {
		return false
	}
	x.Lines++ // as SQLite numbers the rows, since none is ever deleted
	x.db.Insert("INSERT OR FAIL INTO lines(id, class, state, thread, kind, ts, expires) VALUES %s",
		l.ID, int64(l.class), string(l.Status), l.thread, kindKey(cmp.Or(l.entityType, l.Kind)), l.TimeMS, l.ExpiresMS)
	x.db.Insert("INSERT OR FAIL INTO texts(json) VALUES %s", data)
	return true
}

func (x *index) supersede(old, by *line) {
	if by.class == classRetraction && by.replacedBy == "" {
		if old.Status != Superseded {
			x.setStatus(old, Forgotten)
		}
		return
	}
	x.setStatus(old, Superseded)
	if next := x.byID(by.replacedBy); next != nil {
		x.joinThreads(old, next)
	}
}

// joinThreads moves the versions of one fact into the thread of another.
func (x *index) joinThreads(l, to *line) {
	if strings.HasPrefix(l.thread, "f ") && to.class == classFact {
		x.db.Exec("UPDATE OR FAIL lines SET thread = ? WHERE thread = ?", to.thread, l.thread)
	}
}

func (x *index) setStatus(l *line, status Status) {
	x.tally(l, -1)
	l.Status = status
	x.db.Exec("UPDATE OR FAIL lines SET state = ? WHERE seq = ?", string(status), l.seq)
}

// tally adds n to the count that a line belongs to. Call it with 1 after the line's row is
// inserted, and with -1 before its status changes.
func (x *index) tally(l *line, n int) {
	switch {
	case l.Status == Ended:
		x.Counts.EndedRelations += n
	case l.Status != Live:
	case l.class == classFact:
		x.Counts.Facts += n
	case l.class == classRelation:
		x.Counts.Relations += n
	case x.countLive(l.thread) == 1: // two versions in conflict are one entity
		x.Counts.Entities += n
	}
}

// makeFindable adds a line's marks, and its text to the corpus.
func (x *index) makeFindable(l *line) {
	note := func(r role, values ...string) {
		for _, value := range values {
			if value != "" {
				x.marks = append(x.marks, mark{r, words.Fold(value), l.seq})
			}
		}
	}
	note(markTag, l.Tags...)
	switch l.class {
	case classFact:
		note(markText, textChecksum(l.Text))
		note(markSource, l.DerivedFrom...)
	case classEntity:
		note(markName, l.aliases...)
		note(markName, l.Title)
		for _, name := range l.names() {
			note(markTerms, x.corpus.Spelling(name))
		}
		note(markSource, l.DerivedFrom...)
	case classRelation:
		note(markFrom, l.from)
		note(markTo, l.to)
	case classRetraction:
		if into := x.byID(l.replacedBy); into != nil && into.class == classEntity && into.thread != l.thread {
			note(markMerged, into.thread)
		}
	}
	if l.class == classFact || l.class == classEntity || l.class == classRelation && l.Text != "" {
		x.corpus.Add(l.seq, l.doc())
	}
}

// textChecksum is the same for texts that differ only in white space.
func textChecksum(text string) string { return checksum(strings.Fields(text)...)[:16] }

// kindKey is the same for kinds that differ only in letter case, or in - and _.
func kindKey(kind string) string {
	return strings.ReplaceAll(words.Fold(strings.TrimSpace(kind)), "_", "-")
}

func (l *line) doc() fulltext.Doc {
	d := fulltext.Doc{Title: l.Title, Labels: strings.Join(l.Tags, "\n"), Text: l.Text, TimeMS: l.created()}
	switch l.class {
	case classFact:
		d.Comparable = true
		var pattern string // the older shape's one tag
		readText(&pattern, l.Extra["pattern_key"])
		if pattern != "" {
			d.Labels += "\n" + pattern
		}
	case classEntity:
		d.Labels += "\n" + strings.Join(l.aliases, "\n")
		if !strings.EqualFold(strings.ReplaceAll(l.key, "-", " "), strings.ReplaceAll(l.Title, "-", " ")) {
			d.Labels += "\n" + l.key
		}
	}
	return d
}
