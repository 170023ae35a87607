package service

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/lineage"
)

type why struct {
	Path    string `key:"path,required" help:"a file, or FILE:LINE"`
	Project string `key:"project" help:"the folder that PATH starts from (<DIR>); the working folder by default"`
}

type explained struct {
	Blame project.Blame `json:"blame"`
	*lineage.Report
}

func (why) about() About {
	return reading(Stream, "why PATH[:LINE]", "Explain why a line of code exists", "export/csv.go:42 --project ../shop")
}

func (r why) do(ctx context.Context, c *call) (explained, error) {
	path, line, err := splitLine(r.Project, r.Path)
	if err != nil {
		return explained{}, err
	}
	blame, err := project.Why(ctx, c.graph, path, line)
	if err != nil {
		return explained{}, err
	}
	report, err := lineage.Why(c.graph, blame.Patch)
	return explained{blame, report}, err
}

// splitLine takes :LINE off a path, unless a file has that very name.
func splitLine(dir, place string) (path string, line int, err error) {
	if !filepath.IsAbs(place) {
		place = filepath.Join(dir, place)
	}
	colon := strings.LastIndexByte(place, ':')
	line, notNumber := strconv.Atoi(place[colon+1:])
	if colon < 0 || notNumber != nil || exists(place) {
		return place, 0, nil
	}
	if line < 1 {
		return "", 0, Usage("lines count from 1")
	}
	return place[:colon], line, nil
}

func (why) print(out *screen.Screen, e explained) {
	b := e.Blame
	text := b.Path + " last changed in"
	if b.Line > 0 {
		text = fmt.Sprintf("%s:%d comes from", b.Path, b.Line)
	}
	commit := fmt.Sprintf("%s commit %s (%s).", text, screen.Commit(b.Commit), screen.Short(b.Subject))
	switch {
	case b.Commit == "":
		out.Line("%s an uncommitted edit. Inferred: this patch was made on HEAD, and modifies the file.", text)
	case b.Inferred:
		out.Line("%s Inferred: no patch names that commit, and this one was under way when it was made.", commit)
	default:
		out.Line("%s", commit)
	}
	out.Text("\n" + e.String())
}
