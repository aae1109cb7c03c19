package stack

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// A link is one direction between two nodes. A nil end is the clients.
type link struct{ from, to *Node }

func (l link) reverse() link { return link{l.to, l.from} }

func (l link) String() string {
	name := func(n *Node) string {
		if n == nil {
			return "the clients"
		}
		return n.Name
	}
	return name(l.from) + " to " + name(l.to)
}

// links returns those that a network fault acts on.
func (s *Stack) links(f fault.Fault) ([]link, error) {
	peers := f.Peers
	if len(peers) == 0 {
		peers = slices.DeleteFunc(append(s.All().Names(), fault.Clients), func(name string) bool { return slices.Contains(f.Nodes, name) })
	}
	near, nearErr := s.ends(f.Nodes)
	far, farErr := s.ends(peers)
	if err := errors.Join(nearErr, farErr, s.refuseIPv6()); err != nil {
		return nil, err
	}
	var links []link
	for _, from := range near {
		for _, to := range far {
			l := link{from, to}
			if !l.exists() {
				continue
			}
			if links = append(links, l); !f.OutgoingOnly && f.Kind != fault.KindLatency {
				links = append(links, l.reverse())
			}
		}
	}
	if len(links) == 0 {
		return nil, errors.New("the two sides share no network, and no published port")
	}
	return links, nil
}

// HasLinkWithout reports whether a network fault acts on some link that has neither end among the nodes.
func (s *Stack) HasLinkWithout(f fault.Fault, nodes Group) bool {
	links, _ := s.links(s.byNode(f)) // A fault that does not suit the stack has none.
	return slices.ContainsFunc(links, func(l link) bool { return !slices.Contains(nodes, l.from) && !slices.Contains(nodes, l.to) })
}

func (s *Stack) ends(names []string) ([]*Node, error) {
	ends := make([]*Node, len(names))
	for i, name := range names {
		if name == fault.Clients {
			continue
		}
		var err error
		if ends[i], err = s.Node(name); err != nil {
			return nil, err
		}
	}
	return ends, nil
}

// struckBy returns the nodes that a fault is held against: those it names, or
// its peers if it names only the clients.
func (s *Stack) struckBy(f fault.Fault, links []link) Group {
	onlyClients := slices.Equal(f.Nodes, []string{fault.Clients})
	return slices.DeleteFunc(s.All(), func(n *Node) bool {
		return !slices.Contains(f.Nodes, n.Name) && (!onlyClients || !slices.Contains(links, link{nil, n}))
	})
}

// clientFacing returns the node of a link to or from the clients, and otherwise nil.
func (l link) clientFacing() *Node {
	switch {
	case l.from == nil:
		return l.to
	case l.to == nil:
		return l.from
	}
	return nil
}

func (l link) exists() bool {
	if n := l.clientFacing(); n != nil {
		return n.anyPort() != 0
	}
	for name := range l.from.view.Load().NetworkSettings.Networks {
		if name != "none" && l.to.view.Load().NetworkSettings.Networks[name] != nil {
			return true
		}
	}
	return false
}

// anyPort returns a published TCP port, or 0.
func (n *Node) anyPort() int {
	for _, port := range n.stack.model.Services[n.Name].Ports {
		if port.Protocol == "tcp" {
			return int(port.Target)
		}
	}
	return 0
}

// connected reports whether the node has a network namespace now. The clients always do.
func (n *Node) connected() bool {
	if n == nil {
		return true
	}
	state := n.view.Load().State
	return state.Running && !state.Restarting
}

// addressesOf returns where the node sees a peer. For one that is down, that is
// any address that it might be given, so that it is cut off as it comes back.
func (n *Node) addressesOf(peer *Node) (all []wire.Addresses) {
	outside := wire.Addresses{Within: netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	for name, own := range n.view.Load().NetworkSettings.Networks {
		if !own.IPAddress.IsValid() {
			continue
		}
		subnet := netip.PrefixFrom(own.IPAddress, own.IPPrefixLen).Masked()
		var gateway []netip.Prefix
		if own.Gateway.IsValid() {
			gateway = append(gateway, single(own.Gateway))
		}
		outside.Except = append(outside.Except, subnet)
		switch {
		case peer == nil: // Docker's port proxy connects from the gateway.
			for _, prefix := range gateway {
				all = append(all, wire.Addresses{Within: prefix})
			}
		case peer.addressOn(name).IsValid():
			all = append(all, wire.Addresses{Within: single(peer.addressOn(name))})
		case peer.view.Load().NetworkSettings.Networks[name] != nil:
			all = append(all, wire.Addresses{Within: subnet, Except: append(gateway, n.stack.addressesOn(name)...)})
		}
	}
	if peer == nil {
		all = append(all, outside)
	}
	return all
}

func (s *Stack) addressesOn(network string) (taken []netip.Prefix) {
	for _, n := range s.All() {
		if addr := n.addressOn(network); addr.IsValid() {
			taken = append(taken, single(addr))
		}
	}
	return taken
}

func (n *Node) addressOn(network string) netip.Addr {
	if endpoint := n.view.Load().NetworkSettings.Networks[network]; endpoint != nil && n.connected() {
		return endpoint.IPAddress
	}
	return netip.Addr{}
}

func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }
