package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// ImportKB adds the entries, tags and relations of a Persistent KB file, which
// it only reads. An entry that has changed since an earlier import gets a new version.
func (m *Memory) ImportKB(ctx context.Context, path string) (Imported, error) {
	im := m.importer()
	kb, err := readKB(ctx, path, im)
	if err != nil {
		return im.Imported, err
	}
	entries := im.kbEntries(kb)
	var records []record
	for _, e := range entries.ordered {
		records = append(records, record{e.where, func(x *index) *line { return im.planEntry(x, e) }})
	}
	if err := im.write(ctx, records); err != nil {
		return im.Imported, err
	}
	records, err = read(ctx, m, func(x *index) ([]record, error) {
		return append(im.kbReplacements(x, entries), im.kbRelations(x, kb, entries)...), nil
	})
	if err == nil {
		err = im.write(ctx, records)
	}
	return im.finish(ctx, err)
}

type kbEntry struct {
	line
	where        string
	supersededBy string
	next, before *kbEntry // in its chain
}

type kbEntries struct {
	ordered []*kbEntry // each after the one that it supersedes
	byID    map[string]*kbEntry
}

func (im *importer) kbEntries(kb kbTables) kbEntries {
	byID := map[string]*kbEntry{}
	var all []*kbEntry
	for _, row := range kb["entries"] {
		id := row.peek("id")
		if e := im.kbEntry(row); e.Text == "" {
			im.skip(e.where, "it has neither content nor a title")
		} else if byID[id] != nil {
			im.skip(e.where, "another entry has its id")
		} else {
			byID[id], all = e, append(all, e)
		}
	}
	for _, row := range kb["tags"] {
		id, tag := row.take("entry_id"), row.take("tag")
		e := byID[id]
		if e == nil {
			im.skip(fmt.Sprintf("tag %q", tag), "there is no entry "+id)
			continue
		}
		e.Tags = distinct(append(e.Tags, tag))
		if len(row) > 0 {
			e.setExtra("tag "+tag, row.json())
		}
	}
	for _, e := range all {
		slices.Sort(e.Tags)
		e.imported = checksum(e.statement())
		next := byID[e.supersededBy]
		for after := next; after != nil; after = after.next {
			if after == e {
				next = nil
			}
		}
		e.next = next
		if next != nil {
			e.Status, next.before = Superseded, e
		} else if e.supersededBy != "" {
			im.note(e.where, "it stays live: entry "+e.supersededBy+", which supersedes it, is missing or leads back to it")
			e.setExtra("superseded_by", array([]string{e.supersededBy}))
		}
	}
	var ordered []*kbEntry
	for _, e := range all {
		if e.before == nil {
			for ordered = append(ordered, e); e.next != nil && e.next.before == e; e = e.next {
				ordered = append(ordered, e.next)
			}
		}
	}
	return kbEntries{ordered, byID}
}

func (im *importer) kbEntry(row kbRow) *kbEntry {
	e := &kbEntry{where: "entry " + row.peek("id"), supersededBy: row.take("superseded_by")}
	e.Title, e.Kind = oneLine(row.take("title")), oneLine(row.take("kind"))
	e.Text = cmp.Or(tidy(row.take("content")), e.Title)
	created := row.peek("created_at")
	e.ID = derivedID("kb", row.peek("id"), created, e.Title)
	if row.peek("updated_at") == created {
		delete(row, "updated_at")
	}
	if ms, ok := parseTime(created); ok {
		e.TimeMS = ms
		delete(row, "created_at")
	} else {
		im.note(e.where, fmt.Sprintf("its date %q is not one, so it is dated today", created))
	}
	row["kb_id"] = row["id"]
	delete(row, "id")
	for name, value := range row {
		e.setExtra(name, value)
	}
	return e
}

func (im *importer) planEntry(x *index, e *kbEntry) *line {
	l, had := e.line, x.byID(e.ID)
	if had == nil {
		var old *line
		if e.before != nil {
			old = &e.before.line
			if known := x.byID(old.ID); known != nil {
				old = x.endOf(known).current
			}
		}
		return im.stamp(l, old)
	}
	current := x.endOf(had).current
	l.ID = derivedID(e.ID, l.imported)
	if had.imported == l.imported || x.byID(l.ID) != nil || current.Status != Live || e.next != nil {
		return nil
	}
	var updated string
	readText(&updated, l.Extra["updated_at"])
	l.createdMS = l.TimeMS
	l.TimeMS, _ = parseTime(updated)
	return im.stamp(l, current)
}

// kbReplacements retires the superseded entries that are still live. A line
// supersedes only one other, and in a KB one entry may supersede many.
func (im *importer) kbReplacements(x *index, entries kbEntries) (records []record) {
	for _, e := range entries.ordered {
		if e.next == nil {
			continue
		}
		id, old, next := derivedID("kb replaced", e.ID, e.next.ID), x.byID(e.ID), x.byID(e.next.ID)
		if old == nil || next != nil && next.thread == old.thread || x.byID(id) != nil {
			continue
		}
		l := line{class: classRetraction, reason: "superseded by " + e.next.where, replacedBy: e.next.ID, Fact: Fact{ID: id, TimeMS: e.next.TimeMS}}
		records = append(records, record{e.where, func(x *index) *line { return im.stamp(l, x.endOf(old).current) }})
	}
	return records
}

func (im *importer) kbRelations(x *index, kb kbTables, entries kbEntries) (records []record) {
	seen := map[string]bool{}
	for _, row := range kb["relations"] {
		src, relation, dst := row.take("src_id"), cmp.Or(oneLine(row.take("rel_type")), "related"), row.take("dst_id")
		where := strings.Join([]string{"relation", src, relation, dst}, " ")
		from, to := entries.byID[src], entries.byID[dst]
		if from == nil || to == nil || x.byID(from.ID) == nil || x.byID(to.ID) == nil {
			im.skip(where, "one of its entries is missing")
			continue
		}
		l := line{class: classRelation, from: from.ID, relation: relation, to: to.ID}
		l.ID, l.TimeMS = derivedID("kb", l.from, relation, l.to), max(from.TimeMS, to.TimeMS)
		if ms, ok := parseTime(row.peek("created_at")); ok {
			l.TimeMS = ms
		}
		for name, value := range row {
			l.setExtra(name, value)
		}
		if !seen[l.ID] {
			seen[l.ID], records = true, append(records, record{where, func(x *index) *line {
				if x.byID(l.ID) != nil {
					return nil
				}
				return im.stamp(l, nil)
			}})
		}
	}
	return records
}
