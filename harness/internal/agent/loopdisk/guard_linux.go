package loopdisk

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNotOurs is the guard's refusal.
var ErrNotOurs = errors.New("it is not on this run's own disk")

// A guarded is an open file that is known to be on the disk. Only Disk.open
// makes one.
type guarded struct{ file *os.File }

// open opens a path, and then verifies the descriptor, which no later change
// to the mounts can redirect.
func (d *Disk) open(path string, flags int) (guarded, error) {
	file, err := os.OpenFile(path, flags|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return guarded{}, err
	}
	if err := d.verify(file); err != nil {
		file.Close()
		return guarded{}, fmt.Errorf("refusing to touch %s: %w", path, err)
	}
	return guarded{file}, nil
}

func (d *Disk) verify(file *os.File) error {
	var target, device unix.Stat_t
	if err := errors.Join(unix.Fstat(int(file.Fd()), &target), unix.Fstat(int(d.device.Fd()), &device)); err != nil {
		return err
	}
	if device.Mode&unix.S_IFMT != unix.S_IFBLK || unix.Major(device.Rdev) != loopMajor || target.Dev != device.Rdev {
		return ErrNotOurs
	}
	return verifyBacking(d.device, d.backing)
}

func verifyBacking(device, backing *os.File) error {
	var file unix.Stat_t
	if err := unix.Fstat(int(backing.Fd()), &file); err != nil {
		return err
	}
	loop, err := unix.IoctlLoopGetStatus64(int(device.Fd()))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotOurs, err)
	}
	if loop.Device != file.Dev || loop.Inode != file.Ino {
		return ErrNotOurs
	}
	return nil
}

// ioctl sends a request to the disk's filesystem.
func (d *Disk) ioctl(request uintptr, argument unsafe.Pointer) error {
	root, err := d.open(d.dir, os.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer root.file.Close()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, root.file.Fd(), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
