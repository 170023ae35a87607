package mcp

import (
	"errors"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/ledger"
)

// advise words a refusal for a model.
func advise(err error) string {
	text := inTools(err.Error())
	if held, ok := errors.AsType[*ledger.HeldError](err); ok {
		// A model with a shell would run the command that the error gives to people.
		text, _, _ = strings.Cut(text, forPeople)
		return text + ". Nothing was changed. Tell the user that the request " + string(held.Request) +
			" waits for them; you cannot approve it, and must not try by other means. Once they have, repeat this same call."
	}
	switch {
	case errors.Is(err, ledger.ErrSecret):
		text += "\nNothing was written. Repeat the call without the secret: say where it is kept, not what it is."
	case errors.Is(err, ledger.ErrLocked):
		text += "\nNothing was written. Repeat the call in a moment."
	case errors.Is(err, ledger.ErrDamaged):
		text += "\nNo call can mend this. Tell the user."
	case errors.Is(err, ledger.ErrNotFound):
		text += "\nThe tools list, search and recall give ids."
	}
	return text
}

// forPeople starts the part of a held write's error that a model is not told.
const forPeople = ". Someone else must run"

// inTools puts the next steps that errors give to the command line in terms of the tools.
func inTools(text string) string {
	return strings.NewReplacer(append(hints(), request.RunStart+" needs", "start_run needs", request.RunFinish+" needs", "finish_run needs")...).Replace(text)
}

// hints pairs each phrase of an error with its wording for a model.
func hints() []string {
	return []string{
		"(`foldlog run start --task ...`)", "(start_run)",
		"name one with --run, $FOLDLOG_RUN or the key run", "name yours with the key run",
		"see `foldlog runs --open`", "list the kind run with the status started",
		"(record one with --actor user:NAME)", "(ask the user to record theirs; you cannot)",
		"Supply what is missing, or go ahead with --accept-unchecked", "Supply what is missing, or ask the user to promote it",
		"(name the project with --project)", "(this server was given no project)",
		"an artifact (`foldlog attach ID --kind K --file F`)", "a file elsewhere, and attach its uri with update",
		"an artifact (`foldlog attach ID --kind K --file F`)", "a file elsewhere",
		"this kind has a helper of its own (`foldlog record --help` lists them)", "this kind is not for the type node; the key type lists those that you can record",
		"with --supersedes ", "by repeating the call with supersedes set to ",
		"only `foldlog approve` and `foldlog reject` change", "only a person answers",
		"only `foldlog state set` changes", "these tools do not change",
		"(`foldlog commit --include .agent`)", "by a person; tell the user",
		"with --force", "with force set to true",
		"with --modifies", "with modifies",
		"with --commits, such as --commits HEAD", "with commits, such as HEAD",
	}
}
