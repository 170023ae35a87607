package service

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

type explainLine struct {
	Path    string `key:"path,required" model:"a file of the project, or FILE:LINE" help:"a file, or FILE:LINE"`
	Project string `key:"project" closed:"you cannot name a folder for foldlog to read" help:"the folder that PATH starts from (<DIR>); the working folder by default"`
	All     bool   `key:"all" model:"add the whole lineage of the patch" help:"add the whole lineage of the patch"`
}

type explained struct {
	why.Answer
	*lineage.Report
}

func (explainLine) about() About {
	return reading(Model, "why PATH[:LINE]", "Explain why a line of code exists", "export/csv.go:42 --project ../shop")
}

func (r explainLine) do(ctx context.Context, c *call) (e explained, err error) {
	path, line, err := splitLine(c.placeOf(r.Project, r.Path))
	if err == nil {
		err = c.mayRead(path)
	}
	if err != nil {
		return e, err
	}
	e.Answer, err = why.Line(ctx, c.whySource(), path, line)
	if err == nil && (r.All || !c.scope.Printed) {
		e.Report, err = lineage.Why(c.graph, e.Blame.Patch)
	}
	return e, err
}

func (r explainLine) print(out *screen.Screen, e explained) {
	out.Text(e.Answer.String())
	if r.All {
		out.Text("\n" + e.Report.String())
	}
}

// placeOf returns a path as seen from a folder, or else from the service's project.
func (c *call) placeOf(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmp.Or(dir, c.Project), path)
}

// mayRead keeps a model to the files of its project, which is the working folder if none was named.
func (c *call) mayRead(path string) error {
	if c.Caller != Model {
		return nil
	}
	resolve := func(path string) string {
		path, _ = filepath.Abs(path)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
		dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // of a file that is deleted
		return filepath.Join(cmp.Or(dir, filepath.Dir(path)), filepath.Base(path))
	}
	if inside, err := filepath.Rel(resolve(c.Project), resolve(path)); err != nil || !filepath.IsLocal(inside) {
		return fmt.Errorf("%w: %.200q is outside the project", ledger.ErrDenied, path)
	}
	return nil
}

func (c *call) whySource() why.Source {
	// An answer names no goal, and finding those in commits would open the agent repo's history.
	source := why.Source{Graph: c.graph.WithGoals(func() map[ledger.ID]ledger.ID { return nil }), Content: c.ledger.Content}
	if c.scope.At == "" && !c.NoCache {
		source.Cache = c.ledger.CacheDir()
	}
	return source
}

// splitLine takes :LINE off a path, unless a file has that very name.
func splitLine(place string) (path string, line int, err error) {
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
