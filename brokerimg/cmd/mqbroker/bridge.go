package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/brokerimg/internal/admin"
	"github.com/mqchaos/mqchaos/brokerimg/internal/bridge"
)

func bridgeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bridge FILE",
		Short: "Move messages from ActiveMQ or mqbroker to RabbitMQ",
		Long: `Read the queues and topics that FILE names, and publish their messages to RabbitMQ, until SIGTERM
or Ctrl+C. A message leaves its source only when RabbitMQ has confirmed it. Either side may be down or
restart; the bridge waits, and says what for.`,
		Example: "  mqbroker bridge bridge.xml",
		Args:    cobra.ExactArgs(1),
	}
	serveAdmin := adminFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := bridge.Load(args[0], os.LookupEnv)
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(os.Stderr, nil))
		b := bridge.New(settings, log)
		if err := serveAdmin(admin.BridgeHandler(b.Waiting), log); err != nil {
			return err
		}
		if err := b.Run(command.Context()); err != nil {
			return err
		}
		log.Info("stopped")
		return nil
	}
	return command
}
