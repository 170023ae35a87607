package agents

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/hints"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// Patience bounds a hook's wait for its payload, for the search index, and for another writer.
	Patience = 5 * time.Second
	// hintPatience bounds the search for hints, since a person is waiting.
	hintPatience    = 2 * time.Second
	maxPayloadBytes = 64 << 20
)

// Receive reads the event on a hook's standard input. With an error, it still returns what it could read.
func Receive(agent Agent, stdin io.Reader) (d steps.Delivery, err error) {
	data, err := readPayload(stdin)
	if err != nil {
		return d, err
	}
	data = bytes.TrimSpace(envelope.TrimBOM(data))
	if err := wire.Validate(data); err != nil {
		return d, fmt.Errorf("%w payload: a hook takes one JSON object on stdin: %w", ledger.ErrInvalid, err)
	}
	d = agent.ReadHook(gjson.ParseBytes(data).Map())
	switch {
	case d.Event == "":
		return d, fmt.Errorf("%w payload: it has no hook_event_name", ledger.ErrInvalid)
	case d.Kind != 0 && strings.TrimSpace(d.Session) == "":
		return d, fmt.Errorf("%w payload: it has no session_id", ledger.ErrInvalid)
	case d.Kind == steps.Call && d.Tool == "" && !d.ResultOnly:
		return d, fmt.Errorf("%w payload: it has no tool_name", ledger.ErrInvalid)
	}
	if info, err := os.Stat(d.Transcript); err == nil && info.Mode().IsRegular() {
		d.TranscriptSize = info.Size()
	}
	return d, nil
}

func readPayload(stdin io.Reader) ([]byte, error) {
	type input struct {
		data []byte
		err  error
	}
	read := make(chan input, 1)
	go func() {
		data, err := io.ReadAll(io.LimitReader(stdin, maxPayloadBytes+1))
		if len(data) > maxPayloadBytes {
			err = fmt.Errorf("%w payload: it is over 64 MiB", ledger.ErrInvalid)
		}
		read <- input{data, err}
	}()
	select {
	case in := <-read:
		return in.data, in.err
	case <-time.After(Patience):
		return nil, fmt.Errorf("stdin was not closed within %s; a hook takes one JSON object there", Patience)
	}
}

// FindRepo returns the agent repo for a delivery, or the empty string.
// It looks from the agent's project first, which a cd in the conversation may have left.
func FindRepo(agent Agent, d steps.Delivery) string {
	for _, start := range [...]string{os.Getenv(agent.Profile().ProjectVariable), d.Dir} {
		if start == "" {
			continue
		}
		if repo, err := gitstore.Find(start); err == nil {
			return repo
		}
	}
	return ""
}

// Answer is what a hook has to say.
type Answer struct {
	Output []byte // for the agent, on standard output; nil for none
	Kept   bool   // another writer had the log, so the next hook will record the event
}

// Hook records a delivery, after any that earlier hooks had to keep. The answer holds even with an error.
func Hook(ctx context.Context, l *ledger.Ledger, agent Agent, d steps.Delivery) (answer Answer, err error) {
	var search *hints.Search
	if d.Kind == steps.Prompt && hints.Enabled(l) {
		search = hints.Start(ctx, l, d.Text, hintPatience)
		defer search.Stop()
	}
	answer.Kept, err = record(ctx, l, agent, d)
	text, failure := "", error(nil)
	switch {
	case d.Kind == steps.SessionStart:
		text, failure = brief(ctx, l, agent, d.Session)
	case search != nil && err == nil && !answer.Kept:
		text, failure = remind(ctx, l, agent, d, search)
	}
	if failure == nil && text != "" {
		answer.Output = agent.AddContext(d.Event, text)
	}
	return answer, errors.Join(err, failure)
}

// remind returns what in memory bears on a prompt, and is new to its conversation. It records what that was.
func remind(ctx context.Context, l *ledger.Ledger, agent Agent, d steps.Delivery, search *hints.Search) (string, error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return "", err
	}
	shown, own := ingest.Shown(g, sourceOf(agent), d.Session)
	found, err := search.Hints(g, func(id string) bool { return shown[id] || ingest.ConversationOf(ledger.ID(id)) == own })
	if err != nil && !isBusy(err) {
		return "", err
	}
	var ids []string
	for _, hint := range found {
		ids = append(ids, hint.ID)
	}
	if ids == nil {
		return "", nil
	}
	writing, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	err = ingest.NoteShown(writing, l, sourceOf(agent), d.Session, ids)
	if isBusy(err) { // a later prompt may get them
		return "", nil
	}
	return hints.Format(found), err
}

// brief returns the context for a conversation that starts.
func brief(ctx context.Context, l *ledger.Ledger, agent Agent, session string) (string, error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return "", err
	}
	deadline, limit := time.Now().Add(Patience), agent.Profile().ContextBytes
	text, err := briefing.By(ctx, l, deadline, briefing.DefaultBudget)
	if err == nil && limit > 0 && len(text) > limit { // the budget is in characters, and these take up to three bytes
		text, err = briefing.By(ctx, l, deadline, limit/3)
	}
	return fmt.Sprintf("foldlog records this conversation's prompts, tool calls, edits and test results by itself, in the run %s. "+
		"Name that run when you record anything more, and leave it open.\n\n%s", ingest.RunID(g, sourceOf(agent), session), text), err
}
