package gitstore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
)

// Prefix describes the first physical lines of the log, as a snapshot's integrity record does.
type Prefix struct {
	Lines, Events int
	SHA256        string
}

// Prefix hashes the first lines of the log, or all of it if lines is negative.
// Line endings that git converted on checkout count as they are committed.
func (r *Repo) Prefix(lines int) (p Prefix, err error) {
	names, err := r.Segments()
	if err != nil {
		return p, err
	}
	sum, enough := sha256.New(), errors.New("enough")
	for _, name := range names {
		err = r.withContent(name, func(content git.Content) error {
			return envelope.Lines(content, func(line []byte) error {
				if p.Lines == lines {
					return enough
				}
				sum.Write(line)
				p.Lines++
				if !envelope.Blank(envelope.TrimBOM(line)) {
					p.Events++
				}
				return nil
			})
		})
		if errors.Is(err, enough) {
			break
		}
		if err != nil {
			return p, err
		}
	}
	p.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return p, nil
}

// withContent hands over an append-only file as it would be committed.
func (r *Repo) withContent(name string, use func(git.Content) error) error {
	if r.gitErr != nil {
		data, err := r.readFile(name)
		if err != nil {
			return err
		}
		return use(git.Bytes(data))
	}
	return r.do(func(s *session) error {
		g, err := s.growing(name)
		if err != nil {
			return err
		}
		defer g.close()
		return use(git.Prefix(g.content, g.content.Size()))
	})
}

func isSnapshot(name string) bool {
	matched, _ := path.Match(snapshotsDir+"/*/graph.json", name)
	return matched
}

// Snapshots lists the paths of the repo's snapshots.
func (r *Repo) Snapshots() ([]string, error) {
	return fs.Glob(os.DirFS(r.root), snapshotsDir+"/*/graph.json")
}

// EndLine gives the log's last line its newline, if it lacks one, so that a
// hash of the log stays the hash of a prefix of whole lines.
func (w *writer) EndLine() error {
	names, err := w.repo.Segments()
	if err != nil {
		return err
	}
	last := names[len(names)-1]
	return w.repo.withContent(last, func(content git.Content) error {
		end := []byte{'\n'}
		_, _ = content.ReadAt(end, content.Size()-1)
		if bytes.Equal(end, []byte{'\n'}) {
			return nil
		}
		return appendFile(w.repo.path(last), []byte{'\n'})
	})
}
