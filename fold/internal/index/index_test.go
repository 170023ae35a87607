package index

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// grow adds events until there are so many, each with an op on one of a few nodes.
func grow(ix *Index, events uint32) *Index {
	for n := ix.Counts().Events + 1; n <= events; n++ {
		id := fmt.Appendf(nil, "event %d", n)
		ix.AddEvent(Event{Time: int64(n), Source: ix.Intern([]byte("kind"))}, id, Hash(id))
		ix.AddMark(Mark{Event: n}, bytes.Repeat(id, int(n%3)))
		node := ix.Intern(fmt.Appendf(nil, "node %d", n%(n/20+3)))
		size := int(n % 7)
		if n%97 == 0 {
			size = chunkBytes / 2 // so that the text spans pages and chunks
		}
		ix.AddOp(Op{Event: n, Node: node, Prev: ix.Push(node, Changes, n)}, bytes.Repeat(id, size))
	}
	return ix
}

// contents is a hash of everything that an index can be asked.
func contents(ix *Index) uint64 {
	h, counts := xxhash.New(), ix.Counts()
	for i := uint32(1); i <= counts.Events; i++ {
		id, op := ix.EventID(i), ix.Op(i)
		fmt.Fprintf(h, "%d %d %s %d %d %d ", ix.Event(i).Time, ix.FindEvent(id, Hash(id)), ix.MarkPayload(i), op.Event, op.Node, op.Prev)
		fmt.Fprintf(h, "%s %d\n", ix.OpData(i), ix.Mark(i).Event)
	}
	for i := uint32(1); i <= counts.Names; i++ {
		fmt.Fprintf(h, "%s %d %d\n", ix.Name(i), ix.FindName(ix.Name(i)), ix.Head(i, Changes))
	}
	fmt.Fprint(h, ix.FindName([]byte("absent")))
	return h.Sum64()
}

func reopen(dir string) (*Index, string) {
	ix, state := Open(dir, func([]byte) bool { return true })
	ix.Rebuild = func(events uint32) (*Index, error) { return grow(New(), events), nil }
	return ix, string(state)
}

// saveUpTo saves a layer at each number of events, with that number as its state.
func saveUpTo(t *testing.T, dir string, sizes ...uint32) {
	for _, events := range sizes {
		ix, _ := reopen(dir)
		require.NoError(t, grow(ix, events).Save(fmt.Append(nil, events)))
	}
}

func TestAReaderAnswersAsItsIndexDoes(t *testing.T) {
	dir := t.TempDir()
	saveUpTo(t, dir, 3000, 3400, 3440)
	ix, _ := reopen(dir)
	r := &Reader{Index: grow(ix, 3450)}
	for step := range uint32(2 * 3451) {
		i := step * 37 % 3451
		name := i % (ix.Counts().Names + 1)
		require.True(t, ix.Event(i) == r.Event(i) && ix.Mark(i) == r.Mark(i) && ix.Op(i) == r.Op(i) && bytes.Equal(ix.OpData(i), r.OpData(i)), "record %d", i)
		require.True(t, ix.Head(name, Changes) == r.Head(name, Changes) && bytes.Equal(ix.Name(name), r.Name(name)), "name %d", name)
	}
	assert.NotNil(t, r.pass)
}

func TestEventsAreFoundInATableTooLargeToKeep(t *testing.T) {
	dir := t.TempDir()
	ix, _ := reopen(dir)
	ix.top.eventIDs.reserve(keptPages * pageBytes / slotBytes / 2)
	require.NoError(t, grow(ix, 300).Save([]byte("state")))
	ix, _ = reopen(dir)
	assert.Equal(t, contents(grow(New(), 310)), contents(grow(ix, 310)))
	assert.Less(t, ix.saved.layers[0].loaded.Load(), int64(100))
}

func TestLayersAnswerAsMemoryDoes(t *testing.T) {
	dir := t.TempDir()
	saveUpTo(t, dir, 1200, 1400, 1440)
	ix, state := reopen(dir)
	require.Len(t, ix.saved.layers, 3)
	assert.Equal(t, "1440", state)
	assert.Equal(t, contents(grow(New(), 1450)), contents(grow(ix, 1450)))
	assert.Equal(t, 10, ix.Unsaved())
	assert.False(t, ix.saved.discarded.Load())

	id := []byte("event 7")
	assert.False(t, ix.AddEvent(Event{}, id, Hash(id)), "an id in the lowest layer is not new")
	assert.EqualValues(t, 7, ix.FindEvent(id, Hash(id)))
}

func TestAnIDComesBackAsItWasGiven(t *testing.T) {
	const digits = "0123456789abcdef0123456789abcdef"
	ids := []string{
		"event_" + digits, "event_" + strings.ToUpper(digits), "event_" + digits[1:], "event_g" + digits[1:], digits, "",
		"event_" + digits[:16] + strings.Repeat("0", 16), "event_" + strings.Repeat("0", 16) + digits[:16],
	}
	ix := New()
	for i, id := range ids {
		require.True(t, ix.AddEvent(Event{}, []byte(id), 0), id) // one hash for all, so that they are compared
		assert.Equal(t, id, string(ix.EventID(uint32(i+1))))
		assert.EqualValues(t, i+1, ix.FindEvent([]byte(id), 0), id)
	}
}

func TestOpenKeepsTheLayersThatAreUsable(t *testing.T) {
	dir := t.TempDir()
	saveUpTo(t, dir, 400, 450)
	ix, state := Open(dir, func(state []byte) bool { return string(state) != "450" })
	assert.Equal(t, "400", string(state))
	assert.Equal(t, contents(grow(New(), 400)), contents(ix))
}

func TestTheStackStaysShallow(t *testing.T) {
	dir := t.TempDir()
	for events := uint32(10); events <= 640; events += 10 {
		saveUpTo(t, dir, events)
		layers, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.LessOrEqual(t, len(layers), 7, "at %d events", events)
		ix, state := reopen(dir)
		require.Equal(t, fmt.Sprint(events), state, "nothing is left to fold again")
		require.Equal(t, contents(grow(New(), events)), contents(ix))
	}
}

func TestAMergeOverADamagedPageSavesNothingWrong(t *testing.T) {
	dir, want := t.TempDir(), contents(grow(New(), 160))
	path := filepath.Join(dir, "layer-0")
	saveUpTo(t, dir, 80)
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	for at := 9; at < len(good); at += pageBytes {
		bad := slices.Clone(good)
		bad[at] ^= 1
		require.NoError(t, os.WriteFile(path, bad, 0o666))
		saveUpTo(t, dir, 160)
		ix, _ := reopen(dir)
		require.Equal(t, want, contents(grow(ix, 160)), "byte %d", at)
	}
}

func TestNoFlippedBitChangesAnAnswer(t *testing.T) {
	dir, want := t.TempDir(), contents(grow(New(), 90))
	saveUpTo(t, dir, 90)
	path := filepath.Join(dir, "layer-0")
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	healed := 0
	for at := 0; at < len(good); at++ {
		if inHeader := at >= len(good)/pageBytes*pageBytes; !inHeader && at%61 != 0 {
			continue
		}
		bad := slices.Clone(good)
		bad[at] ^= 1 << (at % 8)
		require.NoError(t, os.WriteFile(path, bad, 0o666))
		ix, _ := reopen(dir)
		require.Equal(t, want, contents(grow(ix, 90)), "byte %d", at)
		require.NoError(t, ix.Err())
		if ix.saved.discarded.Load() {
			healed++
		}
	}
	assert.NotZero(t, healed)
}

func TestAFailedRebuildIsReported(t *testing.T) {
	dir := t.TempDir()
	saveUpTo(t, dir, 400)
	ix, _ := reopen(dir)
	ix.Rebuild = func(uint32) (*Index, error) { return nil, assert.AnError }
	require.NoError(t, os.Truncate(filepath.Join(dir, "layer-0"), 0))
	assert.Empty(t, ix.EventID(400))
	assert.ErrorIs(t, ix.Err(), assert.AnError)
}

// A layer holds records as they lie in memory, so a build with another layout
// would misread it. When this fails, raise layerVersion and add its line here.
func TestTheVersionPinsTheLayout(t *testing.T) {
	pinned := map[uint64]string{
		0x666f6c64_00000002: "records 3bae9eb94577293d, file ef9a8f227fa6dfa3",
		0x666f6c64_00000004: "records efa2c1ae8cc8950c, file 663f961291250108",
		0x666f6c64_00000005: "records 4a413b53d859dca0, file 737312e86261ed5d",
	}
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the pinned bytes are little-endian")
	}
	var layout strings.Builder
	for _, record := range []any{Event{}, Mark{}, Op{}, name{}, movedName{}, Counts{}, header{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(record)) {
			fmt.Fprintln(&layout, field.Name, field.Offset, field.Type.Size())
		}
	}
	fmt.Fprintln(&layout, Changes, Artifacts, Out, In, OfKind, Made, Marks, Events, First)

	dir := t.TempDir()
	saveUpTo(t, dir, 400, 450)
	ix, _ := reopen(dir)
	payload := xxhash.New()
	for _, l := range ix.saved.layers {
		for n := uint64(0); l.page(n) != nil; n++ {
			_, _ = payload.Write(l.page(n))
		}
	}
	assert.Equal(t, pinned[layerVersion], fmt.Sprintf("records %016x, file %016x", xxhash.Sum64String(layout.String()), payload.Sum64()))
}
