package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/conformance"
)

type check struct {
	Dir string `key:"dir" help:"the agent repo"`
}

type checked conformance.Report

func (c checked) ExitCode() int {
	if conformance.Report(c).Passed() {
		return 0
	}
	return 1
}

func (check) about() About {
	return About{Usage: "check [DIR]", Help: "Run the seven conformance checks", Caller: Stream, Reads: true, git: needsRepo}
}

func (r check) do(ctx context.Context, c *call) (_ checked, err error) {
	if r.Dir == "" {
		if r.Dir, err = c.repoDir(); err != nil {
			return nil, err
		}
	}
	report, err := conformance.Options{Progress: c.Progress}.Check(ctx, r.Dir)
	return checked(report), err
}

func (check) print(out *screen.Screen, report checked) {
	passed := 0
	for _, r := range report {
		verdict := "FAIL"
		if r.Passed {
			verdict = "pass"
			passed++
		}
		out.Line("%s  %d %s", verdict, r.Number, r.Name)
		for _, failure := range r.Failures {
			out.Line("        %s", failure)
		}
		for _, note := range r.Notes {
			out.Line("        note: %s", note)
		}
	}
	out.Line("%d of %d checks passed", passed, len(report))
}
