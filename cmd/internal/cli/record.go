package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/cmd/internal/stream"
)

// addStream gives the record command its --stdin.
func (a *app) addStream(record *cobra.Command) {
	record.Example += "\n" + `  echo '{"type":"goal","title":"Exports finish"}' | foldlog record --stdin`
	record.Args = cobra.ArbitraryArgs
	stdin := record.Flags().Bool("stdin", false, "read one JSON request a line, for this or any other command, and answer each once it is durable")
	record.RunE = func(cmd *cobra.Command, args []string) error {
		if !*stdin || len(args) > 0 {
			return needsSubcommand(cmd, args)
		}
		return stream.Serve(cmd.Context(), a.start(service.Stream), os.Stdin, a.out)
	}
	record.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd == record && cmd.Flags().NArg() > 0 { // the fault is the type, not its flags
			return needsSubcommand(cmd, cmd.Flags().Args())
		}
		return err
	})
}
