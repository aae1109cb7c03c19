package stack

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/mqchaos/mqchaos/harness/internal/agent"
)

// DeleteFile deletes a file from one of the node's volumes.
func (n *Node) DeleteFile(ctx context.Context, file string) error {
	helper, err := n.agentFor(file)
	if err != nil {
		return err
	}
	return n.change(ctx, "delete "+file+" on", func(ctx context.Context) error {
		fault, err := Group{n}.record("delete-file", func() error { return helper.Remove(ctx, n.id, file) })
		heal(&fault) // There is nothing to undo.
		return err
	})
}

// KillOnWrite kills the node at the nth change to a directory on one of its
// volumes. A paused node is resumed once the trap is set.
func (n *Node) KillOnWrite(ctx context.Context, dir string, nth int) error {
	if nth < 1 {
		return fmt.Errorf("kill %s: changes are counted from 1, not %d", n.Name, nth)
	}
	helper, err := n.agentFor(dir)
	if err != nil {
		return err
	}
	return n.end(ctx, "kill", func(ctx context.Context) error {
		return helper.KillOnWrite(ctx, n.id, dir, nth, func() (err error) {
			if n.frozen != nil {
				err = n.unpauseContainer(ctx)
			}
			return err
		})
	})
}

// agentFor returns an agent for a path in the container. Only the run's own
// volumes are in reach, never a bind mount of the user's files.
func (n *Node) agentFor(target string) (*agent.Agent, error) {
	if !slices.ContainsFunc(n.view.Load().Mounts, func(m container.MountPoint) bool {
		return m.Type == mount.TypeVolume && strings.HasPrefix(path.Clean(target)+"/", m.Destination+"/")
	}) {
		return nil, fmt.Errorf("%s is not on a volume of %s", target, n.Name)
	}
	return agent.New(n.stack.docker, n.stack.Project)
}
