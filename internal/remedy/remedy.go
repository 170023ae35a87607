// Package remedy attaches an [eventlog.Remedy] to an error in one line, and words the result for a shell.
package remedy

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
)

// Run says that running the command achieves the purpose.
func Run(err error, purpose string, command ...string) error {
	return eventlog.Remedy{Purpose: purpose, Command: command}.On(err)
}

// Repeat says that the same call with the option achieves the purpose. The value is empty for a switch.
func Repeat(err error, purpose, option, value string) error {
	return eventlog.Remedy{Purpose: purpose, Option: option, Value: value}.On(err)
}

// Explain returns the error's message, and then each of its remedies on a line of its own.
func Explain(err error) string {
	lines := []string{err.Error()}
	for _, r := range eventlog.Remedies(err) {
		if line := r.String(); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// Line is [Explain] on one line, for a warning or a report.
func Line(err error) string {
	remedies := strings.TrimPrefix(Explain(err), err.Error())
	if remedies == "" {
		return err.Error()
	}
	return err.Error() + "." + strings.ReplaceAll(remedies, "\n", " ")
}
