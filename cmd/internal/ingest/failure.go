package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// isFailure tells something that went wrong in the work from a slip in the use of a tool, or a search that found nothing.
func isFailure(s steps.Step, shell script) bool {
	if shell.checks {
		if status, _, _ := verdict(s, shell); status == ledger.Failed {
			return true
		}
	}
	switch {
	case s.Outcome != steps.Failed || s.Slip:
		return false
	case !shell.checks && passingError().MatchString(s.Text):
		return false
	case s.Command == "":
		return true
	case !shell.works && !shell.checks:
		return false
	case s.Exit != nil && *s.Exit == 1 && (shell.lenient || s.Text == ""): // it only answered no
		return false
	case s.Exit != nil && !shell.checks && (*s.Exit == 130 || *s.Exit == 143): // it was told to stop
		return false
	}
	return !mistyped().MatchString(s.Text)
}

// mistyped matches how a shell or a program says that it did not understand a command, or could not find what that names.
var mistyped = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^(\(eval\)|(/\S*/)?(ba|z)?sh):.*(parse error|syntax error|unexpected EOF|no matches found|no such file or directory|bad substitution|read-only variable|command not found)` +
		`|^(error: )?(unknown (shorthand )?(flag|option|switch|command)|unrecognized (option|arguments?)|unexpected argument)\b|^jq: (error|parse error)|^accepts .*arg\(s\)` +
		`|^(cat|ls|wc|head|tail|grep|rg|sed|find|stat|cp|mv|rm): .*no such file or directory|^(fatal|error): pathspec .* did not match`)
})

// passingError matches a fault of a network or a service that goes away by itself.
var passingError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)": EOF$|connection reset by peer|TLS handshake timeout|HTTP (429|50[234])\b`)
})

// failure records a call that failed. It withdraws a failure that an older version made of a mere slip.
func (c *conversation) failure(ctx context.Context, k call) error {
	s, id := c.step, c.id(fold.KindFailure)
	failed := isFailure(s, k.shell)
	old, known := c.graph(ctx).Node(id)
	withdraw := known && !failed && !old.Tombstoned && s.Outcome == steps.Failed && c.via == viaImport
	if !withdraw && (known || !failed || k.settled && c.task() == "") {
		return nil
	}
	r, err := c.recorderFor(ctx, k)
	if err != nil {
		return err
	}
	if withdraw {
		return r.Tombstone(ctx, id, "it was only a slip in the use of a tool")
	}
	metadata, what, how := c.inferred(), s.Tool+" failed", ""
	if s.Exit != nil && *s.Exit != 0 {
		how = fmt.Sprintf(" (exit %d)", *s.Exit)
	}
	if k.input != "" {
		what += how + ": " + k.input
	}
	if s.Command != "" {
		what, metadata = plain.Clip(title(k.input), titleRunes-20)+" failed"+how, metadata.Text("command", k.input)
	}
	_, err = r.RecordFailure(ctx, ledger.Failure{ID: id, Title: title(what), Summary: c.local(s.Text, outputRunes), Blocks: c.task(), Metadata: json.RawMessage(metadata)})
	if err != nil {
		return err
	}
	return r.Link(ctx, id, fold.DerivedFrom, k.id)
}
