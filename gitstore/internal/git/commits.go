package git

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Commit is a decoded commit. The zero Commit stands for the state before the first.
type Commit struct {
	Hash, Tree        Hash
	Parents           []Hash
	Author, Committer Signature
	Message           string
}

// Short returns the commit's abbreviated name.
func (c Commit) Short() string { return c.Hash.String()[:10] }

// Parent returns the first parent, or the zero Hash.
func (c Commit) Parent() Hash {
	if len(c.Parents) == 0 {
		return Hash{}
	}
	return c.Parents[0]
}

// Trailer returns the value of a key in the message's last paragraph.
func (c Commit) Trailer(key string) string {
	message := strings.TrimSpace(c.Message)
	if i := strings.LastIndex(message, "\n\n"); i >= 0 {
		for line := range strings.Lines(message[i:]) {
			if value, ok := strings.CutPrefix(line, key+":"); ok {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}

// ReadCommit returns a commit; the zero Hash gives the zero Commit.
func (r *Repo) ReadCommit(h Hash) (Commit, error) {
	if h.IsZero() {
		return Commit{}, nil
	}
	c, err := object.GetCommit(r.store, h)
	if err != nil {
		return Commit{}, r.explainMissing(fmt.Errorf("reading git commit %s: %w", h, err))
	}
	return Commit{Hash: h, Tree: c.TreeHash, Parents: c.ParentHashes, Author: c.Author, Committer: c.Committer, Message: c.Message}, nil
}

// WriteCommit stores a child of parent with the changes applied. No ref moves.
func (r *Repo) WriteCommit(parent Commit, changes Changes, author Signature, message string) (Commit, error) {
	tree, err := r.WriteTree(parent.Tree, changes)
	if err != nil {
		return Commit{}, err
	}
	c := Commit{Tree: tree, Author: author, Committer: r.signature("committer", r.Author(author.Name)), Message: message}
	if !parent.Hash.IsZero() {
		c.Parents = []Hash{parent.Hash}
	}
	return r.StoreCommit(c)
}

// Shallow returns the commits whose parents a shallow clone left out.
func (r *Repo) Shallow() ([]Hash, error) { return r.store.Shallow() }

// Ancestors yields tip and every commit that it reaches, the latest first. The
// edge of a shallow clone has no parents. An error is the last thing yielded.
func (r *Repo) Ancestors(tip Hash) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		edge, err := r.Shallow()
		if err != nil {
			yield(Commit{}, err)
			return
		}
		var queue []Commit // the latest last
		seen := map[Hash]bool{{}: true}
		for next := []Hash{tip}; ; {
			for _, h := range next {
				if seen[h] {
					continue
				}
				c, err := r.ReadCommit(h)
				if err != nil {
					yield(Commit{}, err)
					return
				}
				seen[h] = true
				queue = append(queue, c)
			}
			if len(queue) == 0 {
				return
			}
			slices.SortStableFunc(queue, func(a, b Commit) int { return a.Committer.When.Compare(b.Committer.When) })
			c := queue[len(queue)-1]
			queue = queue[:len(queue)-1]
			if slices.Contains(edge, c.Hash) {
				c.Parents = nil
			}
			if !yield(c, nil) {
				return
			}
			next = c.Parents
		}
	}
}

// History returns tip and its ancestors, oldest first and parents before children.
func (r *Repo) History(tip Hash) ([]Commit, error) {
	commits, children := map[Hash]Commit{}, map[Hash]int{}
	for c, err := range r.Ancestors(tip) {
		if err != nil {
			return nil, err
		}
		commits[c.Hash] = c
		for _, parent := range c.Parents {
			children[parent]++
		}
	}
	var history []Commit
	for ready := []Commit{commits[tip]}; len(history) < len(commits); {
		slices.SortStableFunc(ready, func(a, b Commit) int { return a.Committer.When.Compare(b.Committer.When) })
		c := ready[len(ready)-1]
		ready, history = ready[:len(ready)-1], append(history, c)
		for _, parent := range c.Parents {
			children[parent]--
			if children[parent] == 0 {
				ready = append(ready, commits[parent])
			}
		}
	}
	slices.Reverse(history)
	return history, nil
}

// Since returns the commits that ours has and theirs lacks, oldest first, and
// the newest commit of both: the zero Commit if they share none. It walks both
// histories in step, so its cost follows how far they differ.
func (r *Repo) Since(ours, theirs Hash) (ahead []Commit, base Commit, err error) {
	nextTheirs, stop := iter.Pull2(r.Ancestors(theirs))
	defer stop()
	edge, err := r.Shallow()
	inTheirs, inOurs := map[Hash]bool{}, map[Hash]int{}
	for next, more := ours, true; err == nil && (more || !next.IsZero()); {
		var c Commit
		met := Hash{}
		c, err, more = nextTheirs()
		if more && err == nil {
			inTheirs[c.Hash] = true
			if inOurs[c.Hash] > 0 {
				met = c.Hash
			}
		}
		if err == nil && met.IsZero() && !next.IsZero() {
			c, err = r.ReadCommit(next)
			ahead = append(ahead, c)
			inOurs[c.Hash] = len(ahead)
			if inTheirs[c.Hash] {
				met = c.Hash
			}
			next = c.Parent()
			if slices.Contains(edge, c.Hash) {
				next = Hash{}
			}
		}
		if !met.IsZero() {
			base, ahead = ahead[inOurs[met]-1], ahead[:inOurs[met]-1]
			break
		}
	}
	slices.Reverse(ahead)
	return ahead, base, err
}

// ParseHash reads an object's name.
func ParseHash(text string) Hash { return plumbing.NewHash(text) }
