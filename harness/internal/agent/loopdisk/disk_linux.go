package loopdisk

import (
	"bytes"
	"compress/gzip"
	_ "embed" // For the template.
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// The agent's image has no mkfs, so a disk starts as a copy of this filesystem.
//
//go:embed empty.ext4.gz
var template []byte

const (
	blockSize   = 4096
	backingName = "disk.ext4"

	ioctlShutdown = 0x8004587d // EXT4_IOC_SHUTDOWN
	ioctlFreeze   = 0xc0045877 // FIFREEZE
	ioctlThaw     = 0xc0045878 // FITHAW
	noLogFlush    = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH

	releasePatience = 30 * time.Second
)

// A Disk is a mounted loop disk. It is not safe for concurrent use. While it is
// frozen, call only Thaw and Close: a write would hang this process beyond SIGKILL.
type Disk struct {
	backing, device *os.File
	dir             string     // Where this process has it mounted.
	ballast         []*os.File // Nameless, so that the disk's users cannot see it.
	repair          func() error
}

// Create makes an empty disk whose contents are a sparse file in home.
func Create(home string) (_ *Disk, err error) {
	d := &Disk{dir: filepath.Join(home, "mount")}
	if d.backing, err = os.OpenFile(filepath.Join(home, backingName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, err
	}
	if err := errors.Join(unpackTemplate(d.backing), d.backing.Truncate(wire.DiskSize), os.Mkdir(d.dir, 0o700)); err != nil {
		return nil, err
	}
	if d.device, err = attach(d.backing); err != nil {
		return nil, err
	}
	if err := d.mount(); err != nil {
		return nil, err
	}
	// Docker gives a volume the image's files and owner only if it is empty.
	if err := os.Remove(filepath.Join(d.dir, "lost+found")); err != nil {
		return nil, err
	}
	return d, d.Sync()
}

func unpackTemplate(to *os.File) error {
	from, err := gzip.NewReader(bytes.NewReader(template))
	record := make([]byte, 8+blockSize)
	for err == nil {
		if _, err = io.ReadFull(from, record); err == nil {
			_, err = to.WriteAt(record[8:], int64(binary.BigEndian.Uint64(record)))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Rescue thaws the disk that a killed process left in home, and reports whether
// there was such a process.
func Rescue(home string) (bool, error) {
	backing, err := os.Open(filepath.Join(home, backingName))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	d := &Disk{backing: backing, dir: filepath.Join(home, "mount")}
	if d.device, err = findAttached(backing); d.device == nil {
		return true, errors.Join(err, backing.Close())
	}
	if err := d.mount(); err != nil {
		return true, err
	}
	return true, d.Close()
}

// Device returns the path of the loop device.
func (d *Disk) Device() string { return d.device.Name() }

func (d *Disk) mount() error {
	if err := unix.Mount(d.Device(), d.dir, "ext4", 0, "noinit_itable"); err != nil {
		return fmt.Errorf("mount %s as ext4: %w", d.Device(), err)
	}
	return nil
}

// Close thaws the disk and lets go of it.
func (d *Disk) Close() error {
	if err := d.Thaw(); err != nil {
		return err
	}
	return errors.Join(d.Free(), unix.Unmount(d.dir, 0), d.device.Close(), d.backing.Close())
}

// Sync makes all that has been written to the disk durable.
func (d *Disk) Sync() error {
	root, err := d.open(d.dir, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer root.file.Close()
	return unix.Syncfs(int(root.file.Fd()))
}

// Freeze makes every write to the disk wait for Thaw.
func (d *Disk) Freeze() error {
	if err := d.ioctl(ioctlFreeze, nil); err != nil {
		return fmt.Errorf("freeze: %w", err)
	}
	if err := d.ioctl(ioctlFreeze, nil); !errors.Is(err, unix.EBUSY) {
		return errors.Join(errors.New("the kernel does not report the filesystem as frozen"), err)
	}
	return nil
}

// Thaw ends a freeze, if there is one.
func (d *Disk) Thaw() error {
	if err := d.ioctl(ioctlThaw, nil); err != nil && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("thaw: %w", err)
	}
	return nil
}

// Fill takes all free blocks, and ends only when the disk refuses one more.
// The blocks are never written, so they take no space on the host.
func (d *Disk) Fill() error {
	if err := d.Sync(); err != nil { // Blocks of deleted files are free only after a commit.
		return err
	}
	ballast, err := d.open(d.dir, os.O_RDWR|unix.O_TMPFILE)
	if err != nil {
		return err
	}
	d.ballast = append(d.ballast, ballast.file)
	for offset, step := int64(0), int64(1<<30); step >= blockSize; {
		switch err := unix.Fallocate(int(ballast.file.Fd()), 0, offset, step); {
		case err == nil:
			offset += step
		case errors.Is(err, unix.ENOSPC):
			step /= 2
		case !errors.Is(err, unix.EINTR):
			return fmt.Errorf("fill: %w", err)
		}
	}
	return nil
}

// Free gives back what Fill took.
func (d *Disk) Free() error {
	if len(d.ballast) == 0 {
		return nil
	}
	d.dropBallast()
	return d.Sync()
}

func (d *Disk) dropBallast() {
	for _, file := range d.ballast {
		file.Close()
	}
	d.ballast = nil
}

// CutPower stops the filesystem dead: what has not reached the device never will.
func (d *Disk) CutPower() error {
	flags := uint32(noLogFlush)
	if err := d.ioctl(ioctlShutdown, unsafe.Pointer(&flags)); err != nil {
		return fmt.Errorf("shut the filesystem down: %w", err)
	}
	probe, err := d.open(d.dir, os.O_RDWR|unix.O_TMPFILE)
	if err == nil {
		probe.file.Close()
		return errors.New("the filesystem still takes writes")
	}
	return nil
}

// RestorePower mounts the disk afresh, without what Fill took. It first waits
// for every other mount to go, since any one keeps the dead filesystem and its cache.
func (d *Disk) RestorePower() error {
	d.dropBallast()
	if err := unix.Unmount(d.dir, 0); err != nil {
		return fmt.Errorf("unmount: %w", err)
	}
	for giveUp := time.Now().Add(releasePatience); ; time.Sleep(5 * time.Millisecond) {
		exclusive, err := os.OpenFile(d.Device(), os.O_RDONLY|os.O_EXCL, 0)
		if err == nil {
			exclusive.Close()
			return d.mount()
		}
		if !errors.Is(err, unix.EBUSY) || time.Now().After(giveUp) {
			return errors.Join(fmt.Errorf("wait for the disk to be unmounted everywhere: %w", err), d.mount())
		}
	}
}
