package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// Kill ends the node with SIGKILL.
func (n *Node) Kill(ctx context.Context) error {
	return n.end(ctx, "kill", func(ctx context.Context) error {
		_, err := n.stack.docker.ContainerKill(ctx, n.id, moby.ContainerKillOptions{})
		return err
	})
}

// Lose kills the node for good: healing leaves it down.
func (n *Node) Lose(ctx context.Context) error {
	if err := n.Kill(ctx); err != nil {
		return err
	}
	return n.change(ctx, "lose", func(context.Context) error {
		n.ended = nil
		return nil
	})
}

// Stop ends the node as `docker stop` does: with its stop signal, and SIGKILL
// if it outlasts its grace period.
func (n *Node) Stop(ctx context.Context) error {
	return n.end(ctx, "stop", func(ctx context.Context) error {
		_, err := n.stack.docker.ContainerStop(ctx, n.id, moby.ContainerStopOptions{})
		return err
	})
}

func (n *Node) end(ctx context.Context, kind string, signal func(context.Context) error) error {
	return n.change(ctx, kind, func(ctx context.Context) error {
		fault, err := n.takeOut(ctx, kind, signal, hasEnded)
		if err == nil {
			n.ended = fault
			heal(&n.frozen)
		}
		return err
	})
}

// Pause freezes the node's processes. Their sockets and locks stay open.
func (n *Node) Pause(ctx context.Context) error {
	return n.change(ctx, "pause", func(ctx context.Context) error {
		fault, err := n.takeOut(ctx, "pause", n.pauseContainer, func(state *container.State) bool { return state.Paused })
		if err == nil {
			n.frozen = fault
		}
		return err
	})
}

func (n *Node) pauseContainer(ctx context.Context) error {
	_, err := n.stack.docker.ContainerPause(ctx, n.id, moby.ContainerPauseOptions{})
	return err
}

func (n *Node) unpauseContainer(ctx context.Context) error {
	_, err := n.stack.docker.ContainerUnpause(ctx, n.id, moby.ContainerUnpauseOptions{})
	return err
}

// takeOut injects a fault that takes effect when it brings a running container
// into the state that struck describes.
func (n *Node) takeOut(ctx context.Context, kind string, inject func(context.Context) error, struck func(*container.State) bool) (*history.Fault, error) {
	before, err := n.inspect(ctx)
	if err != nil {
		return nil, err
	}
	wasOut := n.out.Load()
	n.setOut(true)
	fault, err := Group{n}.record(kind, func() error {
		if !before.State.Running || struck(before.State) {
			return fmt.Errorf("it %s", before)
		}
		if err := inject(ctx); err != nil {
			return err
		}
		return n.await(ctx, struck)
	})
	if err != nil {
		n.setOut(wasOut)
	}
	return fault, err
}

func (n *Node) await(ctx context.Context, reached func(*container.State) bool) error {
	return wait.Until(ctx, pollInterval, func() error {
		v, err := n.inspect(ctx)
		if err == nil && !reached(v.State) {
			return wait.NotYet("it %s", v)
		}
		return err
	})
}

func hasEnded(state *container.State) bool { return !state.Running }

// Resume thaws a paused node.
func (n *Node) Resume(ctx context.Context) error { return n.change(ctx, "resume", n.resume) }

func (n *Node) resume(ctx context.Context) error {
	if n.frozen == nil {
		return errors.New("it is not paused")
	}
	if err := n.unpauseContainer(ctx); err != nil {
		return err
	}
	return n.bringBack(ctx, &n.frozen)
}

// Start starts a node that has ended, and waits until it passes its health
// check. It does not wait for a handshake, since the node may become a standby.
func (n *Node) Start(ctx context.Context) error {
	if err := n.change(ctx, "start", n.start); err != nil {
		return err
	}
	return n.awaitHealthy(ctx, (*Node).crashed)
}

// awaitHealthy does not wait for a node whose disk may keep it from starting.
func (n *Node) awaitHealthy(ctx context.Context, checkExit exitCheck) error {
	if n.damaged.Load() > 0 || slices.ContainsFunc(Group{n}.disks(), (*disk).blocked) {
		return nil
	}
	return Group{n}.awaitReady(ctx, nil, checkExit)
}

func (n *Node) start(ctx context.Context) error {
	v, err := n.inspect(ctx)
	if err != nil {
		return err
	}
	if v.State.Running {
		return fmt.Errorf("it %s", v)
	}
	n.previousBootEnd.Store(&v.State.FinishedAt)
	err = n.stack.network.boot(ctx, n, func() error {
		_, err := n.stack.docker.ContainerStart(ctx, n.id, moby.ContainerStartOptions{})
		return err
	})
	if err != nil {
		return err
	}
	n.restart.startedAt.Store(new(time.Now()))
	n.restart.pending.Store(true)
	n.stack.restarted.Store(true)
	return n.bringBack(ctx, &n.ended)
}

func (n *Node) bringBack(ctx context.Context, fault **history.Fault) error {
	heal(fault)
	n.setOut(false)
	_, err := n.inspect(ctx)
	return err
}

func heal(fault **history.Fault) {
	if *fault != nil {
		(*fault).Healed()
		*fault = nil
	}
}

// Heal resumes or starts the node, if a fault holds it.
func (n *Node) Heal(ctx context.Context) error {
	started := false
	err := n.change(ctx, "heal", func(ctx context.Context) error {
		switch {
		case n.frozen != nil:
			return n.resume(ctx)
		case n.ended != nil:
			started = true
			return n.start(ctx)
		}
		return nil
	})
	if err != nil || !started {
		return err
	}
	err = n.awaitHealthy(ctx, (*Node).superviseRestart)
	if _, exited := errors.AsType[*ExitError](err); exited && n.stack.HoldsAnyNode() {
		return nil // It may need the node that is still down, so it is judged once that is back.
	}
	return err
}

// change makes one bounded change to the node at a time.
func (n *Node) change(ctx context.Context, verb string, do func(context.Context) error) error {
	if err := (Group{n}).changeAll(ctx, do); err != nil {
		return fmt.Errorf("%s %s: %w", verb, n.Name, err)
	}
	return nil
}

// changeAll is [Node.change] for several nodes, which must be in the order of All.
func (g Group) changeAll(ctx context.Context, do func(context.Context) error) error {
	for _, n := range g {
		n.changing.Lock()
		defer n.changing.Unlock()
	}
	return g[0].stack.patiently(ctx, func(ctx context.Context) error {
		return g.disks().thawed(ctx, func() error { return do(ctx) })
	})
}

func (g Group) running(ctx context.Context) (Group, error) {
	err := g.refresh(ctx)
	return slices.DeleteFunc(slices.Clone(g), func(n *Node) bool { return !n.view.Load().State.Running }), err
}

// halt kills the container, if it still runs, and records nothing.
func (n *Node) halt(ctx context.Context) error {
	_, killErr := n.stack.docker.ContainerKill(ctx, n.id, moby.ContainerKillOptions{})
	err := n.await(ctx, hasEnded)
	if err != nil {
		return errors.Join(killErr, err)
	}
	return nil
}

// restartIfCrashed does what an operator would once a disk is sound again.
func (n *Node) restartIfCrashed(ctx context.Context) error {
	if n.out.Load() || n.damaged.Load() > 0 || n.crashed(ctx) == nil || n.view.Load().State.Restarting {
		return nil
	}
	return n.Start(ctx)
}
