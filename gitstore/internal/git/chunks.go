package git

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/flate"
)

// Compressing a file that only grows repeats, at each commit, the work of all
// the commits before. Deflate blocks that end on a byte and refer to nothing
// before them can be joined, so each full chunk is compressed once and kept.

const chunkBytes = 512 << 10

// WriteGrowing is WriteBlob for an append-only file. The folder cache is its
// own; whatever is missing or damaged there is compressed again.
func (r *Repo) WriteGrowing(c Content, cache string) (Hash, error) {
	if c.Size() < chunkBytes {
		return r.WriteBlob(c)
	}
	used := map[string]bool{}
	defer func() {
		entries, _ := os.ReadDir(cache)
		for _, entry := range entries {
			if !used[entry.Name()] {
				_ = os.Remove(filepath.Join(cache, entry.Name()))
			}
		}
	}()
	_ = os.MkdirAll(cache, 0o777)
	return r.writeLoose(func(w io.Writer) (Hash, error) {
		name, check := sha1.New(), adler32.New()
		plain := fmt.Appendf(nil, "blob %d\x00", c.Size())
		out, buf := append([]byte{0x78, 0x01}, deflateChunk(plain)...), make([]byte, chunkBytes)
		for source := Prefix(c, c.Size()); ; {
			var wg sync.WaitGroup
			wg.Go(func() { check.Write(plain) })
			name.Write(plain)
			_, err := w.Write(out)
			wg.Wait()
			offset, _ := source.Seek(0, io.SeekCurrent)
			if plain = buf[:min(chunkBytes, c.Size()-offset)]; err != nil {
				return Hash{}, err
			}
			if len(plain) == 0 {
				_, err := w.Write(check.Sum([]byte{1, 0, 0, 0xff, 0xff})) // an empty last block
				return Hash(name.Sum(nil)), err
			}
			if _, err := io.ReadFull(source, plain); err != nil {
				return Hash{}, err
			}
			out = cachedChunk(plain, cache, used)
		}
	})
}

// cachedChunk keeps a chunk under the hash of its plain bytes, followed by a hash of both forms.
func cachedChunk(plain []byte, cache string, used map[string]bool) []byte {
	if len(plain) < chunkBytes {
		return deflateChunk(plain)
	}
	key := xxhash.Sum64(plain)
	name := fmt.Sprintf("%016x", key)
	used[name] = true
	kept, _ := os.ReadFile(filepath.Join(cache, name))
	if end := len(kept) - 8; end > 0 && binary.LittleEndian.Uint64(kept[end:]) == key^xxhash.Sum64(kept[:end]) {
		return kept[:end]
	}
	out := deflateChunk(plain)
	_ = os.WriteFile(filepath.Join(cache, name), binary.LittleEndian.AppendUint64(out, key^xxhash.Sum64(out)), 0o666)
	return out
}

var deflaters = sync.Pool{New: func() any {
	z, _ := flate.NewWriter(nil, flate.BestSpeed)
	return z
}}

func deflateChunk(plain []byte) []byte {
	z := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(z)
	var out bytes.Buffer // takes every write
	z.Reset(&out)
	_, _ = z.Write(plain)
	_ = z.Flush()
	return out.Bytes()
}
