package loopdisk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	loopMajor = 7
	// Others may take the device that the kernel has just called free.
	attachAttempts = 100
)

// attach puts a free loop device in front of a file.
func attach(backing *os.File) (*os.File, error) {
	control, err := openDevice("/dev/loop-control", unix.S_IFCHR, unix.Mkdev(10, 237))
	if err != nil {
		return nil, fmt.Errorf("no loop devices: %w", err)
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for range attachAttempts {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, fmt.Errorf("find a free loop device: %w", err)
		}
		device, err := openLoop(fmt.Sprint("loop", number))
		if errors.Is(err, unix.ENXIO) { // It is still being cleared.
			continue
		} else if err != nil {
			return nil, err
		}
		// One call, so that the device never exists without the flag that clears it.
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device, nil
		}
		device.Close()
		if !errors.Is(err, unix.EBUSY) {
			return nil, fmt.Errorf("set up %s, which needs Linux 5.8: %w", device.Name(), err)
		}
	}
	return nil, errors.New("every free loop device was taken by someone else first")
}

// findAttached returns the loop device in front of a file, or nil.
func findAttached(backing *os.File) (*os.File, error) {
	attached, err := filepath.Glob("/sys/block/loop*/loop")
	for _, dir := range attached {
		device, err := openLoop(filepath.Base(filepath.Dir(dir)))
		if err != nil {
			continue // Ours could not have gone while it matters, since a freeze holds it.
		}
		if verifyBacking(device, backing) == nil {
			return device, nil
		}
		device.Close()
	}
	return nil, err
}

func openLoop(name string) (*os.File, error) {
	numbers, err := os.ReadFile("/sys/block/" + name + "/dev")
	if err != nil {
		return nil, err
	}
	var major, minor uint32
	if _, err := fmt.Sscanf(string(numbers), "%d:%d", &major, &minor); err != nil {
		return nil, fmt.Errorf("read the numbers of %s: %w", name, err)
	}
	return openDevice("/dev/"+name, unix.S_IFBLK, unix.Mkdev(major, minor))
}

// openDevice first makes the node, which a container's /dev lacks.
func openDevice(path string, kind uint32, number uint64) (*os.File, error) {
	if err := unix.Mknod(path, kind|0o600, int(number)); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, fmt.Errorf("create %s: %w", path, err)
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
