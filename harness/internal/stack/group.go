package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// A Group is a non-empty set of nodes of one stack.
type Group []*Node

// Names returns the nodes' service names.
func (g Group) Names() []string {
	names := make([]string, len(g))
	for i, node := range g {
		names[i] = node.Name
	}
	return names
}

func (g Group) String() string { return strings.Join(g.Names(), ", ") }

// Intersects reports whether the groups have a node in common.
func (g Group) Intersects(other Group) bool { return len(g.Without(other)) < len(g) }

// Without returns the nodes that are not in the other group.
func (g Group) Without(other Group) Group {
	return slices.DeleteFunc(slices.Clone(g), func(n *Node) bool { return slices.Contains(other, n) })
}

// Each calls do for all nodes at once, and joins the errors.
func (g Group) Each(ctx context.Context, do func(*Node, context.Context) error) error {
	return errors.Join(g.each(func(n *Node) error { return do(n, ctx) })...)
}

func (g Group) each(do func(*Node) error) []error {
	errs := make([]error, len(g))
	var calls sync.WaitGroup
	for i, node := range g {
		calls.Go(func() { errs[i] = do(node) })
	}
	calls.Wait()
	return errs
}

// serving asks every node for a handshake. If none answers, the error is
// [wait.NotYet] with each one's reason.
func (g Group) serving(ctx context.Context) (Group, error) {
	endpoints := map[*Node][]Endpoint{}
	for _, node := range g {
		own, err := node.endpoints()
		if err != nil {
			return nil, err
		}
		endpoints[node] = own
	}
	var serving Group
	var reasons []string
	for i, err := range g.each(func(n *Node) error { return anyServing(ctx, endpoints[n]) }) {
		if err == nil {
			serving = append(serving, g[i])
		} else {
			reasons = append(reasons, err.Error())
		}
	}
	if len(serving) == 0 {
		return nil, wait.NotYet("no node serves (%s)", strings.Join(reasons, "; "))
	}
	return serving, nil
}

// Serving waits until some of the nodes answer a handshake, and returns those.
func (g Group) Serving(ctx context.Context) (serving Group, err error) {
	err = g[0].stack.patiently(ctx, func(ctx context.Context) error {
		return wait.Until(ctx, pollInterval, func() (err error) {
			serving, err = g.serving(ctx)
			return err
		})
	})
	return serving, err
}

// Active waits until exactly one node answers a handshake, and returns it.
func (g Group) Active(ctx context.Context) (*Node, error) {
	ctx, cancel := wait.Within(ctx, g[0].stack.Patience)
	defer cancel()
	var serving Group
	err := wait.Until(ctx, pollInterval, func() (err error) {
		if serving, err = g.serving(ctx); len(serving) > 1 {
			return wait.NotYet("%s all serve", serving)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("find the active node among %s: %w", g, err)
	}
	return serving[0], nil
}

// ListReplicas returns all the nodes of the node's service.
func (n *Node) ListReplicas() Group {
	for _, names := range n.stack.model.Replicas {
		if slices.Contains(names, n.Name) {
			replicas, _ := n.stack.Group(names...) // The model names only nodes that exist.
			return replicas
		}
	}
	return Group{n}
}
