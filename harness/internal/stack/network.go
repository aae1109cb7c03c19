package stack

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/moby/moby/api/types/events"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/agent"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// network keeps every node's rules in step with the network faults in force.
// Rules end with a node's boot and addresses change, so they are always derived
// afresh from the list of cuts, and never edited.
type network struct {
	stack *Stack

	mu           sync.Mutex
	cuts         []*cut // Newest first.
	calmAt       time.Time
	watching     bool
	stopWatching func()

	helpersMu sync.Mutex
	helpers   map[post]*netHelper
}

// A post is a place for a helper: each node may have one that filters and one that delays.
type post struct {
	node   *Node
	delays bool
}

type netHelper struct {
	*agent.Network
	boot string // When its node started.
}

// helper returns the one at a post, and starts it if the node's current boot has none.
func (nw *network) helper(ctx context.Context, p post) (*netHelper, error) {
	if h := nw.current(p); h != nil {
		return h, nil
	}
	boot := p.node.view.Load().State.StartedAt
	a, err := agent.New(nw.stack.docker, nw.stack.Project)
	if err != nil {
		return nil, err
	}
	started, err := a.Network(ctx, p.node.id, p.delays)
	if err != nil {
		return nil, fmt.Errorf("reach the network of %s: %w", p.node.Name, err)
	}
	h := &netHelper{started, boot}
	nw.helpersMu.Lock()
	stale := nw.helpers[p]
	nw.helpers[p] = h
	nw.helpersMu.Unlock()
	if stale != nil {
		go stale.Remove(ctx)
	}
	return h, nil
}

func (nw *network) current(p post) *netHelper {
	nw.helpersMu.Lock()
	defer nw.helpersMu.Unlock()
	if h := nw.helpers[p]; h != nil && p.node.connected() && h.boot == p.node.view.Load().State.StartedAt {
		return h
	}
	return nil
}

// prepare starts what a cut will need.
func (nw *network) prepare(ctx context.Context, c *cut) error {
	if !nw.watching {
		nw.watch()
	}
	return nw.eachConnected(ctx, func(n *Node) (err error) {
		if len(c.rules(n)) > 0 {
			_, err = nw.helper(ctx, post{n, c.delays()})
		}
		return err
	})
}

// sync gives every node the rules that it should have now.
func (nw *network) sync(ctx context.Context) error {
	return nw.eachConnected(ctx, func(n *Node) error {
		for _, p := range []post{{n, false}, {n, true}} {
			var rules []wire.Rule
			for _, c := range nw.cuts {
				if c.delays() == p.delays {
					rules = append(rules, c.rules(n)...)
				}
			}
			if len(rules) == 0 && nw.current(p) == nil {
				continue
			}
			h, err := nw.helper(ctx, p)
			if err == nil {
				err = h.Apply(ctx, rules)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// eachConnected looks at all nodes afresh, and then calls do for those that run.
// It forgives a failure on a boot that has ended meanwhile.
func (nw *network) eachConnected(ctx context.Context, do func(*Node) error) error {
	all := nw.stack.All()
	if err := all.refresh(ctx); err != nil {
		return err
	}
	return slices.DeleteFunc(all, func(n *Node) bool { return !n.connected() }).Each(ctx, func(n *Node, ctx context.Context) error {
		boot := n.view.Load().State.StartedAt
		err := do(n)
		if err != nil && (Group{n}).refresh(ctx) == nil && (!n.connected() || n.view.Load().State.StartedAt != boot) {
			return nil
		}
		return err
	})
}

func (g Group) refresh(ctx context.Context) error {
	return g.Each(ctx, func(n *Node, ctx context.Context) error {
		_, err := n.inspect(ctx)
		return err
	})
}

func (nw *network) counts(ctx context.Context, c *cut) (map[string]uint64, error) {
	total := map[string]uint64{}
	for _, n := range nw.stack.All() {
		if h := nw.current(post{n, c.delays()}); h != nil && len(c.rules(n)) > 0 {
			counts, err := h.Counts(ctx)
			if err != nil {
				return nil, err
			}
			for counter, packets := range counts {
				total[counter] += packets
			}
		}
	}
	return total, nil
}

// boot starts a node without a gap in any partition. Its peers' rules hold from
// the first packet, which is why nodes start one at a time, and our clients
// wait until it has rules of its own.
func (nw *network) boot(ctx context.Context, n *Node, start func() error) error {
	nw.mu.Lock()
	if len(nw.cuts) == 0 {
		nw.mu.Unlock()
		return start()
	}
	defer nw.mu.Unlock()
	n.sealed.Store(true)
	defer n.sealed.Store(false)
	if err := nw.sync(ctx); err != nil {
		return err
	}
	if err := start(); err != nil {
		return err
	}
	return nw.sync(ctx)
}

// watch follows the restarts that are not our doing, such as a restart policy's.
func (nw *network) watch() {
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	nw.watching = true
	nw.stopWatching = func() { stop(); watching.Wait() }
	s := nw.stack
	filter := watchdog.Filter(s.Project).Add("type", string(events.ContainerEventType)).Add("event", string(events.ActionStart), string(events.ActionDie))
	changes := s.docker.Events(ctx, moby.EventsListOptions{Filters: filter})
	watching.Go(func() {
		for {
			select {
			case change := <-changes.Messages:
				if s.nodes[change.Actor.Attributes[engine.ServiceLabel]] != nil {
					nw.resync(ctx)
				}
			case err := <-changes.Err:
				nw.mu.Lock()
				defer nw.mu.Unlock()
				nw.watching = false
				nw.doubt(ctx, err)
				return
			}
		}
	})
}

func (nw *network) resync(ctx context.Context) {
	nw.mu.Lock()
	defer nw.mu.Unlock()
	if len(nw.cuts) == 0 {
		return
	}
	if err := nw.stack.patiently(ctx, nw.sync); err != nil {
		nw.doubt(ctx, err)
	}
}

// doubt makes the run inconclusive, unless it is ending anyway.
func (nw *network) doubt(ctx context.Context, why error) {
	for _, c := range nw.cuts {
		if ctx.Err() == nil {
			c.record.NoEffect(fmt.Errorf("it may not have survived a restart: %w", why))
		}
	}
}

func (nw *network) close() {
	if nw.stopWatching != nil {
		nw.stopWatching()
	}
	nw.helpersMu.Lock()
	defer nw.helpersMu.Unlock()
	for _, h := range nw.helpers {
		h.Close()
	}
}
