//go:build helper

// These tests need an empty network namespace, and the privileges of an agent
// that delays. TestPrivileged, in the package above, runs them in such a container.

package netfault

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

var peer = netip.MustParseAddrPort("192.0.2.2:9")

// newWire returns a socket, and the far end of the only interface that leads to the peer.
func newWire(t *testing.T) (*net.UDPConn, *os.File) {
	tun := &netlink.Tuntap{Mode: netlink.TUNTAP_MODE_TUN, Flags: netlink.TUNTAP_NO_PI, Queues: 1, NonPersist: true}
	assert.NilError(t, netlink.LinkAdd(tun))
	t.Cleanup(func() { tun.Fds[0].Close() })
	addr, err := netlink.ParseAddr("192.0.2.1/24")
	assert.NilError(t, err)
	assert.NilError(t, netlink.AddrAdd(tun, addr))
	assert.NilError(t, netlink.LinkSetUp(tun))
	socket, err := net.ListenUDP("udp4", nil)
	assert.NilError(t, err)
	t.Cleanup(func() { socket.Close() })
	return socket, tun.Fds[0]
}

func apply(t *testing.T, rule wire.Rule) (*Table, []wire.Rule) {
	rule.Counter, rule.Outgoing, rule.Peers = "rule", true, wire.Addresses{Within: netip.PrefixFrom(peer.Addr(), 32)}
	table, err := NewTable(t.Name())
	assert.NilError(t, err)
	assert.NilError(t, table.Apply([]wire.Rule{rule}))
	t.Cleanup(func() { assert.Check(t, table.Apply(nil)) })
	return table, []wire.Rule{rule}
}

func TestLossTakesItsShare(t *testing.T) {
	socket, _ := newWire(t)
	table, _ := apply(t, wire.Rule{Action: wire.Lose, Percent: 25})
	for range 10_000 {
		_, _ = socket.WriteToUDPAddrPort(nil, peer) // Fails for each that is dropped.
	}
	counts, err := table.Counts()
	assert.NilError(t, err)
	assert.Assert(t, counts["rule"] > 2200 && counts["rule"] < 2800, "%d is seven deviations from 2500", counts["rule"])
}

func TestALargeStacksRulesFit(t *testing.T) {
	table, rules := apply(t, wire.Rule{Action: wire.Reset})
	assert.NilError(t, table.Apply(slices.Repeat(rules, 1000)))
}

func TestDelayVariesAndKeepsOrder(t *testing.T) {
	socket, farEnd := newWire(t)
	delayer, err := NewDelayer()
	assert.NilError(t, err)
	_, rules := apply(t, wire.Rule{Action: wire.Delay, Delay: 100 * time.Millisecond, Jitter: 40 * time.Millisecond})
	delayer.Apply(rules)

	const packets, headers = 200, 28
	began := time.Now()
	for i := range uint16(packets) {
		_, err := socket.WriteToUDPAddrPort(binary.BigEndian.AppendUint16(nil, i), peer)
		assert.NilError(t, err)
	}
	packet := make([]byte, 1500)
	for next := uint16(0); next < packets; {
		_, err := farEnd.Read(packet)
		assert.NilError(t, err)
		if packet[0]>>4 == 4 {
			assert.Assert(t, time.Since(began) >= 60*time.Millisecond)
			assert.Equal(t, binary.BigEndian.Uint16(packet[headers:]), next)
			next++
		}
	}

	delays := make([]time.Duration, 1000)
	for i := range delays {
		delays[i] = delayer.delay(peer.Addr())
	}
	least, most := slices.Min(delays).Milliseconds(), slices.Max(delays).Milliseconds()
	assert.Assert(t, least >= 60 && least < 70 && most > 130 && most <= 140, "from %d to %d ms", least, most)
}
