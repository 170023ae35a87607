package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/otlp"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) otlpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "otlp [ADDR]", Short: "Receive OpenTelemetry traces over OTLP/HTTP, and record each as a run",
		Long:    "Receive OpenTelemetry traces over OTLP/HTTP, and record each as a run.\nADDR is a PORT on loopback, 4318 by default, or HOST:PORT. Other hosts need $FOLDLOG_OTLP_TOKEN.",
		Example: "  foldlog otlp", GroupID: service.TopicAgents, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.receive(cmd.Context(), cmp.Or(strings.Join(args, ""), "4318"))
		},
	}
}

func (a *app) receive(ctx context.Context, address string) error {
	a.config.Redact = true // a sender cannot mend a span and send it again
	s, token := a.start(service.Shell), os.Getenv("FOLDLOG_OTLP_TOKEN")
	if _, err := s.Open(ctx); err != nil {
		return err
	}
	at, err := resolve(address)
	if err != nil {
		return err
	}
	if !at.IP.IsLoopback() && token == "" {
		return fmt.Errorf("%w: anyone who can reach %s could write to the log; set $FOLDLOG_OTLP_TOKEN, and have senders bear it", ledger.ErrDenied, at)
	}
	listener, err := a.listen(at, "")
	if err != nil {
		return err
	}
	a.note("Receiving traces. Ctrl-C stops.")
	return otlp.Serve(ctx, listener, s, token)
}
