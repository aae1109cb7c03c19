package harness

import (
	"context"
	"slices"
	"testing"

	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A Group is a set of nodes, such as a master and its standby.
type Group struct {
	t     testing.TB
	nodes stack.Group
}

// Active waits until exactly one node of the group answers a protocol
// handshake, and returns it. It trusts no log or status page.
func (g Group) Active() *Node {
	g.t.Helper()
	active, err := g.nodes.Active(g.t.Context())
	must(g.t, err)
	return &Node{g.t, active}
}

// Other returns the node of a pair that is not the given one.
func (g Group) Other(node *Node) *Node {
	g.t.Helper()
	i := slices.Index(g.nodes, node.node)
	if len(g.nodes) != 2 || i < 0 {
		g.t.Fatalf("%s is not one of a pair: the group is %s", node, g.nodes)
	}
	return &Node{g.t, g.nodes[1-i]}
}

// Kill kills all of the nodes at once.
func (g Group) Kill() { g.t.Helper(); g.each((*stack.Node).Kill) }

// Lose kills all of the nodes at once and for good, as when a region is lost:
// the drain does not start them again.
func (g Group) Lose() { g.t.Helper(); g.each((*stack.Node).Lose) }

// Start starts all of the nodes at once.
func (g Group) Start() { g.t.Helper(); g.each((*stack.Node).Start) }

func (g Group) each(do func(*stack.Node, context.Context) error) {
	g.t.Helper()
	must(g.t, g.nodes.Each(g.t.Context(), do))
}
