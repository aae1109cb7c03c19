package drill

import (
	"context"
	"fmt"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// A Diagnosis says what a Docker engine can do.
type Diagnosis struct {
	Engine string
	// Faults holds, for each kind, nil if the engine can make it and otherwise the reason.
	Faults map[fault.Kind]error
}

// Doctor tries every kind of fault in scratch containers.
func Doctor(ctx context.Context) (d Diagnosis, err error) {
	docker, err := engine.Client()
	if err != nil {
		return d, err
	}
	version, err := docker.ServerVersion(ctx, moby.ServerVersionOptions{})
	if err != nil {
		return d, fmt.Errorf("ask Docker for its version: %w", err)
	}
	d.Engine = fmt.Sprintf("Docker %s (API %s) on %s/%s", version.Version, version.APIVersion, version.Os, version.Arch)
	d.Faults, err = stack.Support(ctx)
	return d, err
}

// A Leftover is a Compose project that a run made and that is still on the engine.
type Leftover = watchdog.Leftover

// The states of a [Leftover]'s run.
const (
	Running = watchdog.Running
	Ended   = watchdog.Ended
	Foreign = watchdog.Foreign
	Unknown = watchdog.Unknown
)

// Leftovers lists them by name.
func Leftovers(ctx context.Context) ([]Leftover, error) { return watchdog.Leftovers(ctx) }
