package mcp

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger"
)

// advise words a refusal for a model. The cause stays as it is, and each remedy is put in terms of the tools.
func (s *server) advise(err error, offered []form.Field) string {
	lines := []string{short(err.Error(), maxRefusal)}
	if held, ok := errors.AsType[*ledger.HeldError](err); ok {
		return lines[0] + ". Nothing was changed. Tell the user that the request " + string(held.Request) +
			" waits for them; you cannot approve it, and must not try by other means. Once they have, repeat this same call."
	}
	for _, r := range eventlog.Remedies(err) {
		lines = append(lines, "To "+r.Purpose+", "+s.step(r, offered)+".")
	}
	switch {
	case errors.Is(err, ledger.ErrSecret):
		lines = append(lines[:1], "Nothing was written. Repeat the call without the secret: say where it is kept, not what it is.")
	case errors.Is(err, ledger.ErrLocked):
		lines = append(lines, "Nothing was written. Repeat the call in a moment.")
	case errors.Is(err, ledger.ErrDamaged):
		lines = append(lines, "No call can mend this. Tell the user.")
	case errors.Is(err, ledger.ErrNotFound):
		lines = append(lines, "The tools list, search and recall give ids.")
	}
	return strings.Join(lines, "\n")
}

// step never gives a command line: a model with a shell would run what is meant for a person.
func (s *server) step(r eventlog.Remedy, offered []form.Field) string {
	if i := form.Find(offered, r.Option); i >= 0 {
		return "repeat the call with " + offered[i].Key + " set to " + cmp.Or(r.Value, "true")
	}
	for _, way := range s.ways {
		if way.does(r.Command) {
			return "call " + way.tool
		}
	}
	return "ask the user"
}

// way says which tool does what a command does, and with which keys.
type way struct {
	command []string
	keys    []form.Field
	tool    string
}

// does reports whether the tool can do all that a command line does.
func (w way) does(command []string) bool {
	closed := func(word string) bool { return strings.HasPrefix(word, "--") && form.Find(w.keys, word) < 0 }
	return len(command) >= len(w.command) && slices.Equal(command[:len(w.command)], w.command) && !slices.ContainsFunc(command, closed)
}
