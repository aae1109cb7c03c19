package netfault

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

const (
	routingTable = 0x6d71
	// maxHeld bounds the packets on their way to one address. As on a real
	// link, any more are dropped. It is also the TUN txqueuelen, which Linux 7.3 limits to 32767.
	maxHeld = 1<<15 - 1
)

// A Delayer holds back the packets that a [Table] marks. Those for one address
// keep their order, and the delays of several rules add up.
type Delayer struct {
	socket int

	mu     sync.Mutex
	rules  []wire.Rule
	counts map[string]uint64
}

type heldPacket struct {
	data []byte
	due  time.Time
}

// NewDelayer starts one that lasts as long as the process.
func NewDelayer() (*Delayer, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err == nil {
		err = unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_MARK, markDelayed)
	}
	if err != nil {
		return nil, fmt.Errorf("open a raw socket: %w", err)
	}
	tun, err := divertMarkedPackets()
	if err != nil {
		return nil, err
	}
	d := &Delayer{socket: socket}
	go d.receive(tun)
	return d, nil
}

func divertMarkedPackets() (*os.File, error) {
	tun := &netlink.Tuntap{
		Name: "mqchaos0",
		Mode: netlink.TUNTAP_MODE_TUN, Flags: netlink.TUNTAP_NO_PI, Queues: 1, NonPersist: true,
	}
	if err := netlink.LinkAdd(tun); err != nil {
		return nil, fmt.Errorf("create a TUN device: %w", err)
	}
	rule := netlink.NewRule()
	rule.Mark, rule.Table = markToDelay, routingTable
	everywhere := &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}
	err := errors.Join(
		netlink.LinkSetTxQLen(tun, maxHeld),
		netlink.LinkSetUp(tun),
		netlink.RouteAdd(&netlink.Route{LinkIndex: tun.Index, Dst: everywhere, Table: routingTable}),
		netlink.RuleAdd(rule))
	if err != nil {
		return nil, fmt.Errorf("route packets into the TUN device: %w", err)
	}
	return tun.Fds[0], nil
}

// Apply replaces the rules and resets the counts. Held packets leave when they are due.
func (d *Delayer) Apply(rules []wire.Rule) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rules, d.counts = rules, map[string]uint64{}
}

// Counts returns how many packets have been held back, by counter.
func (d *Delayer) Counts() map[string]uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.counts)
}

func (d *Delayer) receive(tun *os.File) {
	lines := map[netip.Addr]chan heldPacket{}
	buffer := make([]byte, 1<<16)
	for {
		size, err := tun.Read(buffer)
		if err != nil {
			panic(err) // Going on would turn the delay into a partition.
		}
		if size < destOffset+4 || buffer[0]>>4 != 4 {
			continue // The kernel announces a new device over IPv6.
		}
		to := netip.AddrFrom4([4]byte(buffer[destOffset:]))
		if lines[to] == nil {
			lines[to] = make(chan heldPacket, maxHeld)
			go d.send(to, lines[to])
		}
		select {
		case lines[to] <- heldPacket{bytes.Clone(buffer[:size]), time.Now().Add(d.delay(to))}:
		default:
		}
	}
}

func (d *Delayer) delay(to netip.Addr) (total time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, rule := range d.rules {
		if rule.Peers.Contains(to) {
			total += rule.Delay - rule.Jitter + rand.N(2*rule.Jitter+1)
			d.counts[rule.Counter]++
		}
	}
	return total
}

func (d *Delayer) send(to netip.Addr, line <-chan heldPacket) {
	for packet := range line {
		time.Sleep(time.Until(packet.due))
		_ = unix.Sendto(d.socket, packet.data, 0, &unix.SockaddrInet4{Addr: to.As4()}) // IP promises no delivery.
	}
}
