package service

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

type attach struct {
	ID       ledger.ID       `key:"id,required" model:"" help:"the node"`
	Kind     string          `key:"kind,required" model:"" help:"what it is, such as log or git.diff"`
	URI      string          `key:"uri,model-required" model:"" help:"where it is kept"`
	File     string          `key:"file" closed:"you cannot name a file or a folder for foldlog to read" help:"a <FILE> to store in the repo, in place of a uri"`
	Content  *string         `key:"content,stdin" help:"a <TEXT> to store in the repo, or - for stdin"`
	Base64   *string         `key:"base64" help:"bytes to store in the repo, in <BASE64>"`
	Hash     string          `key:"hash" model:"" help:"the hash of what the uri names"`
	Summary  string          `key:"summary" model:"" help:"the rest of what there is to say"`
	Metadata json.RawMessage `key:"metadata" model:"more to keep with it, as an object" help:"more to keep with it, as <JSON>"`
}

func (attach) about() About {
	return recording(Model, "attach ID", "Attach evidence to a node", `"$eval" --kind log --file test-output.txt`)
}

func (r attach) permit(c *call) error {
	if r.Kind == fold.CommitArtifact {
		return pin{ID: r.ID}.permit(c)
	}
	return c.mayChange(r.ID)
}

func (r attach) do(ctx context.Context, c *call) (Reply, error) {
	if countTrue(r.URI != "", r.File != "", r.Content != nil, r.Base64 != nil) != 1 {
		return Reply{}, form.Invalid("attach needs exactly one of uri, file, content and base64")
	}
	artifact := ledger.Artifact{Kind: r.Kind, URI: r.URI, Hash: r.Hash, Summary: r.Summary, Metadata: r.Metadata}
	if r.URI != "" {
		return reply(r.ID, c.recorder.Attach(ctx, r.ID, artifact))
	}
	content, err := r.open()
	if err != nil {
		return Reply{}, err
	}
	defer content.Close()
	artifact, err = c.recorder.AttachContent(ctx, r.ID, artifact, content)
	return Reply{ID: r.ID, URI: artifact.URI, Hash: artifact.Hash}, err
}

func (r attach) open() (io.ReadCloser, error) {
	switch {
	case r.Content != nil:
		return io.NopCloser(strings.NewReader(*r.Content)), nil
	case r.Base64 != nil:
		data, err := base64.StdEncoding.DecodeString(*r.Base64)
		if err != nil {
			return nil, form.Invalid("%w", err)
		}
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return os.Open(r.File)
}

func (attach) print(out *screen.Screen, r Reply) {
	if r.URI != "" {
		out.Line("%s", r.URI)
	}
}

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
