package why

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
)

// entry says which lines one record changes in one file. The record is a tool call, or a patch that was recorded by itself.
type entry struct {
	record, patch fold.ID
	path          string // empty if the record has no content
	prints        string // four bytes for each line that it adds or removes
}

// index lists the edits in a log, so that a question reads only the records that can answer it.
type index struct {
	events   int
	checksum uint64 // of those events
	entries  []entry
}

const (
	indexFile = "edits-1.index" // the number is that of its layout
	// saveAfter is how many events the file may lag behind. Reading those costs less than writing it again.
	saveAfter = 200
)

// loadIndex returns the index of a graph. It builds on the file in the cache folder, if that is whole and fits the log.
func loadIndex(s Source) index {
	var ix index
	file := filepath.Join(s.Cache, indexFile)
	if s.Cache != "" {
		data, _ := os.ReadFile(file)
		ix = decodeIndex(data)
	}
	if ix.events > s.Graph.Events() || s.Graph.Prefix(ix.events).Checksum() != ix.checksum {
		ix = index{}
	}
	touched, linked := s.Graph.Touched(ix.events)
	for _, edge := range linked {
		if edge.Rel == fold.References {
			touched = append(touched, edge.From)
		}
	}
	renewed, complete := map[fold.ID]bool{}, true
	var fresh []entry
	for _, id := range touched {
		if !renewed[id] {
			entries, err := entriesOf(s, id)
			renewed[id], fresh, complete = true, append(fresh, entries...), complete && err == nil
		}
	}
	ix.entries = append(slices.DeleteFunc(ix.entries, func(e entry) bool { return renewed[e.record] }), fresh...)
	if s.Cache != "" && complete && s.Graph.Err() == nil && s.Graph.Events()-ix.events > saveAfter {
		ix.events, ix.checksum = s.Graph.Events(), s.Graph.Checksum()
		_ = durable.WriteFile(file, ix.encode(), 0o666) // it only saves time
	}
	return ix
}

// Prepare brings the index up to date, so that the next question does not wait for that.
func Prepare(s Source) { loadIndex(s) }

func entriesOf(s Source, id fold.ID) (entries []entry, err error) {
	kind, _ := s.Graph.Kind(id)
	if kind != fold.KindToolCall && kind != fold.KindPatch {
		return nil, nil
	}
	node, _ := s.Graph.Node(id)
	patch, diff := fold.ID(node.Text("metadata", "patch")), node.Text("metadata", "diff")
	if kind == fold.KindPatch {
		patch = id
		diff, err = s.ownDiff(node)
	}
	for _, e := range edits.Parse(diff) {
		var prints []byte
		for line := range e.Lines() {
			if line.Op != edits.Kept && !line.Blank() {
				prints = binary.LittleEndian.AppendUint32(prints, uint32(line.Print))
			}
		}
		entries = append(entries, entry{id, patch, e.Path, string(prints)})
	}
	if entries == nil && (kind == fold.KindPatch || patch != "" && slices.Contains(ingest.Calls(s.Graph, patch), id)) {
		entries = []entry{{record: id, patch: patch}}
	}
	return entries, err
}

// ownDiff returns the diff that a patch was recorded with. That of a conversation's patch only repeats its calls.
func (s Source) ownDiff(patch fold.Node) (string, error) {
	for _, a := range slices.Backward(patch.Artifacts) {
		if _, stored := layout.ContentHash(a.URI); stored && a.Kind == "git.diff" && patch.Text("metadata", "call") == "" {
			diff, err := s.Content(a)
			return string(diff), err
		}
	}
	return "", nil
}

// The file holds the count of events and their checksum, each entry as four strings with their lengths, and a CRC of it all.
func (ix index) encode() []byte {
	data := binary.LittleEndian.AppendUint64(nil, uint64(ix.events))
	data = binary.LittleEndian.AppendUint64(data, ix.checksum)
	for _, e := range ix.entries {
		for _, field := range [...]string{string(e.record), string(e.patch), e.path, e.prints} {
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(field))), field...)
		}
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// decodeIndex returns the empty index for a file that is damaged.
func decodeIndex(data []byte) index {
	end := len(data) - 4
	if end < 16 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return index{}
	}
	ix := index{events: int(binary.LittleEndian.Uint64(data) & math.MaxInt64), checksum: binary.LittleEndian.Uint64(data[8:])}
	for rest := string(data[16:end]); rest != ""; {
		var fields [4]string
		for i := range fields {
			if len(rest) < 4 || int(uint32At(rest)) > len(rest)-4 {
				return index{}
			}
			size := 4 + int(uint32At(rest))
			fields[i], rest = rest[4:size], rest[size:]
		}
		ix.entries = append(ix.entries, entry{fold.ID(fields[0]), fold.ID(fields[1]), fields[2], fields[3]})
	}
	return ix
}

func uint32At(s string) uint32 {
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// shares returns the total weight of those of an entry's lines that are wanted.
func (e entry) shares(wanted map[edits.Print]int) (weight int) {
	for rest := e.prints; len(rest) >= 4; rest = rest[4:] {
		weight += wanted[edits.Print(uint32At(rest))]
	}
	return weight
}

// withoutContent returns the patches of which no edit is recorded, newest first.
func (ix index) withoutContent(g *fold.Graph) (patches []fold.Node) {
	hasContent := map[fold.ID]bool{}
	for _, e := range ix.entries {
		hasContent[e.patch] = hasContent[e.patch] || e.path != "" || e.record != e.patch
	}
	places := map[fold.ID]int{}
	for id, has := range hasContent {
		if has {
			continue
		}
		// A conversation that only ran git commit is not known to have written what it committed.
		patch, exists := g.Node(id)
		if exists && (patch.Text("metadata", "call") == "" || ingest.Files(g, id) != nil) {
			origin, _ := g.Origin(id)
			patches, places[id] = append(patches, patch), origin.Seq
		}
	}
	slices.SortFunc(patches, func(a, b fold.Node) int { return places[b.ID] - places[a.ID] })
	return patches
}
