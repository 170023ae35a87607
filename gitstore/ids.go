package gitstore

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
)

// idList is the path of a file that lists the ids of the lines that foldlog has appended to a
// stream, as JSON strings. Each append has a row, with a tab after each id. The row is written
// before the append, and gets a full stop after the append's fsync. It has no fsync of its own,
// so after a power cut it can lack an acknowledged record, but never claims one that was not.
type idList string

const idListSuffix = ".ids"

// How many bytes to read of a list: all, or enough for about a hundred ids.
const whole, recentIDs = 1 << 60, 4 << 10

func idRow(ids []string) string { return "\n" + strings.Join(slices.Concat(ids, []string{""}), "\t") }

// read returns the ids in the last bytes of the list: those that were acknowledged, and those whose append did not return.
func (l idList) read(last int64) (acknowledged, attempted []string) {
	file, err := os.Open(string(l))
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-last), size))
	if size > last {
		_, text, _ = bytes.Cut(text, []byte{'\t'}) // the first id is cut short
	}
	for row := range strings.SplitSeq(string(text), "\n") {
		fields := strings.Split(row, "\t")
		ids, end := fields[:len(fields)-1], fields[len(fields)-1]
		if end == "." {
			acknowledged = append(acknowledged, ids...)
		} else {
			attempted = append(attempted, ids...)
		}
	}
	return acknowledged, attempted
}

// replace makes some acknowledged ids the whole list. It keeps the file, which other writers hold open.
func (l idList) replace(ids []string) {
	_ = os.Truncate(string(l), 1) // the first row's newline stays, because cutting a file to nothing makes ext4 flush it
	file, _ := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND, 0)
	defer file.Close()
	if len(ids) > 0 {
		_, _ = file.WriteString(idRow(ids) + ".")
	}
}

// rawID returns a line's id as JSON, or the empty string.
func rawID(line []byte) string { return gjson.GetBytes(line, "id").Raw }

func idsIn(lines []byte) (ids []string) {
	for line := range bytes.Lines(lines) {
		if id := rawID(line); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// lastOf returns the last of some ids, if there is one.
func lastOf(ids []string) []string { return ids[max(0, len(ids)-1):] }

// sought is a set of ids that have not been found yet.
type sought map[string]bool

func seek(ids []string) sought {
	set := make(sought, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// strike removes the ids of some lines.
func (set sought) strike(lines []byte) {
	for line := range bytes.Lines(lines) {
		delete(set, rawID(line))
	}
}

// firstWindow is how much of a file's end is read first.
const firstWindow = 16 << 10

// strikeFile reads a file from its end, where recent records are, until nothing is sought. Each window is twice the last, up to a limit.
func (set sought) strikeFile(path string, limit int64) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	for size := int64(firstWindow); size <= limit && end > 0 && len(set) > 0; size *= 2 {
		lines := make([]byte, min(size, end))
		_, _ = file.ReadAt(lines, end-int64(len(lines)))
		if size < end {
			_, lines, _ = bytes.Cut(lines, []byte{'\n'}) // the first line is cut short
		}
		set.strike(lines)
		end -= int64(len(lines))
	}
}

// missing returns those of the ids that the working copy of a stream lacks.
func (r *Repo) missing(stream eventlog.Stream, ids []string) []string {
	return r.missingWithin(stream, ids, whole)
}

// missingEnds is missing for ids that most likely end a segment each.
func (r *Repo) missingEnds(ids []string) []string {
	return r.missing(eventlog.Events, r.missingWithin(eventlog.Events, ids, firstWindow))
}

func (r *Repo) missingWithin(stream eventlog.Stream, ids []string, limit int64) []string {
	if len(ids) == 0 {
		return nil
	}
	set := seek(ids)
	names, _ := r.files.Segments(stream)
	for i := len(names) - 1; i >= 0 && len(set) > 0; i-- {
		set.strikeFile(r.path(names[i]), limit)
	}
	return slices.Sorted(maps.Keys(set))
}
