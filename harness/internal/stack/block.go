package stack

import (
	"context"
	"errors"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent"
)

// blockWrites fills or stalls disks.
func (s *Stack) blockWrites(ctx context.Context, kind fault.Kind, ds disks, users Group) (undo func(context.Context) error, err error) {
	if _, err := users.awaitStoreDisks(ctx, kind, ds); err != nil {
		return nil, err
	}
	count := func(ctx context.Context, by int) error {
		return s.patiently(ctx, func(ctx context.Context) error {
			return ds.adjust(ctx, func(d *disk) {
				if kind == fault.KindDiskFull {
					d.fills += by
				} else {
					d.stalls += by
				}
			})
		})
	}
	release := users.hinder()
	record, err := users.record(string(kind), func() error { return count(ctx, 1) })
	if err != nil {
		release()
		return nil, errors.Join(err, count(context.WithoutCancel(ctx), -1))
	}
	lifted := false
	return func(ctx context.Context) error {
		defer release()
		if !lifted { // A second attempt must not undo another fault.
			lifted = true
			if err := count(ctx, -1); err != nil {
				return err
			}
			record.Healed()
		}
		return users.Each(ctx, (*Node).restartIfCrashed)
	}, nil
}

// adjust changes what is wanted of each disk, and brings it into that state.
func (ds disks) adjust(ctx context.Context, change func(*disk)) error {
	var errs []error
	for _, d := range ds {
		d.mu.Lock()
		change(d)
		errs = append(errs, d.settle(ctx))
		d.mu.Unlock()
	}
	return errors.Join(errs...)
}

func (d *disk) settle(ctx context.Context) error {
	full, frozen := d.fills > 0, d.stalls > 0 && d.reprieves == 0
	if d.frozen && (!frozen || full != d.full) {
		if err := d.Do(ctx, agent.Thaw); err != nil {
			return err
		}
		d.frozen = false
	}
	if full != d.full {
		operation := agent.Free
		if d.full = full; full {
			operation = agent.Fill
		}
		if err := d.Do(ctx, operation); err != nil {
			return err
		}
	}
	if frozen && !d.frozen {
		d.frozen = true
		return d.Do(ctx, agent.Freeze)
	}
	return nil
}

// thawed lifts any stall for the length of a step. A process that waits for a
// frozen disk can be neither killed nor paused.
func (ds disks) thawed(ctx context.Context, step func() error) error {
	err := ds.adjust(ctx, func(d *disk) { d.reprieves++ })
	if err == nil {
		err = step()
	}
	return errors.Join(err, ds.adjust(ctx, func(d *disk) { d.reprieves-- }))
}

func (d *disk) blocked() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stalls+d.fills > 0
}
