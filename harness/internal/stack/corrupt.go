package stack

import (
	"context"
	"errors"
	"slices"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/agent"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// corrupt damages a file while its users are down, starts them, and waits until
// they have either accepted or refused it.
func (i *Injection) corrupt(ctx context.Context, ds disks, users Group) error {
	if slices.ContainsFunc(users, func(n *Node) bool { return n.damaged.Load() > 0 }) {
		return errors.New("the disk is corrupt already")
	}
	stores, err := users.awaitStoreDisks(ctx, i.Fault.Kind, ds)
	if err != nil {
		return err
	}
	if i.Fault.Files == "" { // A pattern may name a file on any disk.
		ds = stores
	}
	running, err := users.running(ctx)
	if err != nil {
		return err
	}
	release := users.hinder()
	var damaged *disk
	record, err := users.record(string(i.Fault.Kind), func() error {
		if err := running.Each(ctx, (*Node).Kill); err != nil {
			return err
		}
		return users.changeAll(ctx, func(ctx context.Context) (err error) {
			damaged, err = i.damageOne(ctx, ds)
			return err
		})
	})
	if err != nil {
		release()
		return err
	}
	for _, n := range users {
		n.damaged.Add(1)
	}
	i.undo = func(ctx context.Context) error {
		defer release()
		return users.recoverFrom(ctx, damaged, record)
	}
	if err := running.Each(ctx, func(n *Node, ctx context.Context) error { return n.change(ctx, "start", n.start) }); err != nil {
		return err
	}
	// A node that does neither in time counts as refusing.
	_ = i.stack.patiently(ctx, func(ctx context.Context) error {
		return wait.Sparingly(ctx, func() error {
			if alive, err := users.running(ctx); err != nil || !slices.ContainsFunc(alive, (*Node).connected) || users.accept(ctx) {
				return err
			}
			return wait.NotYet("none serves")
		})
	})
	return context.Cause(ctx)
}

// damageOne tries the disks in turn, starting where the seed says.
func (i *Injection) damageOne(ctx context.Context, ds disks) (*disk, error) {
	f := i.Fault
	var err error
	for turn := range ds {
		d := ds[(int(f.Seed%uint64(len(ds)))+turn)%len(ds)]
		damage := wire.Damage{Files: f.Files, Written: d.writesSince(d.created), Text: f.Text, Truncate: f.Truncate, Seed: f.Seed}
		i.Detail, err = d.Corrupt(ctx, damage)
		if err == nil {
			return d, nil
		}
	}
	return nil, err
}

// accept reports whether the nodes are at work on their disk: some broker of
// them serves, or stands by for one that does, or none is a broker and one is healthy.
func (g Group) accept(ctx context.Context) bool {
	alive, err := g.running(ctx)
	alive = slices.DeleteFunc(alive, func(n *Node) bool { return !n.connected() })
	if err != nil || !slices.ContainsFunc(g, (*Node).isBroker) {
		return slices.ContainsFunc(alive, func(n *Node) bool { return n.healthy(ctx) == nil })
	}
	groups, _ := g[0].stack.brokerGroups() // Up has checked them.
	return slices.ContainsFunc(groups, func(group Group) bool {
		if !slices.ContainsFunc(group, func(n *Node) bool { return slices.Contains(alive, n) }) {
			return false
		}
		_, err := group.serving(ctx)
		return err == nil
	})
}

// recoverFrom repairs a disk that its users refuse, as restoring a backup would.
// It leaves damage that they accepted: a repair would hide what they skipped.
func (g Group) recoverFrom(ctx context.Context, d *disk, record *history.Fault) error {
	refused := !g.accept(ctx)
	free := slices.DeleteFunc(slices.Clone(g), func(n *Node) bool { return n.out.Load() })
	var halted Group
	if refused {
		err := g.changeAll(ctx, func(ctx context.Context) (err error) {
			if halted, err = free.running(ctx); err != nil {
				return err
			}
			return errors.Join(halted.Each(ctx, (*Node).halt), d.Do(ctx, agent.Repair))
		})
		if err != nil {
			return err
		}
	}
	record.Healed()
	for _, n := range g {
		n.damaged.Store(0)
	}
	return free.Each(ctx, (*Node).restartIfCrashed)
}
