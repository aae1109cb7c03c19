package stack

import (
	"context"
	"errors"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent"
)

// cutPower takes from the disks all that was not synced, and kills their users.
// A kill alone would keep the page cache, and so never show a missing sync.
func (s *Stack) cutPower(ctx context.Context, ds disks, users Group) (undo func(context.Context) error, err error) {
	if _, err := users.awaitStoreDisks(ctx, fault.KindPowerLoss, ds); err != nil {
		return nil, err
	}
	var running Group
	err = users.changeAll(ctx, func(ctx context.Context) error {
		if running, err = users.running(ctx); err != nil {
			return err
		}
		for _, n := range running {
			n.setOut(true)
		}
		record, err := users.record(string(fault.KindPowerLoss), func() error {
			// Paused first, so that none sees its disk fail and acts on that.
			if err := running.Each(ctx, (*Node).freeze); err != nil {
				return err
			}
			return errors.Join(ds.do(ctx, agent.CutPower), running.Each(ctx, (*Node).halt), ds.restorePower(ctx))
		})
		for _, n := range running {
			n.ended = record
			heal(&n.frozen)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return running.reviver(), nil
}

func (ds disks) restorePower(ctx context.Context) error {
	if err := ds.do(ctx, agent.RestorePower); err != nil {
		return err
	}
	return ds.adjust(ctx, func(d *disk) { d.full = false }) // Fills again any that should be.
}

// freeze pauses the container, unless it is paused or between restarts.
func (n *Node) freeze(ctx context.Context) error {
	if state := n.view.Load().State; state.Paused || state.Restarting {
		return nil
	}
	return n.pauseContainer(ctx)
}
