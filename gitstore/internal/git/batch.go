package git

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// batch holds new objects in memory, so that a whole history costs one pack and one fsync.
type batch struct {
	entries []packEntry
	has     map[Hash]bool
	trees   map[Hash][]byte
}

func (b *batch) add(e packEntry) {
	if !b.has[e.hash] {
		b.has[e.hash] = true
		b.entries = append(b.entries, e)
	}
}

// Batch keeps what is written from now on in memory, until Flush. Of that, only trees can be read back.
func (r *Repo) Batch() { r.batch = &batch{has: map[Hash]bool{}, trees: map[Hash][]byte{}} }

// BatchPrefixes adds blobs that are prefixes of content. The last is all of it.
func (r *Repo) BatchPrefixes(content []byte, versions []Version) {
	base := versions[len(versions)-1]
	r.batch.add(packEntry{hash: base.Hash, kind: plumbing.BlobObject, data: content})
	for _, v := range versions {
		if v.Size == 0 { // git refuses a delta that copies nothing
			r.batch.add(packEntry{hash: v.Hash, kind: plumbing.BlobObject})
		}
		r.batch.add(prefixEntry(base, v))
	}
}

// Flush makes the batch durable, if there is one, and ends it.
func (r *Repo) Flush() error {
	pending := r.batch
	r.batch = nil
	if pending == nil || len(pending.entries) == 0 {
		return nil
	}
	_, err := r.writeEntries(pending.entries)
	r.store.Reindex()
	return err
}

func (b *batch) write(kind plumbing.ObjectType, c Content) (Hash, error) {
	data := make([]byte, c.Size())
	if n, err := c.ReadAt(data, 0); n < len(data) {
		return Hash{}, err
	}
	hash := plumbing.ComputeHash(kind, data)
	b.add(packEntry{hash: hash, kind: kind, data: data})
	if kind == plumbing.TreeObject {
		b.trees[hash] = data
	}
	return hash, nil
}

// readTree reads a tree from the batch, or else from the repository.
func (r *Repo) readTree(h Hash) (*object.Tree, error) {
	if r.batch == nil || !r.batch.has[h] {
		return object.GetTree(r.store, h)
	}
	var encoded plumbing.MemoryObject
	encoded.SetType(plumbing.TreeObject)
	_, _ = encoded.Write(r.batch.trees[h]) // memory takes every write
	return object.DecodeTree(r.store, &encoded)
}

// StoreCommit stores a commit as it is given, with no signature, and returns it with its name.
func (r *Repo) StoreCommit(c Commit) (_ Commit, err error) {
	c.Hash, err = r.writeObject(&object.Commit{TreeHash: c.Tree, ParentHashes: c.Parents, Author: c.Author, Committer: c.Committer, Message: c.Message})
	return c, err
}

// Follow stores a chain of commits after c, with its files and its author, and returns the last.
func (r *Repo) Follow(c Commit, messages []string) (_ Commit, err error) {
	r.Batch()
	for _, message := range messages {
		c.Parents, c.Message = []Hash{c.Hash}, message
		if c, err = r.StoreCommit(c); err != nil {
			r.batch = nil
			return Commit{}, err
		}
	}
	return c, r.Flush()
}
