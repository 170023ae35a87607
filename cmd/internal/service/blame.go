package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/why"
)

type blame struct {
	Path    string `key:"path,required" model:"a file of the project" help:"a file"`
	Project string `key:"project" closed:"you cannot name a folder for foldlog to read" help:"the folder that PATH starts from (<DIR>); the working folder by default"`
}

func (blame) about() About {
	return reading(Model, "blame PATH", "Show which request each part of a file was written for", "export/csv.go")
}

func (r blame) do(ctx context.Context, c *call) ([]why.Range, error) {
	path := c.placeOf(r.Project, r.Path)
	if err := c.mayRead(path); err != nil {
		return nil, err
	}
	return why.File(ctx, c.whySource(), path)
}

func (blame) print(out *screen.Screen, ranges []why.Range) { out.Text(why.Table(ranges)) }
