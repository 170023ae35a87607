package index

// worthKeeping keeps the stack shallow. It returns how many layers are to stay as
// they are. The others are merged with the top, once none is more than two thirds of the whole.
// So there are a logarithmic number of layers, and each record is copied as often.
func (ix *Index) worthKeeping() int {
	layers := ix.saved.layers
	keep, largest := len(layers), int64(ix.Unsaved())
	for i := len(layers) - 1; i >= 0; i-- {
		l := layers[i]
		largest = max(largest, int64(l.End.Events-l.Start.Events))
		if 3*largest <= 2*int64(ix.Counts().Events-l.Start.Events) {
			keep = i
		}
	}
	return keep
}

// merge copies the records of the highest checkpoint layers, and of the top, into one layer.
func (ix *Index) merge(layers []*fileLayer) *memoryLayer {
	m, end := newMemoryLayer(layers[0].Start), ix.Counts()
	for i := m.base.Events + 1; i <= end.Events; i++ {
		m.addEvent(ix.Event(i), ix.EventID(i))
	}
	for i := m.base.Marks + 1; i <= end.Marks; i++ {
		m.addMark(ix.Mark(i), ix.MarkPayload(i))
	}
	for i := m.base.Ops + 1; i <= end.Ops; i++ {
		m.addOp(ix.Op(i), ix.OpData(i))
	}
	for i := m.base.Names + 1; i <= end.Names; i++ {
		s := ix.Name(i)
		m.nameAt(m.addName(s, Hash(s))).heads = ix.heads(i)
	}
	move := func(name uint32) {
		if name != 0 && name <= m.base.Names {
			m.movedHeads[name] = new(ix.heads(name))
		}
	}
	m.eventIDs.reserve(int(m.events.n))
	for _, slot := range ix.top.eventIDs.slots {
		m.eventIDs.copy(slot)
	}
	for _, l := range layers {
		slot := l.slots(l.EventIDs)
		for i := range l.EventSlots {
			m.eventIDs.copy(slot(i))
		}
		for i := range int(l.MovedCount) {
			move(l.movedAt(i).name)
		}
		ix.healIfDamaged(l)
	}
	for name := range ix.top.movedHeads {
		move(name)
	}
	return &m
}
