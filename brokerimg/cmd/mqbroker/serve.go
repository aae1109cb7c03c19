package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/brokerimg/internal/admin"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/server"
	"github.com/mqchaos/mqchaos/internal/heap"
)

func serveCommand() *cobra.Command {
	var configPath string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker",
		Long: `Run the broker until SIGTERM or Ctrl+C. Brokers that share a store directory form a group, in
which one is active and the others wait to take over.

With no configuration it listens on loopback only, on ports 61616, 61613 and 5672, and keeps its data
in ./data.`,
		Example: "  mqbroker serve --config conf/activemq.xml",
		Args:    cobra.NoArgs,
	}
	command.Flags().StringVar(&configPath, "config", "", "an activemq.xml `file`")
	serveAdmin := adminFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		host := config.CurrentHost()
		heap.Tune()
		heap.SetSoftLimit(host.MemoryLimit)
		s, err := newServer(host, configPath)
		if err != nil {
			return err
		}
		handler := admin.WithConsole(s.Config.Broker, s.Active, admin.Handler(s.Active, s.StoreDir()))
		if err := serveAdmin(admin.RequireLogin(s.Config.WebLogins, handler), s.Log); err != nil {
			return err
		}
		return adviseOnDamage(s.Run(command.Context()))
	}
	return command
}

func newServer(host config.Host, configPath string) (*server.Server, error) {
	settings, err := host.Load(configPath)
	if err != nil {
		return nil, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil)).With("broker", settings.Broker.Name)
	if ignored := settings.Ignored(); ignored != "" {
		log.Info("settings that do not apply", "ignored", ignored)
	}
	if host.MemoryLimit > 0 {
		log.Info("the cgroup limits memory", "cgroup_bytes", host.MemoryLimit, "memory_usage_bytes", settings.Broker.MemoryLimit)
	}
	return &server.Server{Config: settings, Log: log}, nil
}
