package git

import (
	"runtime"
	"slices"
	"sync"
)

// PackAbove is the most versions or commits that are stored loose at once, since every pack slows every later read.
const PackAbove = 8

// WritePrefixes stores as blobs the prefixes of content that have the given
// sizes, which ascend to its length. It returns their names in that order.
func (r *Repo) WritePrefixes(content []byte, sizes []int64) (hashes []Hash, err error) {
	hashes = make([]Hash, len(sizes))
	if len(sizes) <= PackAbove {
		for i, size := range sizes {
			if hashes[i], err = r.WriteBlob(Bytes(content[:size])); err != nil {
				return nil, err
			}
		}
		return hashes, nil
	}
	// A blob's name starts with its size, so no two prefixes can share their hashing.
	versions := make([]Version, len(sizes))
	workers := runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < len(sizes); i += workers {
				hashes[i], _ = BlobHash(Bytes(content[:sizes[i]]))
				versions[i] = Version{Hash: hashes[i], Size: sizes[i]}
			}
		})
	}
	wg.Wait()
	slices.Reverse(versions)
	_, err = r.writePack(content, slices.Compact(versions))
	return hashes, err
}
