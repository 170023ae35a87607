package index

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

// Kept is what a reader has worked out from the first events of a log, and keeps beside the checkpoint.
type Kept struct {
	KeptOf
	Parts [][]byte // each is aligned for any record, and has some room to grow
}

// KeptOf says what a [Kept] was made from.
type KeptOf struct {
	Version  uint32 // the reader's own
	Events   uint32
	Checksum uint64 // of the last of those events
}

// keptHeader starts the file. The parts follow it, and then a hash of all that came before.
type keptHeader struct {
	LayerVersion uint64 // the numbers of names depend on it
	KeptOf
	Parts uint64
	Sizes [8]uint64
}

func (c *checkpoint) keptPath() string { return filepath.Join(c.dir, "summary") }

// Kept returns what was last kept, if it is whole and usable accepts it.
func (ix *Index) Kept(usable func(KeptOf) bool) (Kept, bool) {
	if ix.saved.dir == "" {
		return Kept{}, false
	}
	file, err := os.OpenInRoot(filepath.Split(ix.saved.keptPath()))
	if err != nil {
		return Kept{}, false
	}
	defer file.Close()
	info, err := file.Stat()
	hash := xxhash.New()
	hashed := io.TeeReader(file, hash)
	var h keptHeader
	err = errors.Join(err, binary.Read(hashed, binary.NativeEndian, &h))
	if err != nil || h.LayerVersion != layerVersion || h.Parts > uint64(len(h.Sizes)) || !usable(h.KeptOf) {
		return Kept{}, false
	}
	k := Kept{KeptOf: h.KeptOf}
	for _, size := range h.Sizes[:h.Parts] {
		if size > uint64(info.Size()) {
			return Kept{}, false
		}
		part := bytesOf(make([]uint64, size/7+8))[:size]
		_, failed := io.ReadFull(hashed, part)
		k.Parts, err = append(k.Parts, part), errors.Join(err, failed)
	}
	var sum uint64
	err = errors.Join(err, binary.Read(file, binary.NativeEndian, &sum))
	return k, err == nil && sum == hash.Sum64()
}

// Keeps reports whether Keep would store what was made from so many events.
// What was made from an earlier state than the checkpoint's would replace something better.
func (ix *Index) Keeps(events uint32) bool {
	return ix.saved.bottom.Load() != 0 && events >= ix.top.base.Events
}

// Keep replaces what is kept, unless the checkpoint on disk is no longer this index's.
// So a process that has outlived a purge cannot put purged text back.
func (ix *Index) Keep(k Kept) error {
	c := &ix.saved
	temp, err := os.CreateTemp(c.dir, "new-*")
	if err != nil {
		return err
	}
	// If the folder is removed after this check, the new file goes with it.
	err = c.checkBottom()
	if err == nil {
		err = k.write(temp)
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		_ = os.Remove(c.keptPath()) // as in Save
		err = os.Rename(temp.Name(), c.keptPath())
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

func (c *checkpoint) checkBottom() error {
	l, err := openLayer(c.path(0))
	if err != nil {
		return err
	}
	if l.ID != c.bottom.Load() {
		err = errors.New("the checkpoint was replaced")
	}
	return errors.Join(err, l.file.Close())
}

func (k Kept) write(w io.Writer) error {
	h := keptHeader{LayerVersion: layerVersion, KeptOf: k.KeptOf, Parts: uint64(len(k.Parts))}
	for i, part := range k.Parts {
		h.Sizes[i] = uint64(len(part))
	}
	hash := xxhash.New()
	hashed := io.MultiWriter(w, hash)
	err := binary.Write(hashed, binary.NativeEndian, h)
	for _, part := range k.Parts {
		_, failed := hashed.Write(part)
		err = errors.Join(err, failed)
	}
	return errors.Join(err, binary.Write(w, binary.NativeEndian, hash.Sum64()))
}
