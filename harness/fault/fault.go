// Package fault describes faults as plain values, which can be printed, saved
// and repeated. The harness injects them:
//
//	cut := stack.Inject(fault.Partition("broker-a").From("broker-b").OneWay())
//	orders.AwaitConfirmed(100)
//	cut.Heal()
//
// Nodes are named by their Compose service.
package fault

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Clients, as a peer, stands for whatever reaches a node from outside the stack:
// the harness's traffic, and your own clients on published ports.
const Clients = "(clients)"

const (
	maxDelay       = 10 * time.Second
	minLossPercent = 0.1
	maxLossPercent = 99.0
)

// A Fault is one thing to do to some nodes. Make it with a function of this package.
type Fault struct {
	Kind  Kind     `json:"kind"`
	Nodes []string `json:"nodes"`

	// Peers are the other side of a network fault. None means every other node, and the clients.
	Peers []string `json:"peers,omitempty"`
	// OutgoingOnly spares what the peers send to the nodes.
	OutgoingOnly bool          `json:"outgoingOnly,omitempty"`
	Resets       bool          `json:"resets,omitempty"`
	Delay        time.Duration `json:"delayNs,omitempty"`
	Jitter       time.Duration `json:"jitterNs,omitempty"`
	Percent      float64       `json:"percent,omitempty"`

	Files    string `json:"files,omitempty"`
	Text     string `json:"text,omitempty"`
	Truncate bool   `json:"truncate,omitempty"`
	// Seed chooses the byte to corrupt. If it is 0, the run's seed does.
	Seed uint64 `json:"seed,omitempty"`
}

// Kill ends the nodes with SIGKILL. Healing starts them.
func Kill(nodes ...string) Fault { return Fault{Kind: KindKill, Nodes: nodes} }

// Stop ends the nodes as `docker stop` does. Healing starts them.
func Stop(nodes ...string) Fault { return Fault{Kind: KindStop, Nodes: nodes} }

// Pause freezes the nodes' processes. Their sockets and locks stay open.
func Pause(nodes ...string) Fault { return Fault{Kind: KindPause, Nodes: nodes} }

// Partition silently drops every packet between the nodes and their peers. The
// nodes still reach each other.
func Partition(nodes ...string) Fault { return Fault{Kind: KindPartition, Nodes: nodes} }

// Latency holds back each packet that the nodes send to their peers, so that a
// round trip takes longer by delay, up to 10 s, give or take jitter. Packets keep their order.
func Latency(delay, jitter time.Duration, nodes ...string) Fault {
	return Fault{Kind: KindLatency, Nodes: nodes, Delay: delay, Jitter: jitter}
}

// Loss drops a random share, from 0.1% to 99%, of the packets between the nodes and their peers.
func Loss(percent float64, nodes ...string) Fault {
	return Fault{Kind: KindLoss, Nodes: nodes, Percent: percent}
}

// PowerLoss discards all that was not synced to the nodes' volumes, and kills
// every node that mounts them. Healing starts those.
func PowerLoss(nodes ...string) Fault { return Fault{Kind: KindPowerLoss, Nodes: nodes} }

// DiskFull takes all the free space on the nodes' volumes.
func DiskFull(nodes ...string) Fault { return Fault{Kind: KindDiskFull, Nodes: nodes} }

// DiskStall makes every write to the nodes' volumes wait until it is healed.
func DiskStall(nodes ...string) Fault { return Fault{Kind: KindDiskStall, Nodes: nodes} }

// Corrupt kills every node that mounts the nodes' volumes, inverts one byte of
// data there, and starts them again. If they then refuse to serve, healing puts
// the byte back. Damage that they accept stays, for the verdict to judge.
func Corrupt(nodes ...string) Fault { return Fault{Kind: KindCorrupt, Nodes: nodes} }

// From confines a network fault to these peers: services, or [Clients].
func (f Fault) From(peers ...string) Fault { f.Peers = peers; return f }

// To is From, by a name that reads better for latency and one-way faults.
func (f Fault) To(peers ...string) Fault { return f.From(peers...) }

// OneWay confines a partition or loss to what the nodes send. For the other
// way, swap the sides: the nodes may be [Clients].
func (f Fault) OneWay() Fault { f.OutgoingOnly = true; return f }

// WithResets makes a partition answer each TCP packet with a reset.
func (f Fault) WithResets() Fault { f.Resets = true; return f }

// In confines corruption to files whose name matches a pattern, such as "*.log".
func (f Fault) In(pattern string) Fault { f.Files = pattern; return f }

// At confines corruption to the first byte of the places where text occurs.
func (f Fault) At(text string) Fault { f.Text = text; return f }

// Truncating makes corruption cut the file off at the chosen byte.
func (f Fault) Truncating() Fault { f.Truncate = true; return f }

// Validate says what is wrong with the fault, whatever the stack.
func (f Fault) Validate() error {
	problems := []error{f.Kind.Validate()}
	require := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	require(len(f.Nodes) > 0, "it names no node")
	for _, peer := range f.Peers {
		require(!slices.Contains(f.Nodes, peer), "%s is on both sides", peer)
	}
	require(f.Kind.OnNetwork() || len(f.Peers) == 0 && !f.OutgoingOnly, "only a network fault has peers or a direction")
	require(f.Kind == KindPartition || !f.Resets, "only a partition has resets")
	require(f.Kind == KindCorrupt || f.Files == "" && f.Text == "" && !f.Truncate, "only corruption chooses files")
	require(f.Kind == KindPartition || f.Kind == KindLoss || !slices.Contains(f.Nodes, Clients), "only a partition or loss can start at the clients")
	_, err := path.Match(f.Files, "")
	require(err == nil, "%q is not a valid pattern", f.Files)
	switch f.Kind {
	case KindLatency:
		require(f.Delay > 0 && f.Delay <= maxDelay, "the delay must be above 0 and at most %v", maxDelay)
		require(f.Jitter >= 0 && f.Jitter <= f.Delay, "the jitter must be between 0 and the delay")
	case KindLoss:
		require(f.Percent >= minLossPercent && f.Percent <= maxLossPercent, "the loss must be between %v%% and %v%%", minLossPercent, maxLossPercent)
	}
	return errors.Join(problems...)
}

// String describes the fault, as in "partition of a from b, one-way".
func (f Fault) String() string {
	text := fmt.Sprintf("%s of %s", f.Kind, strings.Join(f.Nodes, " and "))
	add := func(applies bool, words string) {
		if applies {
			text += words
		}
	}
	towards := " to "
	if f.Kind == KindPartition {
		towards = " from "
	}
	add(len(f.Peers) > 0, towards+strings.Join(f.Peers, " and "))
	add(f.OutgoingOnly, ", one-way")
	add(f.Resets, ", with resets")
	add(f.Kind == KindLatency, fmt.Sprintf(", %v ± %v", f.Delay, f.Jitter))
	add(f.Kind == KindLoss, fmt.Sprintf(", %v%%", f.Percent))
	add(f.Files != "", ", in "+f.Files)
	add(f.Truncate, ", truncating")
	return text
}
