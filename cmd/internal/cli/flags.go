package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/plain"
)

// arguments are the keys that a command takes by their place.
type arguments struct {
	fields  []form.Field
	least   int
	rest    bool // the last takes all that is left
	command bool // the last is a command, whose flags are its own
}

// argumentsOf reads a usage such as "link FROM REL TO", "list [KIND]" or "eval -- COMMAND...".
func argumentsOf(op *service.Operation) (args arguments) {
	fields := op.Fields()
	for _, word := range strings.Fields(op.Usage)[len(op.Command()):] {
		if word == "--" {
			args.command = true
			continue
		}
		name := strings.FieldsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' })[0]
		args.fields = append(args.fields, fields[form.Find(fields, name)])
		args.rest = strings.Contains(word, "...")
		if word[0] != '[' {
			args.least++
		}
	}
	return args
}

func (args arguments) check(cmd *cobra.Command, given []string) error {
	if len(given) < args.least || len(given) > len(args.fields) && !args.rest {
		return service.Usage("expected `%s`, and got %s", cmd.UseLine(), plain.Count(len(given), "argument"))
	}
	return nil
}

// assign returns the words that were given for each key.
func (args arguments) assign(given []string) map[string][]string {
	words := map[string][]string{}
	for i, word := range given {
		key := args.fields[min(i, len(args.fields)-1)].Key
		words[key] = append(words[key], word)
	}
	return words
}

// prose reports whether an argument is free text, which may start with a dash.
func (args arguments) prose() bool {
	return slices.ContainsFunc(args.fields, func(f form.Field) bool { return f.Shape == form.Text && (f.Stdin || args.rest) })
}

var valueNames = strings.NewReplacer("<", "`", ">", "`")

func addFlag(cmd *cobra.Command, f form.Field) {
	flags, help := cmd.Flags(), valueNames.Replace(f.Help)
	if f.Required {
		help += " (required)"
	}
	switch f.Shape {
	case form.List:
		flags.StringArrayP(f.Flag, f.Shorthand, nil, help+"; may be repeated")
	case form.Boolean:
		flags.BoolP(f.Flag, f.Shorthand, false, help)
	case form.Integer:
		flags.IntP(f.Flag, f.Shorthand, 0, help)
	case form.Number:
		flags.Float64P(f.Flag, f.Shorthand, 0, help)
	case form.Text, form.JSON:
		flags.StringP(f.Flag, f.Shorthand, "", help)
	}
	if f.Default != "" {
		flags.Lookup(f.Flag).DefValue = strings.Trim(f.Default, `"`)
	}
	if f.Required {
		_ = cmd.MarkFlagRequired(f.Flag)
	}
}

func wordsOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}
