package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// minBootGrace is the least time that a client's other hosts get to serve after the first does.
const minBootGrace = 15 * time.Second

// A ReadinessError says that a node's own state, and not Docker, kept the stack from becoming ready.
type ReadinessError struct{ error }

func (e ReadinessError) Unwrap() error { return e.error }

// An exitCheck returns an error if a node has exited for good, and [wait.NotYet] if it will be started again.
type exitCheck func(*Node, context.Context) error

// AwaitReady waits until every container passes its health check and every
// broker, or one of its standby group, answers a handshake.
func (s *Stack) AwaitReady(ctx context.Context) error { return s.awaitNodes(ctx, s.All()) }

// awaitFirstBoot is AwaitReady for containers that have just been created. It
// finds out how long they take to boot, and which brokers are standbys.
func (s *Stack) awaitFirstBoot(ctx context.Context) error {
	began := time.Now()
	groups, err := s.groupBrokers(slices.Concat(s.Standbys, s.Alternatives))
	if err != nil {
		return err
	}
	if err := s.All().awaitReady(ctx, groups, (*Node).crashed); err != nil {
		return err
	}
	s.bootDuration = time.Since(began)
	s.splitClusters(ctx)
	if err := s.resolveAlternatives(ctx); err != nil {
		return err
	}
	if resolved, _ := s.brokerGroups(); len(resolved) > len(groups) { // Some have yet to be seen to serve.
		return s.AwaitReady(ctx)
	}
	return s.runReadyCommands(ctx)
}

// AwaitRestarted is AwaitReady for what faults have restarted since the stack was last ready, if anything.
// With no health check, only a handshake tells a node that is still booting from a standby.
func (s *Stack) AwaitRestarted(ctx context.Context) error {
	if !s.restarted.Load() {
		return nil
	}
	return s.awaitNodes(ctx, s.listRestartedNodes())
}

func (s *Stack) awaitNodes(ctx context.Context, nodes Group) error {
	groups, err := s.brokerGroups()
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return n.out.Load() })
	if len(nodes) > 0 {
		groups = slices.DeleteFunc(groups, func(group Group) bool { return !group.Intersects(nodes) })
		if err := nodes.awaitReady(ctx, groups, (*Node).superviseRestart); err != nil {
			return err
		}
	}
	if err := s.runReadyCommands(ctx); err != nil {
		return err
	}
	s.restarted.Store(false)
	return nil
}

func (s *Stack) runReadyCommands(ctx context.Context) error {
	for _, command := range s.Ready {
		if err := s.awaitSuccess(ctx, command); err != nil {
			return ReadinessError{fmt.Errorf("the ready command in %s: %w", command.Service, err)}
		}
	}
	return nil
}

// resolveAlternatives finds out, at the first start, which of Config.Alternatives are standbys.
// The rest must all serve from then on, so that a node that is booting is never taken for a standby.
func (s *Stack) resolveAlternatives(ctx context.Context) error {
	alternatives := s.Alternatives
	s.Alternatives = nil
	joined, _ := s.groupBrokers(slices.Concat(s.Standbys, alternatives)) // The caller has checked them.
	separate, _ := s.brokerGroups()
	if len(separate) == len(joined) {
		return nil
	}
	grace, cancel := context.WithTimeout(ctx, min(max(minBootGrace, 2*s.bootDuration), s.Patience))
	defer cancel()
	for _, group := range separate {
		err := wait.Sparingly(grace, func() error {
			_, err := group.serving(ctx)
			return err
		})
		for _, services := range alternatives {
			if err != nil && slices.ContainsFunc(group, func(n *Node) bool { return slices.Contains(services, n.Name) }) {
				s.Standbys = append(s.Standbys, services)
			}
		}
	}
	return context.Cause(ctx)
}

// awaitSuccess skips a node that a fault holds down.
func (s *Stack) awaitSuccess(ctx context.Context, command Command) error {
	nodes, err := s.Group(command.Service)
	if err != nil {
		return err
	}
	return s.patiently(ctx, func(ctx context.Context) error {
		return nodes.Each(ctx, func(n *Node, ctx context.Context) error {
			return wait.Sparingly(ctx, func() error {
				if n.out.Load() {
					return nil
				}
				if _, err := n.Exec(ctx, command.Args); err != nil {
					return cmp.Or(n.crashed(ctx), wait.NotYet("%v", err))
				}
				return nil
			})
		})
	})
}

func (g Group) awaitReady(ctx context.Context, mustServe []Group, checkExit exitCheck) error {
	bounded, cancel := wait.Within(ctx, g[0].stack.Patience)
	defer cancel()
	unhealthy := slices.Clone(g)
	var silent Group // The latest group in which no node served.
	err := wait.Sparingly(bounded, func() error {
		if err := g.checkExits(bounded, checkExit); err != nil {
			unhealthy = slices.Clone(g) // A new boot needs a new check.
			return err
		}
		var waiting Group
		var reason error
		for i, err := range unhealthy.each(func(n *Node) error { return n.healthy(bounded) }) {
			if err != nil {
				waiting, reason = append(waiting, unhealthy[i]), err
			}
		}
		if unhealthy = waiting; reason != nil {
			return wait.NotYet("%v", reason)
		}
		for _, group := range mustServe {
			if _, err := group.serving(bounded); err != nil {
				silent = group
				return err
			}
			if err := errors.Join(group.each((*Node).checkBootGrace)...); err != nil {
				return err
			}
		}
		return g.checkExits(bounded, checkExit)
	})
	if err == nil || errors.Is(err, ErrRestartFailed) {
		return err
	}
	return ReadinessError{fmt.Errorf("start %s: %w%s", g, err, silent.describeOtherProtocols(ctx))}
}

// checkExits returns [wait.NotYet] only if no node has a final error.
func (g Group) checkExits(ctx context.Context, checkExit exitCheck) error {
	errs := g.each(func(n *Node) error { return checkExit(n, ctx) })
	return cmp.Or(errors.Join(slices.DeleteFunc(slices.Clone(errs), wait.IsNotYet)...), errors.Join(errs...))
}

// describeOtherProtocols names what the nodes do answer, on the conventional ports that they publish.
// From 5.19.7 and 6.2.6, ActiveMQ's stock image serves only OpenWire.
func (g Group) describeOtherProtocols(ctx context.Context) string {
	var hints strings.Builder
	for _, n := range g {
		for _, protocol := range client.Protocols() {
			declared := slices.ContainsFunc(n.listeners(), func(e Endpoint) bool { return e.Port == protocol.Port() })
			if !declared && n.Publishes(protocol.Port()) && (Endpoint{n, protocol, protocol.Port()}).Serving(ctx) == nil {
				fmt.Fprintf(&hints, "; %s does answer %s:// on port %d", n.Name, protocol.Name(), protocol.Port())
			}
		}
	}
	return hints.String()
}
