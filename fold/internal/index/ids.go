package index

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
)

// GASP runtimes name an event "event_" and 32 hex digits, and such ids would be a sixth of the index as text.
const (
	idPrefix = "event_"
	idBytes  = 16
)

// eventID is the number that those digits spell. Any other id is kept as text: then low is zero, and high locates it.
type eventID struct{ high, low uint64 }

// hexValues gives the value of each digit that packID accepts, and 0xff for any other byte.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(bytes.IndexByte([]byte("0123456789abcdef"), byte(c)))
	}
	return values
}()

// packID returns an id as a number, if it can be kept as one.
func packID(id []byte) (packed eventID, ok bool) {
	if len(id) != len(idPrefix)+2*idBytes || string(id[:len(idPrefix)]) != idPrefix {
		return eventID{}, false
	}
	digits := (*[2 * idBytes]byte)(id[len(idPrefix):])
	var seen byte
	for i := range idBytes {
		high, low := hexValues[digits[i]], hexValues[digits[idBytes+i]]
		packed, seen = eventID{packed.high<<4 | uint64(high), packed.low<<4 | uint64(low)}, seen|high|low
	}
	return packed, seen < 16 && packed.low != 0
}

// in returns the id of one of a layer's events.
func (id eventID) in(l layer) []byte {
	if id.low == 0 {
		return l.text(text(id.high))
	}
	var number [idBytes]byte
	binary.BigEndian.PutUint64(number[:], id.high)
	binary.BigEndian.PutUint64(number[idBytes/2:], id.low)
	return hex.AppendEncode(append(make([]byte, 0, len(idPrefix)+2*idBytes), idPrefix...), number[:])
}

// is reports whether one of a layer's events has an id.
func (id eventID) is(l layer, other []byte) bool {
	if id.low == 0 {
		return bytes.Equal(l.text(text(id.high)), other)
	}
	packed, ok := packID(other)
	return ok && packed == id
}
