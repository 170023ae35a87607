package memory

import (
	"context"
	"errors"
	"strings"

	"github.com/foldlog/foldlog/ledger"
)

// Imported reports an import.
type Imported struct {
	// Facts, Entities and Relations count the versions that were added, in any state.
	Facts     int `json:"facts"`
	Entities  int `json:"entities"`
	Relations int `json:"relations"`
	// Superseded is how many of those facts their source had replaced, and Ended how many of those relations had ended.
	Superseded int `json:"superseded"`
	Ended      int `json:"ended"`
	// Known counts the records that the memory already had.
	Known int `json:"known"`
	// Skipped says what was not taken, and why. Notes says what was taken with a doubt.
	Skipped []string `json:"skipped"`
	Notes   []string `json:"notes"`
}

type importer struct {
	Imported
	m *Memory
}

func (m *Memory) importer() *importer {
	return &importer{Imported{Skipped: []string{}, Notes: []string{}}, m}
}

func (im *importer) skip(where, why string)  { im.Skipped = append(im.Skipped, where+": "+why) }
func (im *importer) note(where, what string) { im.Notes = append(im.Notes, where+": "+what) }

// record is one entry, entity or relation of the source that is being imported.
type record struct {
	where string
	// plan returns the line to add, or nil if the memory has it. Its id comes
	// from the record, so that two machines that import it add one line.
	plan func(*index) *line
}

// write appends records in one step. If that is refused, it tries each half in turn, so that
// only the records at fault are skipped.
func (im *importer) write(ctx context.Context, records []record) error {
	if len(records) == 0 {
		return nil
	}
	var lines []*line
	err := im.m.write(ctx, func(x *index) ([]*line, error) {
		lines = nil
		for _, r := range records {
			if l := r.plan(x); l != nil {
				lines = append(lines, l)
			}
		}
		return lines, nil
	})
	refused := errors.Is(err, ledger.ErrSecret) || errors.Is(err, ledger.ErrInvalid)
	switch {
	case refused && len(records) == 1:
		im.skip(records[0].where, strings.ReplaceAll(err.Error(), "\n", " "))
		return nil
	case refused:
		if err := im.write(ctx, records[:len(records)/2]); err != nil {
			return err
		}
		return im.write(ctx, records[len(records)/2:])
	case err != nil:
		return err
	}
	im.Known += len(records) - len(lines)
	for _, l := range lines {
		im.count(l)
	}
	return nil
}

func (im *importer) count(l *line) {
	switch l.class {
	case classFact:
		im.Facts++
		if l.Status == Superseded {
			im.Superseded++
		}
	case classEntity:
		im.Entities++
	case classRelation:
		im.Relations++
		if l.ended {
			im.Ended++
		}
	}
}

// stamp is [Memory.stamp] for a line that has its own id, and may have its own time and sources.
func (im *importer) stamp(l line, old *line) *line {
	stamped := im.m.stamp(l, old)
	stamped.ID = l.ID
	if l.TimeMS != 0 {
		stamped.TimeMS = l.TimeMS
	}
	if len(l.DerivedFrom) > 0 {
		stamped.DerivedFrom = l.DerivedFrom
	}
	stamped.imported = l.imported
	return stamped
}

// finish indexes what was added, so that the next question does not wait for it.
func (im *importer) finish(ctx context.Context, err error) (Imported, error) {
	if err == nil {
		err = im.m.catchUp(ctx)
	}
	return im.Imported, err
}
