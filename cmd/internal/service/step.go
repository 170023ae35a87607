package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/command"
	"github.com/foldlog/foldlog/ledger"
)

type runStep struct {
	Command []string `key:"command,required"`
	stepKeys
	Eval  bool    `key:"eval" help:"record it as an eval, which passes if the command exits with 0; --patch implies it"`
	Input *string `key:"input,stdin" help:"a <TEXT> that is recorded as its input and given to it on stdin, or - for this stdin"`
}

// printed is the output of a step that is a command.
type printed struct {
	Exit   int    `json:"exit_code"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Latin1 says that stdout was not UTF-8; see [latin1].
	Latin1 bool `json:"latin1,omitempty"`
}

type stepped struct {
	ID  ledger.ID `json:"id"`
	Ran bool      `json:"ran"` // by this call
	printed
}

func (s stepped) ExitCode() int { return s.Exit }

func (runStep) about() About {
	about := recording(Shell, "step -- COMMAND...", "Run a command once for this run and key; a repeat prints its stored output and exits as it did", "--key build -- make")
	about.redacts = true
	return about
}

func (r runStep) do(ctx context.Context, c *call) (stepped, error) {
	spec := r.spec("")
	if r.Eval || r.Patch != "" {
		spec.Eval = command.Words(r.Command)
	}
	step, err := c.recorder.StartStep(ctx, spec, r.input())
	if err != nil {
		return stepped{}, err
	}
	result := stepped{ID: step.ID, Ran: !step.Finished}
	if step.Finished {
		result.printed = printedIn(step.Output)
		return result, nil
	}
	ending := r.execute(ctx, c, &result.printed)
	if ctx.Err() != nil { // it stays in doubt
		return result, nil
	}
	_, err = c.recorder.FinishStep(context.WithoutCancel(ctx), step.ID, ending)
	if err != nil {
		return result, fmt.Errorf("the command ended with %d, but that was not recorded: %w", result.Exit, err)
	}
	return result, nil
}

// input returns what the step's result depends on.
func (r runStep) input() []byte {
	given := struct {
		Command []string `json:"command"`
		Stdin   *string  `json:"stdin,omitempty"`
		Latin1  bool     `json:"latin1,omitempty"`
	}{Command: slices.Clone(r.Command), Stdin: r.Input}
	given.Latin1 = !utf8.ValidString(strings.Join(r.Command, " ")) || r.Input != nil && !utf8.ValidString(*r.Input)
	if given.Latin1 {
		for i, word := range r.Command {
			given.Command[i] = latin1(word)
		}
		if r.Input != nil {
			given.Stdin = new(latin1(*r.Input))
		}
	}
	input, _ := json.Marshal(given)
	return input
}

// latin1 gives one character for each byte, since JSON would make all bytes that are not UTF-8 the same. Unlike base64, it can be scanned for secrets.
func latin1(data string) string {
	text, _ := charmap.ISO8859_1.NewDecoder().String(data)
	return text
}

// printedIn reads a stored output. One that was given by hand may be any JSON, which then stands for stdout.
func printedIn(output []byte) (p printed) {
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&p) != nil && json.Unmarshal(output, &p.Stdout) != nil {
		return printed{Stdout: string(output) + "\n"}
	}
	return p
}

// maxStepStdout stays within the limit of a step's output even if each byte needs an escape.
const maxStepStdout = 4 << 20

// bounded keeps what is written to it, up to one byte more than a step may print.
type bounded struct{ kept []byte }

func (b *bounded) Write(p []byte) (int, error) {
	b.kept = append(b.kept, p[:min(len(p), maxStepStdout+1-len(b.kept))]...)
	return len(p), nil
}

func (r runStep) execute(ctx context.Context, c *call, p *printed) (ending ledger.StepResult) {
	stdout, stderr := new(bounded), new(command.Ends)
	cmd := command.Command{Args: r.Command, Stdin: c.Stdin, Stdout: stdout, Stderr: io.MultiWriter(stderr, c.Stderr)}
	if c.scope.Printed {
		cmd.Stdout = io.MultiWriter(stdout, c.Stdout)
	}
	if r.Input != nil {
		cmd.Stdin = strings.NewReader(*r.Input)
	}
	code, err := cmd.Run(ctx)
	*p = printed{Exit: code, Stdout: string(stdout.kept), Stderr: string(stderr.Bytes()), Latin1: !utf8.Valid(stdout.kept)}
	if len(stdout.kept) > maxStepStdout {
		p.Stdout, p.Latin1, err = "", false, fmt.Errorf("it printed over %d MiB, which is too much to store and replay", maxStepStdout>>20)
	}
	if p.Latin1 {
		p.Stdout = latin1(p.Stdout)
	}
	ending.Output, _ = json.Marshal(p)
	ending.Status = ledger.Passed
	if code != 0 {
		ending.Status = ledger.Failed
	}
	if err != nil {
		c.warn(err.Error())
		ending.Error = err.Error()
	}
	return ending
}

func (runStep) print(out *screen.Screen, s stepped) {
	if s.Ran {
		return
	}
	if s.Latin1 {
		s.Stdout, _ = charmap.ISO8859_1.NewEncoder().String(s.Stdout)
	}
	if s.Stderr != "" {
		out.Note(strings.TrimSuffix(s.Stderr, "\n"))
	}
	out.Content([]byte(s.Stdout))
}
