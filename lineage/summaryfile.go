package lineage

import (
	"unsafe"
)

// summaryVersion changes whenever the rows of a summary, or what they are worked out from, change.
const summaryVersion = 2

// encode returns the summary's lists, each as it lies in memory.
func (d *summary) encode() [][]byte {
	return [][]byte{bytesOf(d.patches), bytesOf(d.evals), bytesOf(d.calls), bytesOf(d.words.ends), bytesOf(d.words.slots), d.words.text}
}

// decodeSummary reverses encode, and takes over the memory of the parts.
func decodeSummary(parts [][]byte) (*summary, bool) {
	if len(parts) != 6 {
		return nil, false
	}
	return &summary{
		patches: listOf[patchRow](parts[0]), evals: listOf[evalRow](parts[1]), calls: listOf[callRow](parts[2]),
		words: &lexicon{ends: listOf[uint32](parts[3]), slots: listOf[word](parts[4]), text: parts[5]},
	}, true
}

// stored lists the types that hold no pointers, and so can be written as they lie in memory.
type stored interface {
	patchRow | evalRow | callRow | word | uint32
}

func bytesOf[T stored](list []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list))*unsafe.Sizeof(*new(T)))
}

// listOf reverses bytesOf. The list has the spare capacity of the bytes, so rows can be added without a copy.
func listOf[T stored](b []byte) []T {
	size := int(unsafe.Sizeof(*new(T)))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap(b)/size)[:len(b)/size]
}
