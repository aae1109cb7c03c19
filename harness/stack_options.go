package harness

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A StackOption changes how [Up] starts a stack.
type StackOption struct{ apply func(*stack.Config) }

// Env sets a variable for interpolation in the Compose file, for this stack only.
func Env(name, value string) StackOption {
	return StackOption{func(c *stack.Config) { c.Source.Env = append(c.Source.Env, name+"="+value) }}
}

// Overlay merges another Compose file over the first, as a second -f does.
func Overlay(composeFile string) StackOption {
	return StackOption{func(c *stack.Config) { c.Source.Files = append(c.Source.Files, composeFile) }}
}

// EnvFile reads variables for interpolation from a file, instead of from .env.
func EnvFile(path string) StackOption {
	return StackOption{func(c *stack.Config) { c.Source.EnvFiles = append(c.Source.EnvFiles, path) }}
}

// Profiles enables Compose profiles.
func Profiles(names ...string) StackOption {
	return StackOption{func(c *stack.Config) { c.Source.Profiles = append(c.Source.Profiles, names...) }}
}

// Services starts only those services, and what they depend on.
func Services(names ...string) StackOption {
	return StackOption{func(c *stack.Config) { c.Source.Services = append(c.Source.Services, names...) }}
}

// Publish makes container ports of a service reachable, although the Compose file does not publish them.
func Publish(service string, ports ...int) StackOption {
	return StackOption{func(c *stack.Config) {
		if c.Source.Publish == nil {
			c.Source.Publish = map[string][]int{}
		}
		c.Source.Publish[service] = append(c.Source.Publish[service], ports...)
	}}
}

// Ready adds a command, run in the service's container with no shell, that must succeed before the
// stack counts as ready. It is for a cluster behind a proxy, where a handshake proves little.
func Ready(service string, command ...string) StackOption {
	return StackOption{func(c *stack.Config) { c.Ready = append(c.Ready, stack.Command{Service: service, Args: command}) }}
}

// Port says that the brokers serve a protocol on another container port than usual.
func Port(protocol client.Protocol, port int) StackOption {
	return StackOption{func(c *stack.Config) {
		if c.Ports == nil {
			c.Ports = map[string]int{}
		}
		c.Ports[protocol.Name()] = port
	}}
}

// Serves says that the services serve a protocol on a container port. [Up] then
// asks them for a handshake there, and on no conventional port. For a protocol
// inside TLS, give a [client.TLS] here and to [Via].
func Serves(protocol client.Protocol, port int, services ...string) StackOption {
	return StackOption{func(c *stack.Config) {
		for _, service := range services {
			c.Listeners = append(c.Listeners, stack.Listener{Service: service, Protocol: protocol, Port: port})
		}
	}}
}

// Standbys says that only one of the services serves at a time, so that Up does
// not wait for the others. Brokers that share a volume need not be listed.
func Standbys(services ...string) StackOption {
	return StackOption{func(c *stack.Config) { c.Standbys = append(c.Standbys, services) }}
}

// Patience is how long any wait may go without progress. The default is a minute.
func Patience(d time.Duration) StackOption {
	return StackOption{func(c *stack.Config) { c.Patience = d }}
}

// Faults declares the kinds of fault that the test will use. [Up] refuses any
// that this engine cannot make, with the reason, before it starts a container.
// Disk faults must be declared, since they need volumes of a special kind.
func Faults(kinds ...fault.Kind) StackOption {
	return StackOption{func(c *stack.Config) { c.Faults = append(c.Faults, kinds...) }}
}
