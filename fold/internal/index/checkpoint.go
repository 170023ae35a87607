package index

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// checkpoint is where an index's layers are kept: layer-0, layer-1 and so on,
// each naming the one below it.
type checkpoint struct {
	dir       string
	layers    []*fileLayer
	bottom    atomic.Uint64 // the id of the layer-0 that the index was opened with, or has written since
	discarded atomic.Bool
}

func (c *checkpoint) path(n int) string { return filepath.Join(c.dir, "layer-"+strconv.Itoa(n)) }

func (c *checkpoint) discard() {
	c.discarded.Store(true)
	c.removeFrom(0)
}

func (c *checkpoint) removeFrom(n int) {
	for os.Remove(c.path(n)) == nil {
		n++
	}
}

// Open returns an index over the layers in dir, and the state that was saved
// with the highest. It uses the most layers whose state usable accepts; with
// none, the index is empty and the state nil. Save writes to the same folder.
func Open(dir string, usable func(state []byte) bool) (*Index, []byte) {
	ix := New()
	c := &ix.saved
	c.dir = dir
	for parent := uint64(0); ; parent = c.layers[len(c.layers)-1].ID {
		l, err := openLayer(c.path(len(c.layers)))
		if err != nil {
			break
		}
		if l.Parent != parent {
			_ = l.file.Close()
			break
		}
		c.layers = append(c.layers, l)
	}
	keep := len(c.layers)
	for keep > 0 && !usable(c.layers[keep-1].state) {
		keep--
	}
	for _, l := range c.layers[keep:] {
		_ = l.file.Close()
	}
	c.layers = slices.Clip(c.layers[:keep])
	if keep == 0 {
		return ix, nil
	}
	lower := make([]layer, keep)
	for i, l := range c.layers {
		lower[i] = l
	}
	ix.lower.Store(&lower)
	c.bottom.Store(c.layers[0].ID)
	ix.top.base = c.layers[keep-1].End
	return ix, c.layers[keep-1].state
}

// Unsaved returns how many events lie above the layers that the index was opened with.
func (ix *Index) Unsaved() int { return int(ix.top.events.n) }

// Save writes those events as a layer, with the caller's state. It may take the place of some below it.
func (ix *Index) Save(state []byte) error {
	c := &ix.saved
	if c.dir == "" || c.discarded.Load() {
		return nil
	}
	keep, top := ix.worthKeeping(), &ix.top
	if keep < len(c.layers) {
		top = ix.merge(c.layers[keep:])
	}
	if c.discarded.Load() { // the merge came upon a damaged page
		return nil
	}
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return err
	}
	c.sweep()
	var parent uint64
	if keep > 0 {
		parent = c.layers[keep-1].ID
	}
	temp, err := os.CreateTemp(c.dir, "new-*")
	if err != nil {
		return err
	}
	id := rand.Uint64()
	if err = errors.Join(writeLayer(temp, top, id, parent, state), temp.Close()); err == nil {
		// Removing the old layer first avoids the flush that ext4 forces on a rename over a file.
		c.removeFrom(keep)
		err = os.Rename(temp.Name(), c.path(keep))
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	if keep == 0 {
		c.bottom.Store(id)
	}
	return nil
}

// sweep removes what killed processes left half written.
func (c *checkpoint) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if abandoned, _ := filepath.Match("new-*", entry.Name()); abandoned {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(filepath.Join(c.dir, entry.Name()))
			}
		}
	}
}
