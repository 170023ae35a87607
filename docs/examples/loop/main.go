// This loop improves a prompt, one run for each attempt. Kill it at any time and start it again, here or on a
// restored clone. It needs two programs on PATH, which read stdin: ask prints a model's answer, and judge a score.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/ledger"
)

func main() {
	ctx := context.Background()
	l := must(ledger.Open(ctx, ".", ledger.Options{}))
	defer l.Close()
	goal := must(l.RecordGoal(ctx, ledger.Goal{ID: "answers", Title: "Answers are right"}))
	best := candidate{prompt: "Answer the question."}
	for n := 1; n <= 3; n++ {
		spec := ledger.RunSpec{ID: ledger.ID(fmt.Sprint("attempt_", n)), Task: "improve the prompt", Goal: goal}
		run, err := l.StartRun(ctx, spec)
		if errors.Is(err, ledger.ErrExists) { // it has finished, and going through it again records nothing
			run, err = l.ResumeRun(ctx, spec.ID)
		}
		best = attempt(ctx, l, must(run, err), goal, best)
	}
	fmt.Println(best.prompt)
}

type candidate struct {
	prompt string
	score  float64
}

func attempt(ctx context.Context, l *ledger.Ledger, run *ledger.Run, goal ledger.ID, best candidate) candidate {
	// What may differ when the loop starts over is a step, even if it is cheap.
	known := must(ledger.Step(ctx, run, ledger.StepSpec{Key: "briefing", Repeatable: true}, 4000,
		func(ctx context.Context, _ *ledger.StepReport) (string, error) { return briefing.Now(ctx, l, 4000) }))

	question := known + "\nImprove this prompt:\n" + best.prompt
	prompt := must(ledger.Step(ctx, run, ledger.StepSpec{Key: "propose", Model: "small-1", Repeatable: true}, question,
		func(ctx context.Context, _ *ledger.StepReport) (string, error) { return call(ctx, "ask", question) }))
	patch := must(run.ProposePatch(ctx, ledger.Patch{ID: run.ID() + "_patch", Title: prompt, Advances: goal}))

	score := must(ledger.Step(ctx, run, ledger.StepSpec{Key: "judge", Eval: "judge", Patch: patch, Repeatable: true}, prompt,
		func(ctx context.Context, report *ledger.StepReport) (float64, error) {
			printed, err := call(ctx, "judge", prompt)
			if err != nil {
				return 0, err
			}
			score, err := strconv.ParseFloat(printed, 64)
			report.Status, report.Score = ledger.Failed, &score
			if score > best.score {
				report.Status = ledger.Passed
			}
			return score, err
		}))

	verdict, end := ledger.Rejected, ledger.Rejected
	reason := fmt.Sprintf("it scores %g, against %g", score, best.score)
	if score > best.score {
		verdict, end, best = ledger.Approved, ledger.Promoted, candidate{prompt, score}
	}
	must(run.RecordDecision(ctx, ledger.Decision{ID: run.ID() + "_decision", Target: patch, Status: verdict, Reason: reason}))
	must(patch, run.SetStatus(ctx, patch, end, ""))
	must(run.Finish(ctx, strings.ToLower(string(end))))
	return best
}

func call(ctx context.Context, program, input string) (string, error) {
	cmd := exec.CommandContext(ctx, program)
	cmd.Stdin = strings.NewReader(input)
	printed, err := cmd.Output()
	return strings.TrimSpace(string(printed)), err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
