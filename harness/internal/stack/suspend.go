package stack

import "context"

// Suspend freezes the node's processes to prepare a fault. It is no fault itself, so the history does not show it.
func (n *Node) Suspend(ctx context.Context) error {
	return n.change(ctx, "suspend", n.pauseContainer)
}

// Unsuspend undoes Suspend, unless a fault has ended or paused the node since.
func (n *Node) Unsuspend(ctx context.Context) error {
	return n.change(ctx, "unsuspend", func(ctx context.Context) error {
		v, err := n.inspect(ctx)
		if err != nil || !v.State.Paused || n.frozen != nil {
			return err
		}
		if err := n.unpauseContainer(ctx); err != nil {
			return err
		}
		_, err = n.inspect(ctx)
		return err
	})
}
