package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/harness/drill"
)

const runHelp = `Start an isolated copy of a Compose stack, send messages through it while making
faults, and judge what arrived. Your files, and any running copy of the stack,
are left alone.

A URL's hosts are Compose services, and its ports are container ports:

  SCHEME://[USER[:PASSWORD]@]SERVICE[:PORT],.../queue/NAME    or /topic/NAME

  stomp      STOMP 1.2
  openwire   ActiveMQ's own protocol
  amqp       AMQP 1.0
  amqp091    RabbitMQ's; takes ?vhost=V&exchange=E&routing-key=K&queue-type=quorum

Add +ssl to a scheme for TLS. A password that is left out comes from
MQCHAOS_PASSWORD. None is ever printed or saved.

Exit status: 0 pass, 1 violation, 2 usage or set-up error, 3 inconclusive.`

const runExamples = `  # Kill each node of an ActiveMQ pair, again and again, for 30 seconds.
  mqchaos run -f compose.yaml --send stomp://broker-a,broker-b/queue/orders \
    --exclusive broker-a,broker-b --max-outage 15s

  # Partition a RabbitMQ cluster that a proxy fronts.
  mqchaos run -f compose.yaml --faults partition,kill --targets rmq1,rmq2,rmq3 \
    --send 'amqp091://app@haproxy/queue/orders?queue-type=quorum' \
    --ready 'rmq1: rabbitmqctl await_online_nodes 3' --allow duplicate,reordered

  # Kill your own service, and see whether every order reaches its database.
  mqchaos run -f compose.yaml --send stomp://broker/queue/orders --targets orders \
    --body '{"id": {{id}}, "item": "tea"}' \
    --receive-exec 'db: psql -U shop -Atc "select id from orders"'`

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "run -f COMPOSE --send URL [flags]",
		Short:   "Make faults in your stack under traffic, and judge what arrived",
		Long:    runHelp,
		Example: runExamples,
		Args:    takes(0, "only flags and no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, options, err := flags.parse(cmd.Flags())
			if err != nil {
				return usageError(cmd, err)
			}
			if flags.dryRun {
				text, err := drill.DryRun(cmd.Context(), plan, options)
				fmt.Print(text)
				return err
			}
			progress := watch()
			options.Watcher = progress
			result, err := drill.Run(cmd.Context(), plan, options)
			if progress.stop(); err != nil {
				return err
			}
			fmt.Print("\n", result.Text())
			return verdictError(result.Verdict())
		},
	}
	flags.define(cmd)
	return cmd
}
