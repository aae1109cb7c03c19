package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/moby/moby/api/types/container"
)

// A restart policy may rightly revive a service that started before its
// broker. After this many restarts it is a crash loop.
const maxRestarts = 3

// An ExitError says that a node has exited although no fault holds it down.
type ExitError struct {
	Node string
	// Summary is one line, and Log the end of what the node wrote since it was last started.
	Summary, Log string

	boot       string // When the container started.
	restarting bool   // Its restart policy will start it again.
}

func (e *ExitError) Error() string { return e.Summary + "; its log ends:\n" + e.Log }

// crashed returns an [*ExitError] if the node has ended for good. A
// service that is no broker may exit with status 0: its job is done.
func (n *Node) crashed(ctx context.Context) error {
	v, err := n.inspect(ctx)
	if err != nil {
		return err
	}
	exited := v.State.Status == container.StateExited && (v.State.ExitCode != 0 || n.isBroker())
	if exited || v.State.Restarting && v.RestartCount >= maxRestarts {
		return &ExitError{
			Node: n.Name, Summary: fmt.Sprintf("%s %s", n.Name, v), Log: n.logTail(ctx),
			boot: v.State.StartedAt, restarting: v.State.Restarting,
		}
	}
	return nil
}

// ListExits returns the nodes that have ended although no fault holds them down, and those that
// exited as they were restarted but came up at a later attempt.
func (s *Stack) ListExits(ctx context.Context) (exits []*ExitError, err error) {
	free := slices.DeleteFunc(s.All(), func(n *Node) bool { return n.out.Load() || n.damaged.Load() > 0 })
	for i, nodeErr := range free.each(func(n *Node) error { return n.crashed(ctx) }) {
		exit, exited := errors.AsType[*ExitError](nodeErr)
		if !exited {
			exit, err = free[i].restart.firstExit.Load(), errors.Join(err, nodeErr)
		}
		if exit != nil {
			exits = append(exits, exit)
		}
	}
	return exits, err
}

// Crashes is [Stack.ListExits] as one error.
func (s *Stack) Crashes(ctx context.Context) error {
	exits, err := s.ListExits(ctx)
	for _, exit := range exits {
		err = errors.Join(err, exit)
	}
	return err
}
