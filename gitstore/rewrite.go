package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/scrub"
)

// rewriter makes the commits of a purged history. It moves no ref, and writes nothing until it is flushed.
type rewriter struct {
	*session
	scrub *scrub.Scrubber
	// commits maps each commit to its replacement, or to itself if it does not change.
	commits map[git.Hash]git.Commit
	// gone lists the objects that have been replaced, and changed counts the commits among them.
	gone    []git.Hash
	changed int

	versions map[git.Hash]*streamVersion
	longest  []*stream
	// Attached content is read from the blobs that the commits add, and else from the trees or from outside git.
	content map[string]git.Hash
	trees   []git.Hash
	outside []func(hash string) []byte
	failed  error // of reading content
	// remote is the one that a partial clone asks for the files of a purged commit.
	remote string
}

func (s *session) rewriter(scrubber *scrub.Scrubber) *rewriter {
	r := &rewriter{
		session: s, scrub: scrubber, commits: map[git.Hash]git.Commit{{}: {}},
		versions: map[git.Hash]*streamVersion{}, content: map[string]git.Hash{},
	}
	scrubber.Read = r.readContent
	s.Batch()
	return r
}

func (r *rewriter) readContent(hash string) []byte {
	blob := r.content[hash]
	for i := 0; blob.IsZero() && i < len(r.trees); i++ {
		entry, _ := r.Lookup(r.trees[i], layout.Content(hash))
		blob = entry.Hash
	}
	data, err := r.ReadBlob(blob)
	r.failed = cmp.Or(r.failed, err)
	for i := 0; data == nil && i < len(r.outside); i++ {
		data = r.outside[i](hash)
	}
	return data
}

// readUncommitted returns content that only a work tree has, or nil.
func (r *Repo) readUncommitted(hash string) []byte {
	name := layout.Content(hash)
	for _, path := range [...]string{r.path(name), r.sparePath(name)} {
		if data, _ := os.ReadFile(path); isContent(name) && contentIs(name, data) {
			return data
		}
	}
	return nil
}

// change is a commit, with how it differs from its first parent.
type change struct {
	git.Commit
	files git.Changes
}

// survey reads the commits that the tips need rewritten, and returns them with parents first.
func (r *rewriter) survey(ctx context.Context, tips []git.Hash) (changes []change, err error) {
	trees := map[git.Hash]git.Hash{}
	for hash := range r.commits {
		trees[hash] = git.Hash{} // read when it is needed
	}
	for _, tip := range tips {
		if _, seen := trees[tip]; seen {
			continue
		}
		history, err := r.History(tip)
		if err != nil {
			return nil, err
		}
		for _, c := range history {
			if _, seen := trees[c.Hash]; seen {
				continue
			}
			parent := git.Commit{Tree: trees[c.Parent()]}
			if parent.Tree.IsZero() {
				parent, err = r.ReadCommit(c.Parent())
			}
			files, diffErr := r.Diff(parent.Tree, c.Tree)
			if err = cmp.Or(err, diffErr, ctx.Err()); err != nil {
				return nil, err
			}
			trees[c.Hash] = c.Tree
			changes = append(changes, change{c, files})
		}
	}
	for i, c := range slices.Backward(changes) {
		r.repo.progress("reading", len(changes)-i, len(changes))
		for name, entry := range c.files {
			if hash, ok := layout.ContentHash(name); ok && !entry.Hash.IsZero() {
				r.content[hash] = entry.Hash
			} else if isAppendOnly(name) && !entry.Hash.IsZero() {
				err = cmp.Or(err, ctx.Err(), r.addVersion(name, entry.Hash))
			}
		}
	}
	for _, st := range slices.Backward(r.longest) {
		r.scrub.Survey(st.name, st.old)
	}
	return changes, err
}

// rewrite makes the new commits. Content and identities come first, since any line may name their hashes.
func (r *rewriter) rewrite(ctx context.Context, changes []change) error {
	for hash := range r.content {
		r.scrub.Content(hash)
	}
	for _, c := range changes {
		if slices.ContainsFunc(c.files.Paths(), isIdentity) {
			if err := r.rehashIdentity(c.Tree); err != nil {
				return err
			}
		}
	}
	for i, c := range changes {
		r.repo.progress("rewriting", i+1, len(changes))
		if err := cmp.Or(ctx.Err(), r.failed, r.rewriteCommit(c)); err != nil {
			return err
		}
	}
	return r.failed
}

func (r *rewriter) rehashIdentity(tree git.Hash) error {
	entries, err := r.Files(tree, identityDir)
	files := map[string][]byte{}
	for name, entry := range entries {
		data, readErr := r.ReadBlob(entry.Hash)
		files[name], err = data, cmp.Or(err, readErr)
	}
	if err == nil {
		r.scrub.Identity(files)
	}
	return err
}

func (r *rewriter) rewriteCommit(c change) (err error) {
	now, files, derived := c.Commit, git.Changes{}, git.Changes{}
	for _, name := range c.files.Paths() {
		if isDerived(name) && !c.files[name].Hash.IsZero() {
			derived[name] = c.files[name]
		} else if err := r.rewriteFile(name, c.files[name], files); err != nil {
			return err
		}
	}
	if now.Tree, err = r.WriteTree(r.commits[c.Parent()].Tree, files); err != nil {
		return err
	}
	for name, entry := range derived {
		data, err := r.ReadBlob(entry.Hash)
		if err != nil {
			return err
		}
		if derived[name], err = r.store(entry, data, r.derive(name, data, r.streamDiffers(c.Tree, now.Tree, sourceOf(name)))); err != nil {
			return err
		}
	}
	if now.Tree, err = r.WriteTree(now.Tree, derived); err != nil {
		return err
	}
	now.Parents = nil
	for _, parent := range c.Parents {
		now.Parents = append(now.Parents, r.commits[parent].Hash)
	}
	now.Message = r.scrub.Message(cmp.Or(c.Trailer("Run-Id"), c.Short()), c.Message)
	r.scrub.CheckName("git author", c.Author.String())
	r.scrub.CheckName("git author", c.Committer.String())
	if now.Tree != c.Tree || now.Message != c.Message || !slices.Equal(now.Parents, c.Parents) {
		now, err = r.StoreCommit(now)
	}
	r.replace(c.Hash, now)
	return err
}

// replace notes what a commit becomes.
func (r *rewriter) replace(old git.Hash, now git.Commit) {
	r.commits[old] = now
	if old != now.Hash {
		r.scrub.Rename(old.String(), now.Hash.String())
		r.gone = append(r.gone, old)
		r.changed++
	}
}

// sourceOf returns the stream that a derived file is made from.
func sourceOf(name string) string {
	if isDigest(name) {
		return factsKey
	}
	return logKey
}

func (r *rewriter) streamDiffers(old, now git.Hash, key string) bool {
	return r.differs(old, now, key) || key == logKey && r.differs(old, now, segmentsDir)
}

func (r *rewriter) differs(old, now git.Hash, path string) bool {
	was, _ := r.Lookup(old, path)
	is, _ := r.Lookup(now, path)
	return was.Hash != is.Hash
}

// derive returns a snapshot or the digest as it is to be. A snapshot of lines that changed is dropped, as a sync drops it.
func (r *rewriter) derive(name string, data []byte, sourceChanged bool) []byte {
	switch {
	case isDigest(name) && sourceChanged:
		return r.scrub.Digest(name, data)
	case isDigest(name):
		return r.scrub.File(name, data)
	case sourceChanged || r.scrub.Finds(data):
		r.scrub.Found("snapshot", name)
		return nil
	}
	return data
}

// store returns the entry of a file's new data. Nil removes the file.
func (r *rewriter) store(entry git.Entry, old, now []byte) (_ git.Entry, err error) {
	if now == nil {
		return git.Entry{}, nil
	}
	if !bytes.Equal(old, now) {
		entry.Hash, err = r.WriteBlob(git.Bytes(now))
	}
	return entry, err
}

// rewriteFile adds to files what one change of a commit becomes.
func (r *rewriter) rewriteFile(name string, entry git.Entry, files git.Changes) (err error) {
	now := entry
	hash, attached := layout.ContentHash(name)
	var content []byte
	if attached {
		var newHash string
		newHash, content = r.scrub.Content(hash)
		name = layout.Content(newHash)
	}
	switch {
	case entry.Hash.IsZero() || entry.Mode == git.Submodule:
	case isAppendOnly(name):
		now.Hash = r.versions[entry.Hash].rewritten(r.scrub)
	case attached && entry.Hash == r.content[hash]:
		if content != nil {
			now.Hash, err = r.WriteBlob(git.Bytes(content))
		}
	default:
		var data []byte
		if data, err = r.ReadBlob(entry.Hash); err == nil {
			now, err = r.store(entry, data, r.scrub.File(name, data))
		}
	}
	if now.Hash != entry.Hash {
		r.gone = append(r.gone, entry.Hash)
	}
	files[name] = now
	return err
}

// flush makes the new objects durable.
func (r *rewriter) flush() error {
	for _, st := range r.longest {
		if len(st.stored) > 0 {
			slices.SortFunc(st.stored, func(a, b git.Version) int { return cmp.Compare(a.Size, b.Size) })
			r.BatchPrefixes(st.now[:st.stored[len(st.stored)-1].Size], st.stored)
		}
	}
	return r.Flush()
}
