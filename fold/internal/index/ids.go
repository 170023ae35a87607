package index

import (
	"bytes"
	"encoding/hex"
)

// GASP runtimes name an event "event_" and 32 hex digits, and such ids would be a sixth
// of the index. They are kept as a byte that no UTF-8 text holds, and the 16 that the digits spell.
const (
	idPrefix = "event_"
	idBytes  = 16
	packed   = 0xff
)

type idBuffer [len(idPrefix) + 2*idBytes]byte

// packID returns an id as it is kept. The result may lie in buf.
func packID(id []byte, buf *idBuffer) []byte {
	digits, prefixed := bytes.CutPrefix(id, []byte(idPrefix))
	if !prefixed || len(digits) != 2*idBytes {
		return id
	}
	var lower byte = 0x20 // the bit that digits and small letters have, and capitals lack
	for _, c := range digits {
		lower &= c
	}
	buf[0] = packed
	if _, err := hex.Decode(buf[1:], digits); err != nil || lower == 0 {
		return id
	}
	return buf[:1+idBytes]
}

// unpackID reverses packID. The result may lie in buf.
func unpackID(kept []byte, buf *idBuffer) []byte {
	if len(kept) == 0 || kept[0] != packed {
		return kept
	}
	return hex.AppendEncode(append(buf[:0], idPrefix...), kept[1:])
}

func sameID(kept, id []byte) bool { return bytes.Equal(unpackID(kept, new(idBuffer)), id) }
