package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Attach adds an artifact to a node: a pointer to evidence that is kept elsewhere.
func (r Recorder) Attach(ctx context.Context, id ID, artifact Artifact) error {
	if err := record.CheckJSON("metadata", artifact.Metadata); err != nil {
		return err
	}
	return r.record(ctx, attachment(id, artifact))
}

func attachment(id ID, a Artifact) record.Pair {
	payload := rawjson.Object{}.Text("node_id", string(id)).Raw("artifact", record.ArtifactJSON(a))
	return record.Pair{Kind: "artifact.attached", Payload: payload, Ops: []envelope.Op{record.Attach(id, a)}, About: id}
}

// AttachContent stores up to 32 MiB in the repo under its SHA-256, so that it
// travels with a clone, and attaches it. It returns the artifact with its URI and
// hash. A store that is no [eventlog.ContentReader] refuses it.
func (r Recorder) AttachContent(ctx context.Context, id ID, artifact Artifact, content io.Reader) (Artifact, error) {
	data, err := io.ReadAll(io.LimitReader(content, record.MaxContentBytes+1))
	if err != nil {
		return Artifact{}, err
	}
	if err := record.CheckJSON("metadata", artifact.Metadata); err != nil {
		return Artifact{}, err
	}
	err = r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		stored, err := prepareContent(t, &artifact, "the attached file", data)
		if err != nil {
			return err
		}
		p := attachment(id, artifact)
		p.Files = []storeapi.File{stored}
		return t.Record(r.by, p)
	})
	return artifact, err
}

// prepareContent checks content, and points the artifact at where it will be.
func prepareContent(t *write.Tx, a *Artifact, name string, data []byte) (storeapi.File, error) {
	if len(data) > record.MaxContentBytes {
		return storeapi.File{}, fmt.Errorf("%w artifact: over the limit of 32 MiB; keep it elsewhere and attach its URI", ErrInvalid)
	}
	data, err := t.Guard().File(name, data)
	return record.PointAt(a, data), err
}

// Content returns what [Recorder.AttachContent] stored, once it has matched the artifact's hash.
func (l *Ledger) Content(a Artifact) ([]byte, error) {
	hash, stored := layout.ContentHash(strings.ToLower(a.URI))
	if !stored || a.URI != layout.Content(a.Hash) || l.store.Content == nil {
		return nil, fmt.Errorf("content of %q %w: it is not stored in the repo", a.URI, ErrNotFound)
	}
	data, err := l.store.Content.ReadFile(a.URI)
	if errors.Is(err, ErrNotFound) && l.source != nil {
		return l.source.Content(a)
	}
	if err != nil {
		return nil, err
	}
	if record.Digest(data) != hash {
		err := fmt.Errorf("%s is %w: it does not match its hash", a.URI, ErrDamaged)
		return nil, remedy.Run(err, "bring back what was committed", "git", "restore", a.URI)
	}
	return data, nil
}
