package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// An Injection is a fault that has taken effect.
type Injection struct {
	Fault fault.Fault
	// Detail says what was left to chance: for corruption, the file and offset.
	Detail string

	stack *Stack
	undo  func(context.Context) error
}

// injections are those not yet healed, oldest first.
type injections struct {
	sync.Mutex // Held for the whole of an injection or its healing.
	active     []*Injection
}

// Inject makes a fault, and returns once it is seen to take effect.
func (s *Stack) Inject(ctx context.Context, f fault.Fault) (*Injection, error) {
	f = s.byNode(f)
	victims, err := s.Victims(f)
	if err != nil {
		return nil, err
	}
	s.injections.Lock()
	defer s.injections.Unlock()
	i := &Injection{Fault: f, stack: s}
	switch f.Kind {
	case fault.KindKill:
		i.undo, err = victims.takeOut(ctx, (*Node).Kill)
	case fault.KindStop:
		i.undo, err = victims.takeOut(ctx, (*Node).Stop)
	case fault.KindPause:
		i.undo, err = victims.takeOut(ctx, (*Node).Pause)
	case fault.KindPartition, fault.KindLatency, fault.KindLoss:
		i.undo, err = s.network.inject(ctx, f)
	case fault.KindPowerLoss:
		i.undo, err = s.cutPower(ctx, s.disksOf(f), victims)
	case fault.KindDiskFull, fault.KindDiskStall:
		i.undo, err = s.blockWrites(ctx, f.Kind, s.disksOf(f), victims)
	case fault.KindCorrupt:
		for _, n := range victims {
			n.restart.corrupted.Store(true)
		}
		err = i.corrupt(ctx, s.disksOf(f), victims)
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", f, err)
	}
	s.injections.active = append(s.injections.active, i)
	return i, nil
}

// Victims returns the nodes that a fault would strike, which for a disk fault
// are all that share the disk. It fails if the fault does not suit this stack.
func (s *Stack) Victims(f fault.Fault) (victims Group, err error) {
	f = s.byNode(f)
	switch err = f.Validate(); {
	case err != nil:
	case f.Kind.OnNetwork():
		var links []link
		links, err = s.links(f)
		victims = s.struckBy(f, links)
	case f.Kind.OnDisk():
		victims, err = s.diskUsers(f)
	default:
		victims, err = s.Group(f.Nodes...)
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", f, err)
	}
	return victims, nil
}

// byNode replaces each service that has replicas with all of them.
func (s *Stack) byNode(f fault.Fault) fault.Fault {
	f.Nodes, f.Peers = s.model.NodesOf(f.Nodes), s.model.NodesOf(f.Peers)
	return f
}

// Heal undoes the fault. A second call does nothing.
func (i *Injection) Heal(ctx context.Context) error {
	all := &i.stack.injections
	all.Lock()
	defer all.Unlock()
	index := slices.Index(all.active, i)
	if index < 0 {
		return nil
	}
	if err := i.undo(ctx); err != nil {
		return fmt.Errorf("heal the %v: %w", i.Fault, err)
	}
	all.active = slices.Delete(all.active, index, index+1)
	return nil
}

// Heal undoes every fault. Nodes are started last, onto sound disks and networks.
func (s *Stack) Heal(ctx context.Context) error {
	s.injections.Lock()
	active := slices.Clone(s.injections.active)
	s.injections.Unlock()
	var errs []error
	for _, kinds := range [][]fault.Kind{{fault.KindPartition, fault.KindLatency, fault.KindLoss, fault.KindDiskStall, fault.KindDiskFull}, fault.Kinds()} {
		for _, i := range slices.Backward(active) {
			if slices.Contains(kinds, i.Fault.Kind) {
				errs = append(errs, i.Heal(ctx))
			}
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return s.All().Each(ctx, (*Node).Heal)
}

// CalmAt returns when TCP will have caught up with the healed network faults.
// Its retries back off, so what a fault held up may wait as long again.
func (s *Stack) CalmAt() time.Time {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	return s.network.calmAt
}

func (g Group) takeOut(ctx context.Context, strike func(*Node, context.Context) error) (undo func(context.Context) error, err error) {
	if err := g.Each(ctx, strike); err != nil {
		return nil, err
	}
	return g.reviver(), nil
}

// reviver returns a function that heals the faults which hold the nodes now,
// but not any that has replaced them by then.
func (g Group) reviver() func(context.Context) error {
	holds := map[*Node]*history.Fault{}
	for _, n := range g {
		holds[n] = n.hold()
	}
	return func(ctx context.Context) error {
		return slices.DeleteFunc(slices.Clone(g), func(n *Node) bool { return n.hold() != holds[n] }).Each(ctx, (*Node).Heal)
	}
}

func (n *Node) hold() *history.Fault {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.frozen != nil {
		return n.frozen
	}
	return n.ended
}

// record puts a fault into the history before it strikes, and its effect after.
func (g Group) record(kind string, strike func() error) (*history.Fault, error) {
	record := g[0].stack.Recorder.Fault(kind, g.Names()...)
	if err := strike(); err != nil {
		record.NoEffect(err)
		return nil, err
	}
	record.TookEffect()
	return record, nil
}

// patiently bounds one step of a fault.
func (s *Stack) patiently(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := wait.Within(ctx, s.Patience)
	defer cancel()
	return step(ctx)
}
