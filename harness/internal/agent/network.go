package agent

import (
	"context"
	"net/netip"

	"github.com/moby/moby/api/types/container"

	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// A Network is an agent in the network namespace of one boot of a container.
type Network struct {
	*session
	agent *Agent
}

func networkPrivileges(delays bool) container.HostConfig {
	host := container.HostConfig{CapAdd: []string{"NET_ADMIN"}}
	if delays {
		host.CapAdd = append(host.CapAdd, "NET_RAW")
		host.Devices = []container.DeviceMapping{{PathOnHost: "/dev/net/tun", PathInContainer: "/dev/net/tun", CgroupPermissions: "rw"}}
	}
	return host
}

// Network joins the target's namespace, or has an empty one of its own if
// target is "". One that delays takes only [wire.Delay] rules, and any other
// takes only the rest, for which it needs less privilege.
func (a *Agent) Network(ctx context.Context, target string, delays bool) (*Network, error) {
	host := networkPrivileges(delays)
	if target != "" {
		host.NetworkMode = container.NetworkMode("container:" + target)
	}
	s, err := a.open(ctx, container.Config{Cmd: []string{"network"}}, host)
	if err != nil {
		return nil, err
	}
	n := &Network{s, a}
	if _, err := call[wire.None](ctx, s, "Open", delays); err != nil {
		n.Remove(ctx)
		return nil, err
	}
	return n, nil
}

// Apply replaces the agent's rules at one stroke, and resets their counts.
func (n *Network) Apply(ctx context.Context, rules []wire.Rule) error {
	_, err := call[wire.None](ctx, n.session, "Apply", rules)
	return err
}

// Counts returns how many packets the rules have acted on, by counter.
func (n *Network) Counts(ctx context.Context) (map[string]uint64, error) {
	return call[map[string]uint64](ctx, n.session, "Counts", wire.None{})
}

// Probe sends a burst of empty datagrams to the discard port of each address.
func (n *Network) Probe(ctx context.Context, to []netip.Addr) error {
	_, err := call[wire.None](ctx, n.session, "Probe", to)
	return err
}

// Remove removes the helper, but not its rules. They end with the namespace.
func (n *Network) Remove(ctx context.Context) {
	n.Close()
	n.agent.remove(ctx, n.helper)
}
