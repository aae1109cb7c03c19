package stack

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// Support tries every kind of fault in scratch containers. It returns, for each
// kind, nil if this engine can make it and otherwise the reason.
func Support(ctx context.Context) (reasons map[fault.Kind]error, err error) {
	docker, err := engine.Client()
	if err != nil {
		return nil, err
	}
	project := newProjectName()
	guard, err := watchdog.Start(project)
	if err != nil {
		return nil, err
	}
	reasons = map[fault.Kind]error{}
	for _, kind := range fault.Kinds() {
		reasons[kind] = try(ctx, docker, project, kind)
	}
	ctx, cancel := wait.Within(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if err := watchdog.Sweep(ctx, project); err != nil {
		return reasons, errors.Join(err, guard.Trigger())
	}
	guard.Dismiss()
	return reasons, nil
}

// proven holds the kinds that have been seen to work in this process. Its lock is held
// through a trial, so that stacks which start together make only one.
var proven struct {
	sync.Mutex
	kinds []fault.Kind
}

// refuseUnsupported checks the declared faults before any container of the stack starts.
func (s *Stack) refuseUnsupported(ctx context.Context) error {
	for _, kind := range s.Faults {
		if err := kind.Validate(); err != nil {
			return err
		}
	}
	if err := s.refuseFaultsOnIPv6(); err != nil {
		return err
	}
	for _, kind := range s.Faults {
		if kind.OnDisk() {
			continue // Making the stack's own disks is the trial.
		}
		if err := s.tryOnce(ctx, kind); err != nil {
			return fmt.Errorf("this engine cannot make the fault %s: %w", kind, err)
		}
	}
	return nil
}

func (s *Stack) tryOnce(ctx context.Context, kind fault.Kind) error {
	proven.Lock()
	defer proven.Unlock()
	if slices.Contains(proven.kinds, kind) {
		return nil
	}
	err := try(ctx, s.docker, s.Project, kind)
	if err == nil {
		proven.kinds = append(proven.kinds, kind)
	}
	return err
}

var (
	trialActions = map[fault.Kind][]wire.Action{
		fault.KindPartition: {wire.Drop, wire.Reset},
		fault.KindLatency:   {wire.Delay},
		fault.KindLoss:      {wire.Lose},
	}
	trialOperations = map[fault.Kind][]agent.DiskOperation{
		fault.KindPowerLoss: {agent.CutPower, agent.RestorePower},
		fault.KindDiskFull:  {agent.Fill, agent.Free},
		fault.KindDiskStall: {agent.Freeze, agent.Thaw},
	}
)

func try(ctx context.Context, docker *moby.Client, project string, kind fault.Kind) error {
	if kind == fault.KindKill || kind == fault.KindStop {
		return nil
	}
	if kind == fault.KindPause {
		info, err := docker.Info(ctx, moby.InfoOptions{})
		if err == nil && info.Info.CgroupDriver == "none" {
			return errors.New("the engine runs without cgroups, as rootless Docker does on cgroup v1")
		}
		return err
	}
	a, err := agent.New(docker, project)
	if err != nil {
		return err
	}
	ctx, cancel := wait.Within(ctx, DefaultPatience)
	defer cancel()
	if kind.OnDisk() {
		disk, err := a.Disk(ctx)
		if err != nil {
			return err
		}
		defer disk.Close()
		return disk.Do(ctx, trialOperations[kind]...)
	}
	helper, err := a.Network(ctx, "", kind == fault.KindLatency)
	if err != nil {
		return err
	}
	defer helper.Remove(ctx)
	var rules []wire.Rule
	for _, action := range trialActions[kind] {
		rules = append(rules, wire.Rule{Action: action, Outgoing: true, Peers: wire.Addresses{Within: single(netip.IPv4Unspecified())}})
	}
	return helper.Apply(ctx, rules)
}
