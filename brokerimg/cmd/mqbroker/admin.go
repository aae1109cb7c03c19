package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

const defaultAdminAddress = "127.0.0.1:8161"

// adminFlag gives a command --admin. The function that it returns serves there for the rest of the process's life.
func adminFlag(command *cobra.Command) func(http.Handler, *slog.Logger) error {
	address := command.Flags().String("admin", defaultAdminAddress, "`address` for health and metrics over HTTP; empty for none")
	return func(handler http.Handler, log *slog.Logger) error {
		if *address == "" {
			return nil
		}
		listener, err := net.Listen("tcp", *address)
		if err != nil && command.Flags().Changed("admin") {
			return fmt.Errorf("admin address: %w", err)
		}
		if err != nil { // Two processes on one host must start with no flags.
			log.Warn("no health or metrics; choose an address with --admin", "error", err)
			return nil
		}
		go func() {
			const patience = 30 * time.Second
			web := &http.Server{Handler: handler, ReadTimeout: patience, WriteTimeout: patience}
			log.Warn("health and metrics have stopped", "error", web.Serve(listener))
		}()
		return nil
	}
}
