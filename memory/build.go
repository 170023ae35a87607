package memory

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/memory/internal/cache"
)

// This file has what makes a long update quick, and lets it survive a kill.

// names has a hash of every id and thread in the index. A line whose own are not among them
// is new, which spares it a query, and so a wait for the queue. A nil one rules nothing out.
type names map[uint64]struct{}

var namesSeed = maphash.MakeSeed()

// add reports whether the name is surely new.
func (n names) add(name string) bool {
	if n == nil {
		return false
	}
	before := len(n)
	n[maphash.String(namesSeed, name)] = struct{}{}
	return len(n) > before
}

// loadNames reads the names, once enough lines have come to repay reading every row.
func (x *index) loadNames() {
	if x.names != nil || x.added < x.Lines/16 {
		return
	}
	x.names = names{}
	for scan := range x.db.Rows("SELECT id, thread FROM lines") {
		var id, thread string
		scan(&id, &thread)
		x.names.add(id)
		x.names.add(thread)
	}
}

// mark is a row of the table marks.
type mark struct {
	role  role
	value string
	seq   int64
}

// flush queues what is held back. Marks go in much faster in their table's order.
func (x *index) flush() {
	slices.SortFunc(x.marks, func(a, b mark) int {
		if a.role != b.role {
			return cmp.Compare(a.role, b.role)
		}
		return cmp.Or(strings.Compare(a.value, b.value), cmp.Compare(a.seq, b.seq))
	})
	for _, m := range x.marks {
		x.db.Insert("INSERT OR IGNORE INTO marks VALUES %s", int64(m.role), m.value, m.seq)
	}
	x.marks = x.marks[:0]
	x.corpus.Flush()
}

// Each save rewrites much of the file, so they grow further apart as an update goes on.
const fewestUnsaved, mostUnsaved = 2000, 128_000

// saveIfDue commits the lines so far, so that an update that is killed goes on from there.
func (x *index) saveIfDue() {
	if x.added-x.saved < min(max(fewestUnsaved, x.saved), mostUnsaved) {
		return
	}
	x.flush()
	cache.Save(x.db, x.progress)
	x.saved = x.added
}
