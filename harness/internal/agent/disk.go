package agent

import (
	"context"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
)

// A Disk is an ext4 filesystem on a loop device, which a helper keeps for as
// long as the project lasts.
type Disk struct {
	*session
	agent *Agent
	// Device is the loop device's path on the engine's machine.
	Device string
}

// A DiskOperation is something that a [Disk] can do. A frozen one does only Thaw.
type DiskOperation string

// The operations are those of package loopdisk.
const (
	Sync         DiskOperation = "Sync"
	Fill         DiskOperation = "Fill"
	Free         DiskOperation = "Free"
	Freeze       DiskOperation = "Freeze"
	Thaw         DiskOperation = "Thaw"
	CutPower     DiskOperation = "CutPower"
	RestorePower DiskOperation = "RestorePower"
	Repair       DiskOperation = "Repair"
)

// keeperPrivileges stop short of a privileged container: of the machine's block
// devices, the keeper can open only loop devices.
func keeperPrivileges() container.HostConfig {
	return container.HostConfig{
		CapAdd:            []string{"SYS_ADMIN", "MKNOD", "DAC_OVERRIDE"},
		SecurityOpt:       []string{"apparmor=unconfined", "label=disable"}, // Both forbid mounting.
		DeviceCgroupRules: []string{"b 7:* rwm", "c 10:237 rwm"},
		Mounts:            []mount.Mount{{Type: mount.TypeVolume, Target: wire.BackingDir}},
	}
}

// Disk makes an empty disk.
func (a *Agent) Disk(ctx context.Context) (*Disk, error) {
	config := container.Config{Cmd: []string{"disk"}, Labels: map[string]string{watchdog.KeeperLabel: "true"}}
	s, err := a.open(ctx, config, keeperPrivileges())
	if err != nil {
		return nil, err
	}
	device, err := call[string](ctx, s, "Create", wire.None{})
	if err != nil {
		s.Close()
		return nil, err
	}
	return &Disk{s, a, device}, nil
}

// Remove deletes a disk that is neither frozen nor named by a volume.
func (d *Disk) Remove(ctx context.Context) {
	d.Close()
	d.agent.remove(ctx, d.helper)
}

// Do performs the operations in order, up to the first that fails.
func (d *Disk) Do(ctx context.Context, operations ...DiskOperation) error {
	for _, operation := range operations {
		if _, err := call[wire.None](ctx, d.session, string(operation), wire.None{}); err != nil {
			return err
		}
	}
	return nil
}

// Now reads the engine's clock, which sets the modification times of the disk's files.
func (d *Disk) Now(ctx context.Context) (time.Time, error) {
	return call[time.Time](ctx, d.session, "Now", wire.None{})
}

// ClassifyWrites returns the highest class among the files that query selects.
func (d *Disk) ClassifyWrites(ctx context.Context, query wire.WriteQuery) (storefile.Class, error) {
	return call[storefile.Class](ctx, d.session, "ClassifyWrites", query)
}

// Corrupt damages one file, and says where.
func (d *Disk) Corrupt(ctx context.Context, damage wire.Damage) (string, error) {
	return call[string](ctx, d.session, "Corrupt", damage)
}
