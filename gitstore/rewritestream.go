package gitstore

import (
	"bytes"
	"slices"
	"sort"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/scrub"
)

// stream is the longest version of an append-only file. The others are prefixes
// of it, so it is read and scrubbed once, only as far as the commits have come.
type stream struct {
	name     string
	old, now []byte
	done     int // how much of old is scrubbed
	edits    []unitEdit
	stored   []git.Version
}

// unitEdit is a line or an entry that changed, by where it starts and ends before and after.
type unitEdit struct{ oldStart, oldEnd, start, end int }

type streamVersion struct {
	*stream
	size          int
	hash, newHash git.Hash
}

// addVersion finds the stream that a blob is a prefix of, or starts one. Newer versions must come first.
func (r *rewriter) addVersion(name string, hash git.Hash) error {
	const candidates = 4
	if r.versions[hash] != nil {
		return nil
	}
	size, err := r.BlobSize(hash)
	if err != nil {
		return err
	}
	v, tried := &streamVersion{size: int(size), hash: hash}, 0
	r.versions[hash] = v
	for _, st := range slices.Backward(r.longest) {
		if st.name != name || tried == candidates {
			continue
		}
		tried++
		if prefix, _ := git.StartsWith(git.Bytes(st.old), hash, size); prefix {
			v.stream = st
			return nil
		}
	}
	v.stream = &stream{name: name}
	v.old, err = r.ReadBlob(hash)
	r.longest = append(r.longest, v.stream)
	return err
}

// rewritten returns the name of the version after the purge.
func (v *streamVersion) rewritten(scrubber *scrub.Scrubber) git.Hash {
	if !v.newHash.IsZero() {
		return v.newHash
	}
	for unit := range scrub.Units(v.name, v.old[v.done:]) {
		if v.done >= v.size {
			break
		}
		now := scrubber.Unit(v.name, unit)
		if !bytes.Equal(now, unit) {
			v.edits = append(v.edits, unitEdit{v.done, v.done + len(unit), len(v.now), len(v.now) + len(now)})
		}
		v.now = append(v.now, now...)
		v.done += len(unit)
	}
	v.newHash = v.hash
	if i := sort.Search(len(v.edits), func(i int) bool { return v.edits[i].oldStart >= v.size }); i > 0 {
		// A version may end inside a unit, such as before its newline.
		last := v.edits[i-1]
		size := max(last.start, last.end+v.size-last.oldEnd)
		v.newHash, _ = git.BlobHash(git.Bytes(v.now[:size]))
		v.stored = append(v.stored, git.Version{Hash: v.newHash, Size: int64(size)})
	}
	return v.newHash
}
