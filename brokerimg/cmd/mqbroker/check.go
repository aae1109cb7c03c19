package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/brokerimg/internal/bridge"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check FILE",
		Short:   "Say which settings of an activemq.xml or a bridge file are honoured, ignored and refused",
		Example: "  mqbroker check conf/activemq.xml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			program, findings, refusals := check(args[0])
			if len(findings) == 0 {
				return refusals
			}
			if err := findings.WriteReport(command.OutOrStdout()); err != nil {
				return err
			}
			if refusals != nil {
				return fmt.Errorf("the %s would not start:\n%w", program, refusals)
			}
			return nil
		},
	}
}

func check(path string) (program string, findings xmlconf.Findings, refusals error) {
	if bridge.IsConfig(path) {
		settings, refusals := bridge.Load(path, os.LookupEnv)
		return "bridge", settings.Findings, refusals
	}
	settings, refusals := config.CurrentHost().Load(path)
	return "broker", settings.Findings, refusals
}
