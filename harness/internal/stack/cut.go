package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const (
	knockTimeout = 100 * time.Millisecond
	// maxBackOff is the longest that Linux waits before it sends a segment again.
	maxBackOff = 2 * time.Minute
)

// A cut is a network fault in force.
type cut struct {
	fault.Fault
	links  []link
	record *history.Fault
}

func (nw *network) inject(ctx context.Context, f fault.Fault) (undo func(context.Context) error, err error) {
	s := nw.stack
	c := &cut{Fault: f}
	if c.links, err = s.links(f); err != nil {
		return nil, err
	}
	nw.mu.Lock()
	defer nw.mu.Unlock()
	// Helpers start before the fault is on record, so that its time is when it bites.
	if err := s.patiently(ctx, func(ctx context.Context) error { return nw.prepare(ctx, c) }); err != nil {
		return nil, err
	}
	release := c.unreachable().hinder()
	began := time.Now()
	lift := func(ctx context.Context) error {
		nw.cuts = slices.DeleteFunc(nw.cuts, func(other *cut) bool { return other == c })
		return s.patiently(ctx, nw.sync)
	}
	c.record, err = s.struckBy(f, c.links).record(string(f.Kind), func() error {
		nw.cuts = slices.Insert(nw.cuts, 0, c) // First, so that its rules see the packets first.
		return s.patiently(ctx, func(ctx context.Context) error { return nw.prove(ctx, c) })
	})
	if err != nil {
		release()
		return nil, errors.Join(err, lift(context.WithoutCancel(ctx)))
	}
	return func(ctx context.Context) error {
		nw.mu.Lock()
		defer nw.mu.Unlock()
		if err := lift(ctx); err != nil {
			return err
		}
		c.record.Healed()
		release()
		if calm := time.Now().Add(min(time.Since(began), maxBackOff)); f.Kind != fault.KindLatency && calm.After(nw.calmAt) {
			nw.calmAt = calm
		}
		return nil
	}, nil
}

// unreachable returns the nodes that the cut takes away from the clients.
func (c *cut) unreachable() (nodes Group) {
	for _, l := range c.links {
		if n := l.clientFacing(); n != nil && c.Kind == fault.KindPartition && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// rules returns the cut's rules for one node. A partition has them at both ends,
// so that it holds while either restarts. Loss must be drawn only once, and is
// most like the real thing when the sender does not know.
func (c *cut) rules(n *Node) (rules []wire.Rule) {
	rule := wire.Rule{Percent: c.Percent, Delay: c.Delay, Jitter: c.Jitter}
	switch {
	case c.Kind == fault.KindLatency:
		rule.Action = wire.Delay
	case c.Kind == fault.KindLoss:
		rule.Action = wire.Lose
	case c.Resets:
		rule.Action = wire.Reset
	}
	for _, l := range c.links {
		var peer *Node
		switch {
		case l.from == n && (c.Kind != fault.KindLoss || l.to == nil):
			peer, rule.Outgoing = l.to, true
		case l.to == n && c.Kind != fault.KindLatency:
			peer, rule.Outgoing = l.from, false
		default:
			continue
		}
		rule.Counter = c.counter(l)
		for _, rule.Peers = range n.addressesOf(peer) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// counter has one name for both directions of a link with the clients, since a
// node can be made to send them something only by reaching it first.
func (c *cut) counter(l link) string {
	if n := l.clientFacing(); n != nil {
		l = link{nil, n}
	}
	return fmt.Sprintf("%p/%p/%p", c, l.from, l.to)
}

// prove applies the cut, and waits until it has acted on a packet on each of
// its links. Where the stack sends none, it sends some.
func (nw *network) prove(ctx context.Context, c *cut) error {
	if err := nw.sync(ctx); err != nil {
		return err
	}
	unproven := slices.DeleteFunc(slices.Clone(c.links), func(l link) bool { return !l.from.connected() || !l.to.connected() })
	if len(unproven) == 0 {
		return errors.New("one side is down")
	}
	unproven = slices.DeleteFunc(unproven, func(l link) bool { return nw.cutByAnother(c, l) })
	return wait.Until(ctx, time.Millisecond, func() error {
		counts, err := nw.counts(ctx, c)
		if err != nil {
			return err
		}
		if unproven = slices.DeleteFunc(unproven, func(l link) bool { return counts[c.counter(l)] > 0 }); len(unproven) == 0 {
			return nil
		}
		for _, l := range unproven {
			if err := nw.probe(ctx, c, l); err != nil {
				return err
			}
		}
		return wait.NotYet("it has touched no packet from %v", unproven[0])
	})
}

// cutByAnother reports whether an earlier partition leaves c no packet to act on.
func (nw *network) cutByAnother(c *cut, l link) bool {
	return slices.ContainsFunc(nw.cuts, func(other *cut) bool {
		return other != c && other.Kind == fault.KindPartition &&
			(slices.Contains(other.links, l) || l.clientFacing() != nil && slices.Contains(other.links, l.reverse()))
	})
}

func (nw *network) probe(ctx context.Context, c *cut, l link) error {
	if n := l.clientFacing(); n != nil {
		addr, _ := n.view.Load().hostAddr(nw.stack.host, n.anyPort())
		if conn, err := (&net.Dialer{Timeout: knockTimeout}).DialContext(ctx, "tcp", addr); err == nil {
			conn.Close()
		}
		return wait.Sleep(ctx, pollInterval) // Each knock costs the node a connection.
	}
	var targets []netip.Addr
	for _, addresses := range l.from.addressesOf(l.to) {
		if addresses.Within.IsSingleIP() {
			targets = append(targets, addresses.Within.Addr())
		}
	}
	helper, err := nw.helper(ctx, post{l.from, c.delays()})
	if err != nil {
		return err
	}
	return helper.Probe(ctx, targets)
}

func (c *cut) delays() bool { return c.Kind == fault.KindLatency }
