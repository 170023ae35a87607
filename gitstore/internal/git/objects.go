package git

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"

	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Content is bytes that can be read more than once.
type Content = *io.SectionReader

// Bytes returns b as content.
func Bytes(b []byte) Content { return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b))) }

// Prefix returns the first size bytes of c, to be read from the start.
func Prefix(c Content, size int64) Content { return io.NewSectionReader(c, 0, min(size, c.Size())) }

var copyBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func copyContent(w io.Writer, c Content) error {
	buf := copyBuffers.Get().(*[128 << 10]byte)
	defer copyBuffers.Put(buf)
	n, err := io.CopyBuffer(w, Prefix(c, c.Size()), buf[:])
	if err == nil && n != c.Size() {
		err = io.ErrUnexpectedEOF
	}
	return err
}

// encode writes an object in its uncompressed form, and returns its name.
func encode(w io.Writer, kind plumbing.ObjectType, c Content) (Hash, error) {
	sum := sha1.New()
	w = io.MultiWriter(w, sum)
	_, err := fmt.Fprintf(w, "%s %d\x00", kind, c.Size())
	if err == nil {
		err = copyContent(w, c)
	}
	return Hash(sum.Sum(nil)), err
}

// BlobHash returns the name that content has as a blob.
func BlobHash(c Content) (Hash, error) { return encode(io.Discard, plumbing.BlobObject, c) }

// StartsWith reports whether content begins with a blob, which it need not read to tell.
func StartsWith(c Content, blob Hash, size int64) (bool, error) {
	if size > c.Size() {
		return false, nil
	}
	hash, err := BlobHash(Prefix(c, size))
	return hash == blob, err
}

var compressors = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // as git does for loose objects
	return z
}}

// deflate writes a zlib stream of what fill writes.
func deflate(w io.Writer, fill func(io.Writer) error) error {
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(w)
	if err := fill(z); err != nil {
		return err
	}
	return z.Close()
}

func (d Dir) loosePath(h Hash) string {
	name := h.String()
	return filepath.Join(d.Common, "objects", name[:2], name[2:])
}

// WriteBlob stores content durably.
func (r *Repo) WriteBlob(c Content) (Hash, error) { return r.write(plumbing.BlobObject, c) }

// write names the object by the very bytes that it stores, so a file that
// changes meanwhile cannot make a corrupt one.
func (r *Repo) write(kind plumbing.ObjectType, c Content) (Hash, error) {
	if r.batch != nil {
		return r.batch.write(kind, c)
	}
	return r.writeLoose(func(w io.Writer) (hash Hash, err error) {
		buffered := bufio.NewWriterSize(w, int(min(c.Size()+64, 256<<10)))
		err = deflate(buffered, func(z io.Writer) (err error) {
			hash, err = encode(z, kind, c)
			return err
		})
		if err != nil {
			return hash, err
		}
		return hash, buffered.Flush()
	})
}

// writeLoose makes an object durable under the name that fill returns.
func (r *Repo) writeLoose(fill func(io.Writer) (Hash, error)) (hash Hash, err error) {
	// Git prunes old tmp_obj_ files, such as a killed process leaves.
	temp, err := durable.Temp(filepath.Join(r.Common, "objects"), "tmp_obj_", 0o444, func(w io.Writer) (err error) {
		hash, err = fill(w)
		return err
	})
	if err != nil {
		return hash, err
	}
	defer os.Remove(temp)
	if info, err := os.Stat(temp); err == nil {
		r.Written += max(info.Size(), 4<<10) // a small file still takes a block
	}
	path := r.loosePath(hash)
	for try := 0; try < 3; try++ { // a repack removes the folders that it has emptied
		if err = durable.MkdirAll(filepath.Dir(path)); err == nil {
			err = os.Rename(temp, path)
		}
		if err == nil || os.Chtimes(path, time.Now(), time.Now()) == nil { // Windows keeps the copy that it has
			r.share(path)
			return hash, durable.SyncDir(filepath.Dir(path))
		}
	}
	return hash, err
}

type encoder interface {
	Encode(plumbing.EncodedObject) error
}

func (r *Repo) writeObject(value encoder) (Hash, error) {
	var object plumbing.MemoryObject
	if err := value.Encode(&object); err != nil {
		return Hash{}, err
	}
	data, err := readAll(&object)
	if err != nil {
		return Hash{}, err
	}
	return r.write(object.Type(), Bytes(data))
}

func readAll(object plumbing.EncodedObject) ([]byte, error) {
	if l, ok := object.(loaded); ok {
		return l.data, nil
	}
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, object.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}

// ReadBlob returns a blob's bytes; the zero Hash has none.
func (r *Repo) ReadBlob(h Hash) ([]byte, error) {
	if h.IsZero() {
		return nil, nil
	}
	if data, ok := r.largeLooseBlob(h); ok {
		return data, nil
	}
	object, err := r.store.EncodedObject(plumbing.BlobObject, h)
	if err != nil {
		return nil, r.explainMissing(fmt.Errorf("reading git object %s: %w", h, err))
	}
	return readAll(object)
}

// explainMissing says why a partial or a shared clone lacks an object.
func (r *Repo) explainMissing(err error) error {
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		return err
	}
	if !r.IsPartial() {
		return r.explainLender(err)
	}
	return remedy.Run(fmt.Errorf("%w in this partial clone", err), "fetch all of it", "git", "-C", r.Work, "fetch", "--refetch", "--no-filter")
}

// BlobSize returns a blob's size without reading it; the zero Hash has size 0.
func (r *Repo) BlobSize(h Hash) (int64, error) {
	if h.IsZero() {
		return 0, nil
	}
	size, err := again(r.store, func() (int64, error) { return r.store.EncodedObjectSize(h) })
	if err != nil { // only a full read looks in alternate object folders
		data, err := r.ReadBlob(h)
		return int64(len(data)), err
	}
	return size, nil
}
