package service

import (
	"context"
	"path"
	"path/filepath"

	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type catShared struct {
	Path string `key:"path,required" help:"the file, from the agent repo's top"`
}

type sharedFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func (catShared) about() About {
	return About{Usage: "store cat PATH", Help: "Print a shared skill, rule or identity file, for a worker with no repo", Example: ".agent/policies.toml", Caller: Stream, Reads: true}
}

func (r catShared) do(ctx context.Context, c *call) (sharedFile, error) {
	store, err := c.connectToKnown(ctx)
	if err != nil {
		return sharedFile{}, err
	}
	defer store.Close()
	data, err := store.ReadFile(path.Clean(filepath.ToSlash(r.Path)))
	return sharedFile{r.Path, string(data)}, err
}

func (catShared) print(out *screen.Screen, f sharedFile) { out.Content([]byte(f.Text)) }
