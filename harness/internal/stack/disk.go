package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/moby/moby/api/types/container"
	"golang.org/x/sync/errgroup"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/agent"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// A disk is a volume that lies on a loop device of this run.
type disk struct {
	*agent.Disk
	volume string // Docker's name for it.
	// mountPoint is its path in the first service that mounts it.
	mountPoint string
	// created is on the engine's clock. Files that are copied onto the disk keep their earlier times.
	created time.Time

	mu sync.Mutex
	// The faults that want it full or frozen, and the steps that need it thawed meanwhile.
	fills, stalls, reprieves int
	full, frozen             bool
	trafficStart             time.Time // On the engine's clock. Zero before any traffic.
	written                  bool      // Data has been written since trafficStart.
}

// provideDisks puts each volume of the disk targets on a disk of its own.
func (s *Stack) provideDisks(ctx context.Context) error {
	mountPoints := s.dataVolumes()
	a, err := agent.New(s.docker, s.Project)
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(mountPoints))
	created := make(disks, len(keys))
	var calls errgroup.Group
	for i, key := range keys {
		d := &disk{volume: s.model.Volumes[key].Name, mountPoint: mountPoints[key]}
		calls.Go(func() error {
			return s.patiently(ctx, func(ctx context.Context) (err error) {
				d.Disk, err = a.Disk(ctx)
				if err != nil {
					return err
				}
				created[i] = d
				d.created, err = d.Now(ctx)
				return err
			})
		})
	}
	err = calls.Wait()
	s.disks = slices.DeleteFunc(created, func(d *disk) bool { return d == nil })
	if err != nil {
		return fmt.Errorf("this engine cannot make disk faults: %w", err)
	}
	for i, key := range keys {
		volume := s.model.Volumes[key]
		volume.Driver, volume.DriverOpts = "local", types.Options{"type": "ext4", "device": s.disks[i].Device}
		s.model.Volumes[key] = volume
	}
	return nil
}

// dataVolumes returns the mount point, by key, of each volume that disk faults may
// strike. It first names those that have no name.
func (s *Stack) dataVolumes() map[string]string {
	mountPoints := map[string]string{}
	for _, name := range s.diskTargets() {
		service := s.model.Services[name]
		service.Volumes = slices.Clone(service.Volumes) // Replicas share the slice, but not an anonymous volume.
		s.model.Services[name] = service
		for i := range service.Volumes {
			mount := &service.Volumes[i]
			if mount.Type != types.VolumeTypeVolume || mount.ReadOnly {
				continue
			}
			if mount.Source == "" {
				mount.Source = fmt.Sprintf("%s-unnamed-%d", name, i)
				if s.model.Volumes == nil {
					s.model.Volumes = types.Volumes{}
				}
				s.model.Volumes[mount.Source] = types.VolumeConfig{Name: s.Project + "_" + mount.Source}
			}
			if s.model.Volumes[mount.Source].DriverOpts["type"] != "tmpfs" {
				mountPoints[mount.Source] = mount.Target
			}
		}
	}
	return mountPoints
}

func (d *disk) writesSince(since time.Time) wire.WriteQuery {
	return wire.WriteQuery{Since: since, MountPoint: d.mountPoint}
}

func (n *Node) mounts(d *disk) bool {
	return slices.ContainsFunc(n.view.Load().Mounts, func(m container.MountPoint) bool { return m.Name == d.volume })
}

// disks are some of a stack's.
type disks []*disk

func (g Group) disks() disks {
	return slices.DeleteFunc(slices.Clone(g[0].stack.disks), func(d *disk) bool {
		return !slices.ContainsFunc(g, func(n *Node) bool { return n.mounts(d) })
	})
}

// disksOf takes a fault that Victims has accepted.
func (s *Stack) disksOf(f fault.Fault) disks {
	return slices.DeleteFunc(s.All(), func(n *Node) bool { return !slices.Contains(f.Nodes, n.Name) }).disks()
}

func (s *Stack) diskUsers(f fault.Fault) (Group, error) {
	named, err := s.Group(f.Nodes...)
	if err != nil {
		return nil, err
	}
	if len(s.disks) == 0 {
		return nil, errors.New("disk faults must be declared when the stack starts, with the option Faults")
	}
	for _, n := range named {
		if len(Group{n}.disks()) == 0 {
			return nil, Group{n}.newNoDiskError()
		}
	}
	struck := named.disks()
	return slices.DeleteFunc(s.All(), func(n *Node) bool { return !slices.ContainsFunc(struck, n.mounts) }), nil
}

func (ds disks) do(ctx context.Context, operation agent.DiskOperation) error {
	var errs []error
	for _, d := range ds {
		errs = append(errs, d.Do(ctx, operation))
	}
	return errors.Join(errs...)
}
