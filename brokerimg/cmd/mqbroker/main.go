// Command mqbroker is a durable message broker that reads ActiveMQ Classic's configuration and serves
// its clients.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// A second signal ends the process at once, should a stalled disk hold up the handover.
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use:           "mqbroker",
		Short:         "A durable message broker for ActiveMQ Classic's clients and configuration",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(serveCommand(), bridgeCommand(), checkCommand(), healthCommand(), journalCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "mqbroker:", err)
		if errors.Is(err, errDamaged) {
			os.Exit(damagedStatus)
		}
		os.Exit(1)
	}
}
