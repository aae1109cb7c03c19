package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
)

// defaultHealthInterval is Docker's. It caps the wait for the first check of a container with a longer one.
const defaultHealthInterval = 30 * time.Second

// healthy runs the container's health check now. Docker's own result would lag
// by the check's interval, which is commonly 30 s.
func (n *Node) healthy(ctx context.Context) error {
	v := n.view.Load()
	if v.State.Status == container.StateExited {
		return nil // Not having crashed, it is a job that is done.
	}
	if v.State.Status != container.StateRunning {
		return fmt.Errorf("%s %s", n.Name, v)
	}
	command := healthCommand(v.Config)
	if command == nil {
		return nil
	}
	if !n.mayRunHealthCheck(ctx, v) {
		return fmt.Errorf("%s runs as root, and Docker has not yet run its first health check", n.Name)
	}
	if _, err := n.Exec(ctx, command); err != nil {
		return fmt.Errorf("%s fails its health check: %w", n.Name, err)
	}
	return nil
}

// mayRunHealthCheck reports whether a check can do no harm that Docker's own would not.
//
// A check runs as the container's user. If that is root and the entrypoint drops
// privileges, an early check can create a file that the server then cannot read,
// as rabbitmq-diagnostics does with .erlang.cookie.
func (n *Node) mayRunHealthCheck(ctx context.Context, v *view) bool {
	user, _, _ := strings.Cut(v.Config.User, ":")
	if user != "" && user != "root" && user != "0" {
		return true
	}
	if health := v.State.Health; health != nil && len(health.Log) > 0 {
		return true
	}
	// A time that does not parse is zero: no earlier boot, and a start long ago.
	finished, _ := time.Parse(time.RFC3339Nano, v.State.FinishedAt)
	started, _ := time.Parse(time.RFC3339Nano, v.State.StartedAt)
	// A restart policy may have restarted a first boot that was not complete.
	restartedByHarness := !finished.IsZero() && v.RestartCount == 0
	if restartedByHarness || time.Since(started) >= min(defaultHealthInterval, n.stack.Patience/2) {
		return true
	}
	endpoints, err := n.endpoints()
	return err == nil && anyServing(ctx, endpoints) == nil
}

func healthCommand(config *container.Config) []string {
	if config.Healthcheck == nil || len(config.Healthcheck.Test) < 2 {
		return nil
	}
	form, command := config.Healthcheck.Test[0], config.Healthcheck.Test[1:]
	switch {
	case form != "CMD-SHELL":
		return command
	case len(config.Shell) > 0:
		return slices.Concat(config.Shell, command)
	}
	return append([]string{"/bin/sh", "-c"}, command...)
}
