package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// ErrNoStore means that a disk fault would not reach the data of the traffic.
var ErrNoStore = errors.New("no message store on the run's disks")

// FirstWriteTimeout is how long a disk fault waits for the traffic's first write.
const FirstWriteTimeout = 5 * time.Second

// MarkTrafficStart sets the time after which a write to a disk counts as the
// traffic's. Calls after the first do nothing.
func (s *Stack) MarkTrafficStart(ctx context.Context) error {
	return s.patiently(ctx, func(ctx context.Context) error {
		for _, d := range s.disks {
			if err := d.markTrafficStart(ctx); err != nil {
				return fmt.Errorf("read the clock of the disk at %s: %w", d.mountPoint, err)
			}
		}
		return nil
	})
}

func (d *disk) markTrafficStart(ctx context.Context) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.trafficStart.IsZero() {
		d.trafficStart, err = d.Now(ctx)
	}
	return err
}

// CheckDiskTarget returns nil if a disk fault on the node would hit a disk that has
// been written since MarkTrafficStart. If it would not, the error wraps [ErrNoStore].
// It waits for a first write until deadline, since a store may buffer its writes.
func (n *Node) CheckDiskTarget(ctx context.Context, deadline time.Time) error {
	_, err := Group{n}.pollStoreDisks(ctx, Group{n}.disks(), deadline)
	return err
}

// awaitStoreDisks returns those of the users' disks ds that hold the traffic's
// data. If none does, it records a fault of the given kind that had no effect.
func (g Group) awaitStoreDisks(ctx context.Context, kind fault.Kind, ds disks) (disks, error) {
	stores, err := g.pollStoreDisks(ctx, ds, time.Now().Add(FirstWriteTimeout))
	if err != nil {
		g[0].stack.Recorder.Fault(string(kind), g.Names()...).NoEffect(err)
	}
	return stores, err
}

func (g Group) pollStoreDisks(ctx context.Context, ds disks, deadline time.Time) (stores disks, err error) {
	err = g[0].stack.patiently(ctx, func(ctx context.Context) error {
		return wait.Sparingly(ctx, func() (err error) {
			stores, err = g.findStoreDisks(ctx, ds)
			if errors.Is(err, ErrNoStore) && time.Now().Before(deadline) {
				return wait.NotYet("%v", err)
			}
			return g.addLayerHint(ctx, err)
		})
	})
	return stores, err
}

func (g Group) newNoDiskError() error {
	return fmt.Errorf("%w: %s has no writable volume, and wrote no data to its container at start-up", ErrNoStore, g)
}

// addLayerHint extends an [ErrNoStore] with where the nodes have data outside their disks, as far as that can be read.
func (g Group) addLayerHint(ctx context.Context, err error) error {
	if !errors.Is(err, ErrNoStore) {
		return err
	}
	for _, n := range g {
		store, _ := n.findLayerStore(ctx)
		if paths := store.paths(); len(paths) > 0 {
			err = fmt.Errorf("%w (%s has data in its container's layer, at %s)", err, n.Name, strings.Join(paths, " and "))
		}
	}
	return err
}

func (g Group) findStoreDisks(ctx context.Context, ds disks) (disks, error) {
	if len(ds) == 0 {
		return nil, g.newNoDiskError()
	}
	var stores disks
	var mountPoints []string
	for _, d := range ds {
		isStore, err := d.holdsTrafficData(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the writes to %s of %s: %w", d.mountPoint, g, err)
		}
		if isStore {
			stores = append(stores, d)
		}
		mountPoints = append(mountPoints, d.mountPoint)
	}
	if len(stores) == 0 {
		slices.Sort(mountPoints)
		return nil, fmt.Errorf("%w: since the traffic started, %s wrote no data to %s, log lines aside; if its store is elsewhere, mount a volume there",
			ErrNoStore, g, strings.Join(mountPoints, " or "))
	}
	return stores, nil
}

// holdsTrafficData is true of every disk before any traffic, when there is no
// verdict to protect. A positive result is cached, since a power loss may erase the writes.
func (d *disk) holdsTrafficData(ctx context.Context) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.trafficStart.IsZero() {
		return true, nil
	}
	// A frozen disk cannot be read. It has taken no write since the check that preceded its stall.
	if !d.written && !d.frozen {
		class, err := d.ClassifyWrites(ctx, d.writesSince(d.trafficStart))
		if err != nil {
			return false, err
		}
		d.written = class != storefile.Auxiliary
	}
	return d.written, nil
}
