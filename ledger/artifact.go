package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// maxArtifactBytes stays well below the size at which git hosts refuse a file.
const maxArtifactBytes = 32 << 20

func artifactJSON(a Artifact) []byte {
	data, _ := a.MarshalJSON()
	return data
}

// Attach adds an artifact to a node: a pointer to evidence that is kept elsewhere.
func (r Recorder) Attach(ctx context.Context, id ID, artifact Artifact) error {
	if err := checkJSON("metadata", artifact.Metadata); err != nil {
		return err
	}
	return r.record(ctx, attachment(id, artifact))
}

func attachment(id ID, a Artifact) pair {
	payload := rawjson.Object{}.Text("node_id", string(id)).Raw("artifact", artifactJSON(a))
	return pair{kind: "artifact.attached", payload: payload, ops: []envelope.Op{AttachArtifact(id, a).op}, about: id}
}

// AttachContent stores up to 32 MiB in the repo under its SHA-256, so that it
// travels with a clone, and attaches it. It returns the artifact with its URI and hash.
func (r Recorder) AttachContent(ctx context.Context, id ID, artifact Artifact, content io.Reader) (Artifact, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxArtifactBytes+1))
	if err != nil {
		return Artifact{}, err
	} else if err := checkJSON("metadata", artifact.Metadata); err != nil {
		return Artifact{}, err
	}
	err = r.ledger.submit(ctx, func(t *tx) error {
		stored, err := t.prepareContent(&artifact, "the attached file", data)
		if err != nil {
			return err
		}
		p := attachment(id, artifact)
		p.files = []plumbing.File{stored}
		return t.record(r, p)
	})
	return artifact, err
}

// prepareContent checks content, and points the artifact at where it will be.
func (t *tx) prepareContent(a *Artifact, name string, data []byte) (plumbing.File, error) {
	if len(data) > maxArtifactBytes {
		return plumbing.File{}, fmt.Errorf("%w artifact: over the limit of 32 MiB; keep it elsewhere and attach its URI", ErrInvalid)
	}
	data, err := t.guard().File(name, data)
	return pointAt(a, data), err
}

func pointAt(a *Artifact, data []byte) plumbing.File {
	a.Hash = digest(data)
	a.URI = contentPath(a.Hash)
	return plumbing.File{Path: a.URI, Data: data}
}

func contentPath(hash string) string { return layout.Content(hash) }

// store writes the files of a record before the record that names them.
func (t *tx) store(files []plumbing.File) error {
	for _, f := range files {
		if w, ok := t.writer.(interface{ Put(string, []byte) error }); !ok {
			t.ledger.contents.Store(f.Path, f.Data)
		} else if err := w.Put(f.Path, f.Data); err != nil {
			return err
		}
	}
	return nil
}

// Content returns what [Recorder.AttachContent] stored, once it has matched the artifact's hash.
func (l *Ledger) Content(a Artifact) ([]byte, error) {
	want, err := hex.DecodeString(a.Hash)
	if err != nil || len(want) != sha256.Size || a.URI != contentPath(a.Hash) {
		return nil, fmt.Errorf("content of %q %w: it is not stored in the repo", a.URI, ErrNotFound)
	}
	var data []byte
	if kept, ok := l.contents.Load(a.URI); ok {
		data = append(data, kept.([]byte)...)
	} else if l.source != nil {
		return l.source.Content(a)
	} else if files, ok := l.store.(interface{ ReadFile(string) ([]byte, error) }); !ok {
		return nil, fmt.Errorf("content of %q %w", a.URI, ErrNotFound)
	} else if data, err = files.ReadFile(a.URI); err != nil {
		return nil, err
	}
	if sha256.Sum256(data) != [sha256.Size]byte(want) {
		err := fmt.Errorf("%s is %w: it does not match its hash", a.URI, ErrDamaged)
		return nil, remedy.Run(err, "bring back what was committed", "git", "restore", a.URI)
	}
	return data, nil
}
