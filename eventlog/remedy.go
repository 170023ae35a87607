package eventlog

import "strings"

// Remedy is one thing that a caller can do about an error. It is data, and no
// part of the error's message, so that a shell, a client and a model can each be
// told in their own terms. It has either a Command or an Option.
type Remedy struct {
	// Purpose is what it achieves, as a verb phrase: "keep both".
	Purpose string `json:"purpose"`
	// Command is a program and its arguments, such as foldlog repair. An argument in capitals is for the caller to fill in.
	Command []string `json:"command,omitempty"`
	// Option is a flag, without its dashes, to repeat the call with. Value is empty for a switch.
	Option string `json:"option,omitempty"`
	Value  string `json:"value,omitempty"`
}

// On returns err with the remedy attached. Its message, and what it matches, stay as they are.
func (r Remedy) On(err error) error {
	if err == nil {
		return nil
	}
	return &remedied{err, r}
}

// Remedies returns the remedies attached to err and to all that it wraps, in the order of attaching.
func Remedies(err error) []Remedy {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would do, but for every match
	case *remedied:
		return append(Remedies(err.error), err.remedy)
	case interface{ Unwrap() error }:
		return Remedies(err.Unwrap())
	case interface{ Unwrap() []error }:
		var all []Remedy
		for _, inner := range err.Unwrap() {
			all = append(all, Remedies(inner)...)
		}
		return all
	}
	return nil
}

type remedied struct {
	error
	remedy Remedy
}

func (e *remedied) Unwrap() error { return e.error }

// String words the remedy for a person at a shell.
func (r Remedy) String() string {
	if len(r.Command) > 0 {
		return "To " + r.Purpose + ", run `" + shellWords(r.Command...) + "`."
	}
	if r.Value == "" {
		return "To " + r.Purpose + ", repeat with --" + r.Option + "."
	}
	return "To " + r.Purpose + ", repeat with --" + r.Option + " " + shellWords(r.Value) + "."
}

// shellWords joins words so that pasting them into a shell runs nothing that a recorded id or path holds.
func shellWords(words ...string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@"
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, safe) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
