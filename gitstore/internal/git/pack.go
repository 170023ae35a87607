package git

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/gitcmd"
)

// Git finds deltas by searching, which takes longer than a busy agent takes to
// make the next version of its log. But every old version of an append-only
// file is a prefix of the newest, so its delta is known: copy that many bytes.

// Version is one blob of an append-only file.
type Version struct {
	Hash Hash
	Size int64
}

// IsLoose reports whether an object has a file of its own.
func (d Dir) IsLoose(h Hash) bool {
	_, err := os.Stat(d.loosePath(h))
	return err == nil
}

// PackPrefixes moves loose versions of a file into one pack, which holds the
// content once. It leaves alone any version that is not a prefix of content,
// and removes nothing until the pack and its index are durable.
func (r *Repo) PackPrefixes(content []byte, versions []Version) error {
	if isTrue(r.config.get("extensions.preciousobjects")) { // no object's file may be removed
		return nil
	}
	base := Version{Size: int64(len(content))}
	base.Hash, _ = BlobHash(Bytes(content))
	packed := []Version{base}
	seen := map[Hash]bool{base.Hash: true}
	for _, v := range versions {
		// Git refuses a delta that copies nothing.
		prefix, _ := StartsWith(Bytes(content), v.Hash, v.Size)
		if prefix && v.Size > 0 && v.Size < 1<<32 && !seen[v.Hash] {
			packed = append(packed, v)
			seen[v.Hash] = true
		}
	}
	if len(packed) == 1 {
		return nil
	}
	name, err := r.writePack(content, packed)
	if err != nil {
		return err
	}
	if err := verifyPack(name, packed); err != nil {
		return errors.Join(fmt.Errorf("%s does not read back: %w", name, err), os.Remove(name+".pack"), os.Remove(name+".idx"))
	}
	for _, v := range packed {
		_ = os.Remove(r.loosePath(v.Hash))
	}
	return nil
}

// packEntry is an object of a pack, or the delta that makes it from a base in the same pack.
type packEntry struct {
	hash       Hash
	kind       plumbing.ObjectType
	base, data []byte
}

func prefixEntry(base, v Version) packEntry {
	return packEntry{hash: v.Hash, kind: plumbing.REFDeltaObject, base: base.Hash[:], data: prefixDelta(base.Size, v.Size)}
}

// writePack stores versions, of which the first is all of the content.
func (d Dir) writePack(content []byte, versions []Version) (string, error) {
	entries := []packEntry{{hash: versions[0].Hash, kind: plumbing.BlobObject, data: content}}
	for _, v := range versions[1:] {
		entries = append(entries, prefixEntry(versions[0], v))
	}
	return d.writeEntries(entries)
}

func (d Dir) writeEntries(entries []packEntry) (string, error) {
	dir := filepath.Join(d.Common, "objects", "pack")
	var index idxfile.Writer
	if err := index.OnHeader(uint32(len(entries))); err != nil { // it forgets every entry added before it
		return "", err
	}
	var name Hash
	temp, err := durable.Temp(dir, "tmp_pack_", 0o444, func(file io.Writer) error {
		sum := sha1.New()
		w := bufio.NewWriter(io.MultiWriter(file, sum))
		offset, _ := w.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries))))
		for _, e := range entries {
			entry := bytes.NewBuffer(append(entryHeader(e.kind, len(e.data)), e.base...))
			if err := deflate(entry, func(z io.Writer) error { return copyContent(z, Bytes(e.data)) }); err != nil {
				return err
			}
			index.Add(e.hash, uint64(offset), crc32.ChecksumIEEE(entry.Bytes()))
			n, _ := w.Write(entry.Bytes()) // Flush reports the first failure
			offset += n
		}
		if err := w.Flush(); err != nil {
			return err
		}
		name = Hash(sum.Sum(nil))
		_, err := file.Write(name[:])
		return err
	})
	if err != nil {
		return "", err
	}
	defer os.Remove(temp)
	if err := index.OnFooter(name); err != nil {
		return "", err
	}
	tempIndex, err := durable.Temp(dir, "tmp_idx_", 0o444, func(w io.Writer) error {
		idx, err := index.Index()
		if err == nil {
			_, err = idxfile.NewEncoder(w).Encode(idx)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	defer os.Remove(tempIndex)
	d.share(temp)
	d.share(tempIndex)
	// The index goes first: git ignores one without its pack, and go-git fails on the reverse.
	path := filepath.Join(dir, "pack-"+name.String())
	if err := os.Rename(tempIndex, path+".idx"); err != nil {
		return "", err
	}
	if err := os.Rename(temp, path+".pack"); err != nil {
		return "", err
	}
	return path, durable.SyncDir(dir)
}

// verifyPack reads the oldest version through the new index, and finds the size of every other.
func verifyPack(path string, versions []Version) error {
	encoded, err := os.ReadFile(path + ".idx")
	if err != nil {
		return err
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(encoded)).Decode(index); err != nil {
		return err
	}
	file, err := osfs.New(filepath.Dir(path)).Open(filepath.Base(path) + ".pack")
	if err != nil {
		return err
	}
	pack := packfile.NewPackfile(index, nil, file, 0)
	defer pack.Close()
	for _, v := range versions {
		offset, err := index.FindOffset(v.Hash)
		if err != nil {
			return err
		}
		size, err := pack.GetSizeByOffset(offset)
		if err != nil || size != v.Size {
			return errors.Join(fmt.Errorf("object %s has another size", v.Hash), err)
		}
	}
	oldest := versions[len(versions)-1].Hash
	object, err := pack.Get(oldest)
	if err != nil {
		return err
	}
	data, err := readAll(object)
	if hash, _ := BlobHash(Bytes(data)); err == nil && hash != oldest {
		err = fmt.Errorf("object %s has other content", oldest)
	}
	return err
}

func entryHeader(kind plumbing.ObjectType, size int) []byte {
	first := byte(kind)<<4 | byte(size&15)
	if size < 16 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, uint64(size>>4))
}

// prefixDelta is the git delta that makes the first size bytes of a base.
func prefixDelta(base, size int64) []byte {
	const most = 1<<24 - 1 // the most bytes that one instruction can copy
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(base)), uint64(size))
	for offset := int64(0); offset < size; offset += most {
		n := min(most, size-offset)
		delta = append(delta, 0xff) // copy, with four bytes of offset and three of size
		delta = binary.LittleEndian.AppendUint32(delta, uint32(offset))
		delta = append(delta, byte(n), byte(n>>8), byte(n>>16))
	}
	return delta
}

// Packs counts the repository's packs.
func (d Dir) Packs() int { return len(d.packIndexes()) }

func (d Dir) packIndexes() []string {
	names, _ := fs.Glob(os.DirFS(d.Common), "objects/pack/*.idx")
	return names
}

// Repack starts git's own packing, and does not wait for it. It deletes no object.
func (d Dir) Repack() error {
	if !HaveProgram() {
		return nil
	}
	cmd := gitcmd.Command(context.Background(), d.Work, "-c", "pack.threads=1", "-c", "pack.windowMemory=256m", "-c", "core.fsync=pack,pack-metadata",
		"repack", "-d", "-q", "-n", "--geometric=2", "--no-write-bitmap-index")
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
