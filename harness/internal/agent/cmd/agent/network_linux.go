package main

import (
	"net"
	"net/netip"

	"github.com/mqchaos/mqchaos/harness/internal/agent/netfault"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

const (
	discardPort = 9
	probeBurst  = 100
)

// Network serves the calls of agent.Network.
type Network struct {
	table   *netfault.Table
	delayer *netfault.Delayer // Only in an agent that delays.
}

func (n *Network) Open(delays bool, _ *wire.None) (err error) {
	name := "mqchaos-filter"
	if delays {
		name = "mqchaos-delay"
		if n.delayer, err = netfault.NewDelayer(); err != nil {
			return err
		}
	}
	n.table, err = netfault.NewTable(name)
	return err
}

func (n *Network) Apply(rules []wire.Rule, _ *wire.None) error {
	if n.delayer != nil {
		n.delayer.Apply(rules)
	}
	return n.table.Apply(rules)
}

func (n *Network) Counts(_ wire.None, counts *map[string]uint64) (err error) {
	if n.delayer != nil {
		*counts = n.delayer.Counts()
		return nil
	}
	*counts, err = n.table.Counts()
	return err
}

func (n *Network) Probe(to []netip.Addr, _ *wire.None) error {
	socket, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return err
	}
	defer socket.Close()
	for _, addr := range to {
		for range probeBurst {
			_, _ = socket.WriteToUDPAddrPort(nil, netip.AddrPortFrom(addr, discardPort)) // A rule that bites may fail it.
		}
	}
	return nil
}
