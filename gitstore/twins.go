package gitstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/scrub"
)

// A purge publishes no list of the commits that it replaced, since an old hash
// would confirm a guess at the text. But a commit and its replacement are twins:
// they have the same author, committer and times, and differ only by marks.

type signatures struct {
	author, committer  string
	written, committed int64
}

func signaturesOf(c git.Commit) signatures {
	return signatures{c.Author.String(), c.Committer.String(), c.Author.When.Unix(), c.Committer.When.Unix()}
}

// learn works out a purge by comparing the stale histories, from before it, with the purged ones, which are not rewritten again.
func (r *rewriter) learn(ctx context.Context, stale, purged []git.Hash) error {
	candidates := map[signatures][]git.Commit{}
	for _, tip := range purged {
		for c, err := range r.Ancestors(tip) {
			if err != nil {
				return err
			}
			if _, known := r.commits[c.Hash]; !known {
				r.commits[c.Hash] = c
				candidates[signaturesOf(c)] = append(candidates[signaturesOf(c)], c)
			}
		}
		r.trees = append(r.trees, r.commits[tip].Tree)
	}
	for _, tip := range stale {
		for c, err := range r.Ancestors(tip) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if c.Hash == tip {
				r.trees = append(r.trees, c.Tree)
			}
			if err := r.findTwin(ctx, c, candidates[signaturesOf(c)]); err != nil {
				return err
			}
		}
	}
	for _, tip := range purged {
		after, err := r.streams(r.commits[tip].Tree)
		content, filesErr := r.Files(r.commits[tip].Tree, layout.ContentDir)
		if err = cmp.Or(err, filesErr, r.learnRecords(stale, after)); err != nil {
			return err
		}
		for name := range content {
			if hash, ok := layout.ContentHash(name); ok {
				r.scrub.LearnContent(hash, hash)
			}
		}
	}
	return nil
}

// learnRecords learns from the records that the stale tips have in other commits, as after a merge.
func (r *rewriter) learnRecords(stale []git.Hash, after appended) error {
	for _, tip := range stale {
		if _, known := r.commits[tip]; known {
			continue
		}
		c, err := r.ReadCommit(tip)
		before, readErr := r.streams(c.Tree)
		if err = cmp.Or(err, readErr); err != nil {
			return err
		}
		for _, key := range recordKeys {
			r.scrub.LearnByID(key, before[key], after[key])
		}
	}
	return nil
}

// findTwin pairs a commit, and with it all of its ancestors, if one of the candidates is its twin.
func (r *rewriter) findTwin(ctx context.Context, c git.Commit, candidates []git.Commit) error {
	if _, known := r.commits[c.Hash]; known {
		return nil
	}
	for _, candidate := range candidates {
		pairs, err := r.pairAncestors(c, candidate)
		if err != nil {
			return err
		}
		if pairs == nil {
			continue
		}
		if r.remote != "" {
			if err := r.Complete(ctx, r.remote, candidate.Hash); err != nil {
				return err
			}
		}
		same, err := r.sameFiles(c, candidate)
		if err != nil {
			return err
		}
		if same {
			return r.learnTwins(pairs)
		}
	}
	return nil
}

// pairAncestors pairs two histories commit by commit, as far as they are not known. It returns nil if their shapes differ.
func (r *rewriter) pairAncestors(old, now git.Commit) (pairs [][2]git.Commit, err error) {
	edge, err := r.Shallow()
	paired := map[git.Hash]git.Hash{}
	pairs = [][2]git.Commit{{old, now}}
	for i := 0; err == nil && i < len(pairs); i++ {
		old, now = pairs[i][0], pairs[i][1]
		if signaturesOf(old) != signaturesOf(now) || !scrub.SameText([]byte(old.Message), []byte(now.Message)) {
			return nil, nil
		}
		if slices.Contains(edge, old.Hash) || slices.Contains(edge, now.Hash) {
			continue
		}
		if len(old.Parents) != len(now.Parents) {
			return nil, nil
		}
		for k, hash := range old.Parents {
			twin := cmp.Or(r.commits[hash].Hash, paired[hash])
			if twin.IsZero() {
				var parent git.Commit
				parent, err = r.ReadCommit(hash)
				paired[hash] = now.Parents[k]
				pairs = append(pairs, [2]git.Commit{parent, r.commits[now.Parents[k]]})
			} else if twin != now.Parents[k] {
				return nil, nil
			}
		}
	}
	return pairs, err
}

// eachDifference visits the files that two commits have in different versions, in order. An absent one is nil.
func (r *rewriter) eachDifference(old, now git.Commit, wanted func(name string, was git.Hash) bool, visit func(name string, was, is []byte)) error {
	files, err := r.Diff(old.Tree, now.Tree)
	for _, name := range files.Paths() {
		entry, lookupErr := r.Lookup(old.Tree, name)
		if err = cmp.Or(err, lookupErr); err != nil || isDerived(name) || isContent(name) || !wanted(name, entry.Hash) {
			continue
		}
		if r.neverFetched(entry.Hash) || r.neverFetched(files[name].Hash) {
			continue
		}
		was, oldErr := r.ReadBlob(entry.Hash)
		is, newErr := r.ReadBlob(files[name].Hash)
		if err = cmp.Or(oldErr, newErr); err == nil {
			visit(name, was, is)
		}
	}
	return err
}

// neverFetched reports a file that a partial clone lacks. The remote may no longer have it.
func (r *rewriter) neverFetched(blob git.Hash) bool {
	return !blob.IsZero() && !r.Has(blob) && r.IsPartial()
}

// sameFiles reports whether two commits hold the same records and files, apart from what a purge does.
func (r *rewriter) sameFiles(old, now git.Commit) (bool, error) {
	same := true
	err := r.eachDifference(old, now, func(string, git.Hash) bool { return same }, func(name string, was, is []byte) {
		if isAppendOnly(name) {
			same = scrub.SameStream(name, was, is)
		} else {
			same = was != nil && is != nil && scrub.SameText(was, is)
		}
	})
	return same, err
}

// learnTwins learns from pairs of twins. The first is the newest, and so has every line.
func (r *rewriter) learnTwins(pairs [][2]git.Commit) error {
	for _, pair := range pairs {
		r.replace(pair[0].Hash, pair[1])
	}
	old, now := pairs[0][0], pairs[0][1]
	r.trees = append(r.trees, old.Tree, now.Tree)
	before, err := r.streams(old.Tree)
	after, afterErr := r.streams(now.Tree)
	if r.IsPartial() && err != nil { // it never had these lines, so it has none of them to purge
		before, err = nil, nil
	}
	if err = cmp.Or(err, afterErr); err != nil {
		return err
	}
	for _, key := range [...]string{logKey, factsKey, journalPath} {
		r.scrub.LearnStream(key, before[key], after[key])
	}
	seen := map[git.Hash]bool{}
	for i, pair := range pairs {
		r.scrub.LearnFile([]byte(pair[0].Message), []byte(pair[1].Message))
		isNew := func(name string, was git.Hash) bool {
			defer func() { seen[was] = true }()
			return !seen[was] && !isStream(name) && (i == 0 || !isAppendOnly(name))
		}
		err := r.eachDifference(pair[0], pair[1], isNew, func(name string, was, is []byte) {
			if isAppendOnly(name) {
				r.scrub.LearnStream(name, was, is)
			} else {
				r.scrub.LearnFile(was, is)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
