package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/brokerimg/internal/admin"
)

func healthCommand() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "health",
		Short: "Print a running process's role (active, standby or bridge), or fail if it does not answer",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{}} // never through a proxy
			response, err := client.Get("http://" + address + "/healthz")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			var health admin.Health
			if err := json.NewDecoder(response.Body).Decode(&health); err != nil || health.Role == "" {
				return fmt.Errorf("%s is not an mqbroker's admin address: it answered %s", address, response.Status)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), strings.Join(append([]string{health.Role}, health.Waiting...), "\nwaiting: "))
			return err
		},
	}
	command.Flags().StringVar(&address, "admin", defaultAdminAddress, "the broker's admin `address`")
	return command
}
