package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const (
	// A node keeps exiting once this many boots have failed, over half of the wait timeout.
	minFailedBoots      = 3
	firstRestartBackoff = 250 * time.Millisecond
	minRestartGrace     = 2 * time.Second
)

// ErrRestartFailed marks a node that keeps exiting with all faults healed. The history has recorded it.
var ErrRestartFailed = errors.New("did not start again")

// restartState follows a node from the moment that the harness starts it until it is seen to work.
type restartState struct {
	// pending ends for a broker when it answers a handshake, and for another node at the next
	// fault. A node that exits after that is left down, or the harness would hide that it does not recover.
	pending   atomic.Bool
	startedAt atomic.Pointer[time.Time]
	corrupted atomic.Bool               // The harness has damaged its files, so it may rightly never start.
	firstExit atomic.Pointer[ExitError] // Of any restart in the run.

	mu            sync.Mutex
	failedBoots   []string // Since it last worked, by their start times.
	firstFailedAt time.Time
	retryAt       time.Time
	failure       error
}

// superviseRestart is crashed for a node that may be recovering from a fault. With no fault in force, it starts
// a node that exits again, as an operator would, and answers [wait.NotYet] until that is clearly in vain.
func (n *Node) superviseRestart(ctx context.Context) error {
	r := &n.restart
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return r.failure
	}
	err := n.crashed(ctx)
	exit, exited := errors.AsType[*ExitError](err)
	supervised := r.pending.Load() && !r.corrupted.Load() && !n.stack.HoldsAnyNode()
	switch {
	case !exited:
		if !r.pending.Load() {
			r.failedBoots = nil
		}
		return err
	case !supervised && exit.restarting && n.stack.faulted.Load():
		return wait.NotYet("%s", exit.Summary) // Its restart policy is backing off from the outage.
	case !supervised:
		return exit
	}
	if !slices.Contains(r.failedBoots, exit.boot) {
		if len(r.failedBoots) == 0 {
			r.firstFailedAt = time.Now()
		}
		r.retryAt = time.Now().Add(min(firstRestartBackoff<<min(len(r.failedBoots), 8), n.stack.Patience/8))
		r.failedBoots = append(r.failedBoots, exit.boot)
		if !exit.restarting {
			r.firstExit.CompareAndSwap(nil, exit)
		}
	}
	if len(r.failedBoots) >= minFailedBoots && time.Since(r.firstFailedAt) >= n.stack.Patience/2 {
		lastLine := exit.Log[strings.LastIndex(exit.Log, "\n")+1:]
		r.failure = fmt.Errorf("%s %w: it exited %d times in %v, and last logged %.200q",
			n.Name, ErrRestartFailed, len(r.failedBoots), time.Since(r.firstFailedAt).Round(time.Second), lastLine)
		n.stack.Recorder.RestartFailed(n.Name, r.failure)
		return r.failure
	}
	if !exit.restarting && time.Now().After(r.retryAt) {
		if err := n.change(ctx, "start", n.start); err != nil {
			return err
		}
	}
	return wait.NotYet("%s", exit.Summary)
}

// checkBootGrace answers [wait.NotYet] for a restarted broker that has no health check and does not serve. Nothing
// tells a standby from a node that is still booting, or about to exit, so it gets twice the time of the first boot.
func (n *Node) checkBootGrace() error {
	if !n.restart.pending.Load() || !n.isBroker() || healthCommand(n.view.Load().Config) != nil {
		return nil
	}
	grace := min(max(minRestartGrace, 2*n.stack.bootDuration), n.stack.Patience/2)
	if time.Since(*n.restart.startedAt.Load()) < grace {
		return wait.NotYet("%s has no health check, and was started less than %v ago", n.Name, grace)
	}
	return nil
}

// SuperviseRestarts starts again any restarted node that has exited since. Its only error is [ErrRestartFailed].
func (s *Stack) SuperviseRestarts(ctx context.Context) error {
	for _, n := range s.listRestartedNodes() {
		if err := n.superviseRestart(ctx); errors.Is(err, ErrRestartFailed) {
			return err
		}
	}
	return nil
}

func (s *Stack) listRestartedNodes() Group {
	return slices.DeleteFunc(s.All(), func(n *Node) bool { return !n.restart.pending.Load() || n.out.Load() })
}

// HoldsAnyNode reports whether a fault keeps some node from serving.
func (s *Stack) HoldsAnyNode() bool { return slices.ContainsFunc(s.All(), (*Node).isHeld) }

// beginHold must precede each change that makes a node held.
func (s *Stack) beginHold() {
	s.faulted.Store(true)
	if s.HoldsAnyNode() {
		return
	}
	for _, n := range s.nodes {
		if !n.isBroker() {
			n.restart.pending.Store(false)
		}
	}
}
