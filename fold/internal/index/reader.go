package index

import "unsafe"

// Reader reads an index for one goroutine that passes over much of it. The index keeps
// each page that it reads, which suits a few records. A reader takes many pages
// at once into a few windows, and uses the same memory again. So the bytes that
// it returns last only until the next but one are asked for.
type Reader struct {
	*Index
	reads int
	*pass // nil until the reader has read enough to be worth one
}

// shortPass is how many records a reader takes from the index before it opens windows of its own.
const shortPass = 200

// pass is what a reader keeps of the layer files.
type pass struct {
	files  []*fileLayer
	moved  map[uint32]heads // by all those layers
	pages  []byte           // scratch
	events windows[Event]
	marks  windows[Mark]
	ops    windows[Op]
	names  windows[name]
	text   windows[byte]
}

// windows holds stretches of one table, the last used first.
type windows[T record] [8]window[T]

// window is some neighbouring records of one layer.
type window[T record] struct {
	layer   *fileLayer
	first   uint64 // the number of the first
	records []T
}

const windowBytes = 32 << 10

// open reports whether the reader has windows, and opens them when their time has come.
func (r *Reader) open() bool {
	if r.pass == nil {
		r.warm()
	}
	return r.pass != nil
}

func (r *Reader) warm() {
	r.reads++
	if r.reads != shortPass || len(r.saved.layers) == 0 || r.saved.discarded.Load() {
		return
	}
	p := &pass{files: r.saved.layers, moved: map[uint32]heads{}}
	for _, l := range p.files {
		for i := range int(l.MovedCount) {
			moved := l.movedAt(i)
			p.moved[moved.name] = moved.heads
		}
		if l.damaged.Load() {
			return
		}
	}
	r.pass = p
}

// extent says which records of a table a layer holds, and where.
type extent struct{ section, first, end uint64 }

func numbered(section uint64, start, end uint32) extent {
	return extent{section, uint64(start) + 1, uint64(end) + 1}
}

func (f *fileLayer) events() extent { return numbered(f.Events, f.Start.Events, f.End.Events) }
func (f *fileLayer) marks() extent  { return numbered(f.Marks, f.Start.Marks, f.End.Marks) }
func (f *fileLayer) ops() extent    { return numbered(f.Ops, f.Start.Ops, f.End.Ops) }
func (f *fileLayer) names() extent  { return numbered(f.Names, f.Start.Names, f.End.Names) }

// find returns a record, whose window is then the first. It returns nil if the record is to be asked of the index.
func (ws *windows[T]) find(r *Reader, number uint32, table func(*fileLayer) extent) *T {
	i := uint64(number)
	for n := range ws {
		if w := &ws[n]; i-w.first < uint64(len(w.records)) {
			record := &w.records[i-w.first]
			ws.raise(n)
			return record
		}
	}
	for _, l := range r.files {
		if within := table(l); i >= within.first && i < within.end && ws.load(r, l, within, i, 1) {
			return &ws[0].records[i-ws[0].first]
		}
	}
	return nil
}

func (ws *windows[T]) raise(n int) {
	for ; n > 0; n-- {
		ws[n], ws[n-1] = ws[n-1], ws[n]
	}
}

// load reads count records from i on, and their neighbours, into the window that was used longest ago.
// If a page is damaged, the reader leaves all further reading to the index, which heals itself.
func (ws *windows[T]) load(r *Reader, l *fileLayer, within extent, i, count uint64) bool {
	size := uint64(unsafe.Sizeof(*new(T)))
	most := windowBytes / size
	first := i - (i-within.first)%most
	n := max(min(first+most, within.end), i+count) - first
	ws.raise(len(ws) - 1)
	w := &ws[0]
	if uint64(cap(w.records)) < n {
		w.records = make([]T, max(n, most))
	}
	w.layer, w.first, w.records = l, first, w.records[:n]
	if !l.readThrough(within.section+(first-within.first)*size, bytesOf(w.records), &r.pages) {
		r.pass = nil
	}
	return r.pass != nil
}

// textIn returns text of a layer, and whether it could be read.
func (r *Reader) textIn(l *fileLayer, t text) ([]byte, bool) {
	offset, size := t.span()
	if size == 0 {
		return nil, true
	}
	end := offset + uint64(size)
	for n := range r.text {
		if w := &r.text[n]; w.layer == l && offset >= w.first && end <= w.first+uint64(len(w.records)) {
			b := w.records[offset-w.first:][:size:size]
			r.text.raise(n)
			return b, true
		}
	}
	if !r.text.load(r, l, extent{l.Text, 0, l.size - l.Text}, offset, uint64(size)) {
		return nil, false
	}
	return r.text[0].records[offset-r.text[0].first:][:size:size], true
}

// Event is [Index.Event].
func (r *Reader) Event(i uint32) Event {
	if i <= r.top.base.Events && r.open() {
		if e := r.events.find(r, i, (*fileLayer).events); e != nil {
			return *e
		}
	}
	return r.Index.Event(i)
}

// Mark is [Index.Mark].
func (r *Reader) Mark(i uint32) Mark {
	if i <= r.top.base.Marks && r.open() {
		if mark := r.marks.find(r, i, (*fileLayer).marks); mark != nil {
			return *mark
		}
	}
	return r.Index.Mark(i)
}

func (r *Reader) op(i uint32) *Op {
	if i > r.top.base.Ops || !r.open() {
		return nil
	}
	return r.ops.find(r, i, (*fileLayer).ops)
}

// Op is [Index.Op].
func (r *Reader) Op(i uint32) Op {
	if op := r.op(i); op != nil {
		return *op
	}
	return r.Index.Op(i)
}

// OpData is [Index.OpData].
func (r *Reader) OpData(i uint32) []byte {
	if op := r.op(i); op != nil {
		if data, ok := r.textIn(r.ops[0].layer, op.data); ok {
			return data
		}
	}
	return r.Index.OpData(i)
}

func (r *Reader) name(i uint32) *name {
	if i > r.top.base.Names || !r.open() {
		return nil
	}
	return r.names.find(r, i, (*fileLayer).names)
}

// Name is [Index.Name].
func (r *Reader) Name(i uint32) []byte {
	if name := r.name(i); name != nil {
		if text, ok := r.textIn(r.names[0].layer, name.text); ok {
			return text
		}
	}
	return r.Index.Name(i)
}

// Head is [Index.Head].
func (r *Reader) Head(i uint32, list List) uint32 {
	name := r.name(i)
	if name == nil || r.top.movedHeads[i] != nil {
		return r.Index.Head(i, list)
	}
	if heads, moved := r.moved[i]; moved {
		return heads[list]
	}
	return name.heads[list]
}
