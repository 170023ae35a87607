package cli

import "github.com/spf13/cobra"

func (a *app) importCommand() *cobra.Command {
	return a.parent("import", "Take in what other tools have recorded",
		append(a.importTranscriptCommands(), a.importKBCommand(), a.importPerstateCommand())...,
	)
}
