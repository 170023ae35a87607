package gitstore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/repair"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/scrub"
)

// appended is what was added to each append-only file. The log's segments count as one file, under logKey.
type appended map[string][]byte

const (
	logKey   = string(eventlog.Events)
	factsKey = string(eventlog.Facts)
)

// recordKeys are the files in which each line is a record.
var recordKeys = [...]string{logKey, factsKey}

func streamKey(name string) string {
	if isLog(name) {
		return logKey
	}
	return name
}

func (a appended) add(name string, lines []byte) {
	if len(bytes.TrimSpace(lines)) > 0 {
		key := streamKey(name)
		a[key] = append(endLine(a[key]), lines...)
	}
}

// filter returns the items that keep accepts. An item is a line, or an entry of a journal.
func (a appended) filter(keep func(key string, item []byte) bool) appended {
	rest := appended{}
	for key, text := range a {
		var kept []byte
		for item := range scrub.Units(key, text) {
			if keep(key, item) {
				kept = append(kept, envelope.TrimBOM(item)...)
			}
		}
		rest.add(key, kept)
	}
	return rest
}

func trimLine(line []byte) []byte { return bytes.TrimSpace(envelope.TrimBOM(line)) }

// lineKey identifies a line by its id, or else by its text.
func lineKey(line []byte) string {
	if id, ok := lineID(line); ok {
		return id
	}
	return string(trimLine(line))
}

// itemSet finds items by their file and id. One id can have several contents.
type itemSet map[[2]string][][]byte

func (a appended) set() itemSet {
	set := itemSet{}
	set.add(a)
	return set
}

func (set itemSet) add(a appended) {
	for key, text := range a {
		for item := range scrub.Units(key, text) {
			id := [2]string{key, lineKey(item)}
			set[id] = append(set[id], trimLine(item))
		}
	}
}

// find reports whether the set has an item's id, and whether it has the same content under it.
func (set itemSet) find(key string, item []byte) (known, same bool) {
	item = trimLine(item)
	contents := set[[2]string{key, lineKey(item)}]
	return len(contents) > 0, slices.ContainsFunc(contents, func(other []byte) bool {
		return bytes.Equal(other, item) || rawjson.Equal(other, item)
	})
}

// lacks reports an item that the set does not have with that content.
func (set itemSet) lacks(key string, item []byte) bool {
	_, same := set.find(key, item)
	return !same
}

// subtractFrom removes from a what the set has too. One id with two contents is refused.
func (set itemSet) subtractFrom(a appended) (rest appended, err error) {
	rest = a.filter(func(key string, item []byte) bool {
		known, same := set.find(key, item)
		if known && !same {
			err = cmp.Or(err, fmt.Errorf("%w: %s has the id %.80q on both sides, with different content; nothing was changed",
				eventlog.ErrConflict, key, lineKey(item)))
		}
		return !known
	})
	return rest, err
}

// without removes what the other side has too. One id with two contents is refused.
func (a appended) without(theirs appended) (appended, error) { return theirs.set().subtractFrom(a) }

// recordsNotIn counts the whole events and facts that the other side lacks, or has with other content.
func (a appended) recordsNotIn(other appended) (count int) {
	set := other.set()
	for _, key := range recordKeys {
		for line := range bytes.Lines(a[key]) {
			if !envelope.Blank(line) && set.lacks(key, line) && lineFault(key, line) == nil {
				count++
			}
		}
	}
	return count
}

// lineFault says why a line of the log or the facts is not a record.
func lineFault(key string, line []byte) error {
	line = trimLine(line)
	if key == logKey {
		var parser envelope.Parser
		var e envelope.Event
		err := parser.Parse(line, &e)
		return cmp.Or(err, e.BadOps)
	}
	err := rawjson.Validate(line, envelope.MaxDepth)
	if err == nil && !rawjson.IsObject(line) {
		return errors.New("it is not a JSON object")
	}
	return err
}

// check refuses lines that would make the log or the facts unreadable.
func (a appended) check(whose string) error {
	for _, key := range recordKeys {
		for line := range bytes.Lines(a[key]) {
			if len(trimLine(line)) == 0 {
				continue
			}
			if err := lineFault(key, line); err != nil {
				cause := fmt.Errorf("a line that starts %.60q: %w; nothing was changed or sent", line, err)
				return &eventlog.DamageError{File: key + " of " + whose, Cause: cause}
			}
		}
	}
	return nil
}

// salvage keeps only whole records, as a repair does, and reports whether that changed anything.
func (a appended) salvage() (changed bool, err error) {
	for _, key := range recordKeys {
		salvager := repair.Salvager{Events: key == logKey}
		whole, fixes, err := salvager.Salvage(a[key], true)
		if err != nil {
			return false, &eventlog.DamageError{File: key, Cause: err}
		}
		if len(fixes) > 0 {
			a[key] = whole
			changed = true
		}
	}
	return changed, nil
}
