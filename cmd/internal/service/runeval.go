package service

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

type runEval struct {
	Command []string  `key:"command,required"`
	Patch   ledger.ID `key:"patch" help:"the <ID> of the patch; without it, the eval needs a run"`
	Project string    `key:"project" help:"the folder to run it in (<DIR>); the working folder by default"`
	ID      ledger.ID `key:"id" help:"the <ID> to give it; once it has a result, a repeat runs nothing and exits as it did"`
	Score   string    `key:"score" help:"its <SCORE>: a number, or a regular expression whose last match in the output is one, such as 'accuracy: (\\S+)'"`
}

type evaluated struct{ ledger.EvalResult }

func (e evaluated) ExitCode() int { return e.Exit }

func (runEval) about() About {
	about := recording(Shell, "eval -- COMMAND...", "Run a command, record its result and output as an eval, and exit as it did", `--patch "$patch" -- go test ./...`)
	about.redacts = true
	return about
}

// do sends the command's output to stderr, so that stdout holds only the eval's id.
func (r runEval) do(ctx context.Context, c *call) (evaluated, error) {
	eval := ledger.EvalCommand{ID: r.ID, Patch: r.Patch, Args: r.Command, Dir: r.Project, Stdin: c.Stdin, Output: c.Stderr}
	number, err := strconv.ParseFloat(r.Score, 64)
	if err == nil {
		eval.Score = &number
	} else if r.Score != "" {
		eval.ScoreIn, err = regexp.Compile(r.Score)
		if err != nil {
			return evaluated{}, Usage("the score is neither a number nor a regular expression: %w", err)
		}
	}
	if err := r.recordable(c); err != nil {
		return evaluated{}, err
	}
	result, err := c.recorder.RunEval(ctx, eval)
	return evaluated{result}, err
}

func (runEval) print(out *screen.Screen, e evaluated) { out.Line("%s", e.ID) }

// recordable says what an eval lacks in the terms of the request.
func (r runEval) recordable(c *call) error {
	_, inRun := c.graph.Run(c.recorder.RunID())
	switch {
	case inRun && r.Patch == "":
		return nil
	case r.Patch == "":
		return remedy.Repeat(Usage("outside a run, an eval needs a patch"), "name it", "patch", "ID")
	}
	node, err := c.graph.Require(r.Patch)
	if err == nil && node.Kind != fold.KindPatch {
		err = fmt.Errorf("%w: %q is a %s, not a patch", ledger.ErrInvalid, r.Patch, node.Kind)
	}
	return err
}
