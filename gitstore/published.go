package gitstore

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
)

// A commit that the remote lacks is either new, or one that its owner has
// force-pushed away. Only the remote's past positions tell the two apart. Git
// keeps them in the remote-tracking ref and its reflog, but a fetch moves the
// one and the other expires. So sync also notes the last published commit.

func (r *Repo) publishedPath(up upstream) string {
	return filepath.Join(r.git.Common, "foldlog", "published", fmt.Sprintf("%x", sha256.Sum256([]byte(up.tracking()))))
}

func (r *Repo) readPublished(up upstream) git.Hash {
	text, _ := os.ReadFile(r.publishedPath(up))
	return git.ParseHash(strings.TrimSpace(string(text)))
}

func (r *Repo) notePublished(up upstream, commit git.Hash) error {
	if commit.IsZero() || commit == r.readPublished(up) {
		return nil
	}
	return durable.WriteFile(r.publishedPath(up), []byte(commit.String()+"\n"), 0o666)
}

// withdrawn returns the newest commit of our history that the remote once had
// and now lacks, or the zero Commit. Ahead holds the commits that it lacks.
func (s *session) withdrawn(up upstream, remoteTip git.Hash, ahead []git.Commit) (git.Commit, error) {
	if len(ahead) == 0 {
		return git.Commit{}, nil
	}
	tracked, err := s.Resolve(up.tracking())
	if err != nil {
		return git.Commit{}, err
	}
	seen := s.PastPositions(up.tracking())
	for _, tip := range [...]git.Hash{tracked.Hash, s.repo.readPublished(up)} {
		if tip.IsZero() || tip == remoteTip {
			continue
		}
		// Our history may hold only an ancestor of it. If git has pruned it, our history does not hold it.
		if _, shared, err := s.Since(tip, s.head.Hash); err == nil {
			seen[shared.Hash] = true
		}
	}
	for _, c := range slices.Backward(ahead) {
		if seen[c.Hash] {
			return c, nil
		}
		if len(c.Parents) < 2 || !seen[c.Parents[1]] {
			continue
		}
		pulled, _, err := s.Since(c.Parents[1], remoteTip) // what `git pull` merged in
		if err != nil {
			return git.Commit{}, err
		}
		if len(pulled) > 0 {
			return pulled[len(pulled)-1], nil
		}
	}
	return git.Commit{}, nil
}
