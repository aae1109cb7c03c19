package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/fault"
)

// findIPv6Networks records which of the nodes' networks were created with IPv6. The
// model does not tell: driver_opts and the daemon's defaults enable it too.
func (s *Stack) findIPv6Networks(ctx context.Context) error {
	names := map[string]bool{}
	for _, n := range s.All() {
		v, err := n.inspect(ctx)
		if err != nil {
			return err
		}
		for name := range v.NetworkSettings.Networks {
			names[name] = true
		}
	}
	s.ipv6Networks = nil
	for _, name := range slices.Sorted(maps.Keys(names)) {
		inspected, err := s.docker.NetworkInspect(ctx, name, moby.NetworkInspectOptions{})
		if err != nil {
			return fmt.Errorf("inspect network %s: %w", name, err)
		}
		if inspected.Network.EnableIPv6 {
			s.ipv6Networks = append(s.ipv6Networks, strings.TrimPrefix(name, s.Project+"_"))
		}
	}
	return nil
}

// refuseFaultsOnIPv6 is refuseIPv6 for a stack that declares a network fault.
func (s *Stack) refuseFaultsOnIPv6() error {
	if !slices.ContainsFunc(s.Faults, fault.Kind.OnNetwork) {
		return nil
	}
	return s.refuseIPv6()
}

// refuseIPv6 fails if a network has IPv6, over which peers would bypass a network fault.
func (s *Stack) refuseIPv6() error {
	names := slices.Clone(s.ipv6Networks)
	for name, network := range s.model.Networks {
		if network.EnableIPv6 != nil && *network.EnableIPv6 {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("network %s has IPv6, and network faults act only on IPv4; use a network with enable_ipv6: false", slices.Min(names))
}
