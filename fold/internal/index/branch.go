package index

import "sort"

// Branch returns an index that starts with the first events of this one, and goes
// its own way from there. It copies nothing, so the two must share one lock.
func (ix *Index) Branch(events uint32) *Index {
	base := ix.Counts() // later names do no harm: their lists are empty
	if events < base.Events {
		base.Events, base.Ops = events, ix.Event(events+1).Ops
		base.Marks = uint32(sort.Search(int(base.Marks), func(i int) bool { return ix.Mark(uint32(i+1)).Event > events }))
	}
	branch := New()
	branch.top.base, branch.trunk = base, ix
	return branch
}

// rewind goes down one of the trunk's lists to the first record that the branch shares.
func (ix *Index) rewind(list List, i uint32) uint32 {
	limit := ix.top.base.Ops
	if list == Marks || list == Events {
		limit = ix.top.base.Marks
	}
	for i > limit {
		i = ix.trunk.Previous(list, i)
	}
	return i
}

// Previous returns the record before one on a list.
func (ix *Index) Previous(list List, i uint32) uint32 {
	switch list {
	case Changes, Artifacts, Out:
		return ix.Op(i).Prev
	case In, OfKind:
		return ix.Op(i).PrevTo
	case Made:
		return ix.Op(i).PrevRun
	case Marks:
		return ix.Mark(i).PrevRun
	case Events:
		return ix.Mark(i).PrevKind
	}
	return 0
}

// within returns a record's number, or 0 if it lies past a limit.
func within(i, limit uint32) uint32 {
	if i > limit {
		return 0
	}
	return i
}
