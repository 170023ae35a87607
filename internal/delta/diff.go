package delta

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// A value shorter than this is replaced whole.
const worthOpening = 128

// Diff returns the array of edits that turns one canonical document into
// another. Each edit has a path, a list of keys and indexes as strings, and one of:
//
//	"set": value
//	"remove": true
//	"at": n, "cut": n, "insert": items or text    (in text, n counts UTF-8 bytes)
func Diff(from, to []byte) []byte {
	var d differ
	d.value(nil, parse(from), parse(to))
	return rawjson.Array(d.edits)
}

type differ struct{ edits []rawjson.Object }

func at(path []string) rawjson.Object {
	keys := make([][]byte, len(path))
	for i, key := range path {
		keys[i] = rawjson.AppendString(nil, key)
	}
	return rawjson.Object{}.Raw("path", rawjson.Array(keys))
}

func (d *differ) splice(path []string, start, cut int, insert []byte) {
	d.edits = append(d.edits, at(path).Int("at", int64(start)).Int("cut", int64(cut)).Raw("insert", insert))
}

func (d *differ) value(path []string, a, b *tree) {
	switch shape := b.raw[0]; {
	case a != nil && a.raw == b.raw:
	case a == nil || len(b.raw) < worthOpening || a.raw[0] != shape || shape != '"' && (!a.open() || !b.open()):
		d.edits = append(d.edits, at(path).Raw("set", []byte(b.raw)))
	case shape == '"':
		d.text(path, gjson.Parse(a.raw).Str, gjson.Parse(b.raw).Str)
	case shape == '[':
		d.array(path, a.items, b.items)
	default:
		for _, key := range slices.Sorted(maps.Keys(a.members)) {
			if b.members[key] == nil {
				d.edits = append(d.edits, at(append(path, key)).Raw("remove", []byte("true")))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(b.members)) {
			d.value(append(path, key), a.members[key], b.members[key])
		}
	}
}

// text edits around the longest runs that it finds unchanged, so that a prompt
// whose first line and last line both changed does not cost all that is between.
func (d *differ) text(path []string, a, b string) {
	tail := sharedTail(a, b)
	a, b = a[:len(a)-tail], b[:len(b)-tail]
	done := 0 // how much of the text is as b has it
	for a != b {
		inA, inB, length := sharedRun(a, b)
		if length == 0 {
			d.replace(path, done, a, b)
			return
		}
		d.replace(path, done, a[:inA], b[:inB])
		a, b, done = a[inA+length:], b[inB+length:], done+inB+length
	}
}

// sharedRun finds some text that both have, early in b. It looks for a few
// samples of b at doubling distances, so texts with nothing in common cost little.
func sharedRun(a, b string) (inA, inB, length int) {
	const reach = 256 << 10 // how far into a a sample is looked for, beyond its own place
	for inB = 0; inB+worthOpening <= len(b); inB += max(worthOpening, inB) {
		inA = strings.Index(a[:min(len(a), inB+reach)], b[inB:inB+worthOpening])
		if inA < 0 {
			continue
		}
		for inA > 0 && inB > 0 && a[inA-1] == b[inB-1] {
			inA, inB = inA-1, inB-1
		}
		for !utf8.RuneStart(b[inB]) {
			inA, inB = inA+1, inB+1
		}
		for inA+length < len(a) && inB+length < len(b) && a[inA+length] == b[inB+length] {
			length++
		}
		for inB+length < len(b) && !utf8.RuneStart(b[inB+length]) {
			length--
		}
		return inA, inB, length
	}
	return 0, 0, 0
}

// replace makes one edit of a into b, which lie at an offset in the text.
func (d *differ) replace(path []string, offset int, a, b string) {
	if a == b {
		return
	}
	head := 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head > 0 && head < len(b) && !utf8.RuneStart(b[head]) {
		head--
	}
	tail := sharedTail(a[head:], b[head:])
	d.splice(path, offset+head, len(a)-head-tail, rawjson.AppendString(nil, b[head:len(b)-tail]))
}

// sharedTail counts the bytes of the whole characters that both texts end with.
func sharedTail(a, b string) (tail int) {
	for tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(b[len(b)-tail]) {
		tail--
	}
	return tail
}

// array walks both lists, and at a difference takes the shortest way back into step.
// The edits before have been applied by then, so an item's index is the one it has in b.
func (d *differ) array(path []string, a, b []*tree) {
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].raw == b[len(b)-1].raw {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	inA, inB := positions(a), positions(b)
	insert := func(items []*tree) []byte { return (&tree{items: items}).encode(nil, false) }
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		cut, added := inA.distance(b[j], i), inB.distance(a[i], j)
		switch inStepNext := i+1 < len(a) && j+1 < len(b) && a[i+1].raw == b[j+1].raw; {
		case cut == 0 || inStepNext || cut < 0 && added < 0:
			d.value(append(path, strconv.Itoa(j)), a[i], b[j])
			i, j = i+1, j+1
		case added < 0 || cut > 0 && cut <= added:
			d.splice(path, j, cut, insert(nil))
			i += cut
		default:
			d.splice(path, j, 0, insert(b[j:j+added]))
			j += added
		}
	}
	if i < len(a) || j < len(b) {
		d.splice(path, j, len(a)-i, insert(b[j:]))
	}
}

type places map[string][]int

func positions(items []*tree) places {
	p := places{}
	for i, item := range items {
		p[item.raw] = append(p[item.raw], i)
	}
	return p
}

// distance says how far after from an item next occurs, or -1.
func (p places) distance(item *tree, from int) int {
	list := p[item.raw]
	if i, _ := slices.BinarySearch(list, from); i < len(list) {
		return list[i] - from
	}
	return -1
}
