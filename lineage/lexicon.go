package lineage

import (
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// word is the number of a text in a lexicon, from 1. Zero is none.
type word uint32

// lexicon numbers texts. Unlike a map it holds no pointers, so it can be stored and used again with no rebuilding.
type lexicon struct {
	text  []byte   // all of them, one after another; it is only ever appended to
	ends  []uint32 // of each, in text
	slots []word   // a hash table that is at most half full
}

func (w *lexicon) get(n word) string {
	if n == 0 {
		return ""
	}
	var start uint32
	if n > 1 {
		start = w.ends[n-2]
	}
	text := w.text[start:w.ends[n-1]]
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// add returns the number of a text, which it gives one if it is new.
func (w *lexicon) add(text string) word {
	if 2*len(w.ends) >= len(w.slots) {
		w.slots = make([]word, max(16, 4*len(w.slots)))
		for n := range word(len(w.ends)) {
			*w.slot(w.get(n + 1)) = n + 1
		}
	}
	slot := w.slot(text)
	if *slot == 0 {
		w.text = append(w.text, text...)
		w.ends = append(w.ends, uint32(len(w.text)))
		*slot = word(len(w.ends))
	}
	return *slot
}

// find returns the number of a text, or zero.
func (w *lexicon) find(text string) word {
	if len(w.slots) == 0 {
		return 0
	}
	return *w.slot(text)
}

// slot returns the slot that has a text's number, or else the empty one where that belongs.
func (w *lexicon) slot(text string) *word {
	for i := xxhash.Sum64String(text); ; i++ {
		slot := &w.slots[i&uint64(len(w.slots)-1)]
		if *slot == 0 || w.get(*slot) == text {
			return slot
		}
	}
}
