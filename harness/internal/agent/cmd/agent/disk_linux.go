package main

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/agent/loopdisk"
	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// keepDisk serves one disk until SIGTERM. When the harness hangs up, or on
// SIGHUP, it thaws the disk for good but keeps it: the stack may live on, and
// its volume names a device that must not pass to anyone else.
//
// Started a second time, it only thaws what the first left behind.
func keepDisk() error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGPIPE)
	if restarted, err := loopdisk.Rescue(wire.BackingDir); restarted {
		return err
	}
	keeper := &Disk{}
	go func() {
		_ = serve(keeper) // However it ends, the harness is gone.
		signals <- syscall.SIGHUP
	}()
	for {
		received := <-signals
		if err := keeper.retire(); received == syscall.SIGTERM {
			return err
		}
	}
}

// Disk serves the calls of agent.Disk.
type Disk struct {
	mu      sync.Mutex
	disk    *loopdisk.Disk
	frozen  bool
	retired bool
}

func (d *Disk) retire() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.retired = true; !d.frozen {
		return nil
	}
	return d.thaw()
}

func (d *Disk) thaw() error {
	err := d.disk.Thaw()
	d.frozen = d.frozen && err != nil
	return err
}

// do refuses to work on a frozen disk, where this process could hang and so never thaw it.
func (d *Disk) do(operation func(*loopdisk.Disk) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.retired:
		return errors.New("the disk is being removed")
	case d.frozen:
		return errors.New("the disk is stalled")
	}
	return operation(d.disk)
}

func (d *Disk) Create(_ wire.None, device *string) error {
	return d.do(func(*loopdisk.Disk) (err error) {
		if d.disk, err = loopdisk.Create(wire.BackingDir); err == nil {
			*device = d.disk.Device()
		}
		return err
	})
}

func (d *Disk) Freeze(wire.None, *wire.None) error {
	return d.do(func(disk *loopdisk.Disk) error {
		d.frozen = true
		return disk.Freeze()
	})
}

func (d *Disk) Thaw(wire.None, *wire.None) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.thaw()
}

func (d *Disk) Corrupt(damage wire.Damage, where *string) error {
	return d.do(func(disk *loopdisk.Disk) (err error) {
		*where, err = disk.Corrupt(damage)
		return err
	})
}

func (*Disk) Now(_ wire.None, now *time.Time) error {
	*now = time.Now()
	return nil
}

func (d *Disk) ClassifyWrites(query wire.WriteQuery, class *storefile.Class) error {
	return d.do(func(disk *loopdisk.Disk) (err error) {
		*class, err = disk.ClassifyWrites(query)
		return err
	})
}

func (d *Disk) Repair(wire.None, *wire.None) error       { return d.do((*loopdisk.Disk).Repair) }
func (d *Disk) Sync(wire.None, *wire.None) error         { return d.do((*loopdisk.Disk).Sync) }
func (d *Disk) Fill(wire.None, *wire.None) error         { return d.do((*loopdisk.Disk).Fill) }
func (d *Disk) Free(wire.None, *wire.None) error         { return d.do((*loopdisk.Disk).Free) }
func (d *Disk) CutPower(wire.None, *wire.None) error     { return d.do((*loopdisk.Disk).CutPower) }
func (d *Disk) RestorePower(wire.None, *wire.None) error { return d.do((*loopdisk.Disk).RestorePower) }
