package record

import (
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

const (
	// MaxEventBytes and MaxDepth keep a log within what every GASP runtime reads.
	MaxEventBytes = 1 << 20
	MaxDepth      = 100
	// OpLevel is how deep in its event the data of an op lies.
	OpLevel = 4
	// MaxContentBytes stays well below the size at which git hosts refuse a file.
	MaxContentBytes = 32 << 20

	maxIDBytes = 512
)

// TooLarge is the error of a record that is over MaxEventBytes.
func TooLarge(size int) error {
	err := fmt.Errorf("%w record: %d bytes is over the limit of 1 MiB for an event", eventlog.ErrInvalid, size)
	return remedy.Run(err, "store the rest as an artifact once a summary is recorded", "foldlog", "attach", "ID", "--kind", "KIND", "--file", "FILE")
}

// CheckID refuses what cannot be an id, a key or a name. What says which it is.
func CheckID(what, id string) error {
	if id == "" || len(id) > maxIDBytes || plain.HasControl(id) || strings.TrimSpace(id) != id {
		return fmt.Errorf("%w %s %q: it must be 1 to %d bytes of text, with no control characters and no space at its ends",
			eventlog.ErrInvalid, what, plain.Clip(id, 60), maxIDBytes)
	}
	return nil
}

// CheckJSON refuses a caller's JSON unless it is empty, or one value within the limits.
func CheckJSON(what string, value []byte) error {
	if len(value) > MaxEventBytes {
		return TooLarge(len(value))
	}
	if err := rawjson.Validate(rawjson.OrEmpty(value), MaxDepth); err != nil {
		return fmt.Errorf("%w %s: %w", eventlog.ErrInvalid, what, err)
	}
	return nil
}
