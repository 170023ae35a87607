package ledger

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/command"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// EvalCommand is a command to run as an eval.
type EvalCommand struct {
	ID     ID
	Patch  ID       // needed outside a run
	Args   []string // the program, and its arguments
	Dir    string
	Stdin  io.Reader
	Output io.Writer // gets a copy of what it prints
	Score  *float64
	// ScoreIn finds the score in the output: it is the last match, or that match's first group.
	ScoreIn *regexp.Regexp
}

// EvalResult is how the command of an eval ended.
type EvalResult struct {
	ID     ID       `json:"id"`
	Status Status   `json:"status"`
	Exit   int      `json:"exit_code"`
	Score  *float64 `json:"score"`
}

// RunEval runs a command, and records its result and its output, with secrets
// redacted. A command that fails is a Failed eval, and no error. The eval is
// Started before the command is, so a kill leaves a trace. With the same ID, an
// eval that has its result is not run again, and one that was killed is.
func (r Recorder) RunEval(ctx context.Context, eval EvalCommand) (EvalResult, error) {
	if len(eval.Args) == 0 || eval.Score != nil && !finite(*eval.Score) {
		return EvalResult{}, fmt.Errorf("%w eval: it needs a command, and a score must be a finite number", ErrInvalid)
	}
	node, err := r.startEval(ctx, eval)
	if err != nil || node.Status() != Started {
		return resultOf(node), err
	}
	ran := r.ledger.execute(ctx, eval)
	err = r.ledger.write(context.WithoutCancel(ctx), write.Grouped, func(t *write.Tx) error {
		err := r.finishEval(t, node.ID, ran)
		node, _ = t.Graph.Node(node.ID)
		return err
	})
	if err != nil {
		return EvalResult{}, fmt.Errorf("the command ended with %d, but that was not recorded: %w", ran.code, err)
	}
	return resultOf(node), nil
}

func finite(number float64) bool { return !math.IsNaN(number) && !math.IsInf(number, 0) }

func resultOf(node fold.Node) EvalResult {
	result := EvalResult{ID: node.ID, Status: node.Status()}
	result.Exit, _ = strconv.Atoi(node.Text("metadata", "exit_code"))
	if result.Exit == 0 && result.Status != Passed { // its result was set by hand
		result.Exit = 1
	}
	score, err := strconv.ParseFloat(node.Text("score"), 64)
	if err == nil {
		result.Score = &score
	}
	return result
}

// startEval returns the eval's node, which it records unless an earlier call did.
func (r Recorder) startEval(ctx context.Context, eval EvalCommand) (node fold.Node, err error) {
	err = r.ledger.write(ctx, write.Alone, func(t *write.Tx) error {
		guard := t.Guard()
		guard.Redact = true
		words, err := guard.File("the command", []byte(command.Words(eval.Args)))
		if err != nil {
			return err
		}
		d := evalDraft(evalStarted, Eval{ID: eval.ID, Patch: eval.Patch, Command: string(words), Status: Started})
		d.use(r.by)
		if err := d.stage(t, r.by); err != nil {
			return err
		}
		node, _ = t.Graph.Node(d.id)
		if node.Status() == Started && r.by.Run != "" {
			_, err = record.RunStart(t.Graph, r.by.Run)
		}
		return err
	})
	return node, err
}

// execution is what a command did.
type execution struct {
	status   Status
	code     int
	score    *float64
	output   []byte
	metadata rawjson.Object
}

func (l *Ledger) execute(ctx context.Context, eval EvalCommand) execution {
	output := new(command.Ends)
	both := io.MultiWriter(output, cmp.Or(eval.Output, io.Discard))
	start := time.Now()
	code, err := command.Command{Args: eval.Args, Dir: eval.Dir, Stdin: eval.Stdin, Stdout: both, Stderr: both}.Run(ctx)
	ran := execution{status: Passed, code: code, score: eval.Score, output: output.Bytes()}
	ran.metadata = rawjson.Object{}.Int("duration_ms", time.Since(start).Milliseconds()).Int("exit_code", int64(code))
	if err != nil {
		l.warn(err.Error())
		ran.status, ran.score, ran.metadata = Errored, nil, ran.metadata.Text("reason", err.Error())
		return ran
	}
	if code != 0 {
		ran.status = Failed
	}
	if eval.ScoreIn != nil {
		ran.score, err = scoreIn(eval.ScoreIn, ran.output)
	}
	if err != nil {
		l.warn("the eval has no score: " + err.Error())
	}
	return ran
}

func scoreIn(pattern *regexp.Regexp, output []byte) (*float64, error) {
	matches := pattern.FindAllSubmatch(output, -1)
	if matches == nil {
		return nil, fmt.Errorf("nothing in its output matches %s", pattern)
	}
	text := matches[len(matches)-1][min(1, pattern.NumSubexp())]
	score, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil || !finite(score) {
		return nil, fmt.Errorf("%.40q is not a number", text)
	}
	return &score, nil
}

func (r Recorder) finishEval(t *write.Tx, id ID, ran execution) error {
	node, err := t.Graph.Require(id)
	if err != nil || node.Status() != Started { // another process ran it too, and came first
		return err
	}
	guard := t.Guard()
	guard.Redact = true
	output, err := guard.File("the eval's output", ran.output)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(string(output))
	last := text[strings.LastIndexByte(text, '\n')+1:]
	if ran.status == Failed && len(last) <= 300 {
		ran.metadata = rawjson.Merge(ran.metadata, rawjson.Object{}.Nullable("last_line", last))
	}
	more, err := guard.JSON(rawjson.Object{}.Raw("metadata", ran.metadata))
	if err != nil {
		return err
	}
	var artifacts []Artifact
	var files []storeapi.File
	if len(output) > 0 {
		artifacts = []Artifact{{Kind: "eval.output"}}
		files = append(files, record.PointAt(&artifacts[0], output))
	}
	p, err := endOfEval(node, ran.status, ran.score, more, artifacts)
	if err != nil {
		return err
	}
	p.Files = files
	return t.Record(r.by, p)
}
