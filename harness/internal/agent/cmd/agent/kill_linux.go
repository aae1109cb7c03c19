package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// killOnWrite kills the main process of the container whose process namespace
// it shares, at the nth change to dir. It prints a line once it is watching.
func killOnWrite(dir string, n int) error {
	victim, err := mainProcess()
	if err != nil {
		return err
	}
	watcher, err := syscall.InotifyInit()
	if err != nil {
		return err
	}
	const changes = syscall.IN_CREATE | syscall.IN_MODIFY | syscall.IN_MOVED_TO | syscall.IN_DELETE
	if _, err := syscall.InotifyAddWatch(watcher, dir, changes); err != nil {
		return fmt.Errorf("watch %s: %w", dir, err)
	}
	fmt.Println("watching")

	events := os.NewFile(uintptr(watcher), "inotify")
	buffer := make([]byte, 4096)
	for n > 0 {
		size, err := events.Read(buffer)
		if err != nil {
			return err
		}
		n -= countEvents(buffer[:size])
	}
	return syscall.Kill(victim, syscall.SIGKILL)
}

func countEvents(events []byte) (count int) {
	for ; len(events) > 0; count++ {
		nameLength := binary.NativeEndian.Uint32(events[syscall.SizeofInotifyEvent-4:])
		events = events[syscall.SizeofInotifyEvent+nameLength:]
	}
	return count
}

// mainProcess finds the first child of Docker's init. Process 1 itself cannot be
// killed from within its namespace. Requiring Docker's init also makes sure that
// this never runs among a host's processes.
func mainProcess() (int, error) {
	if name, _ := os.ReadFile("/proc/1/comm"); string(name) != "docker-init\n" {
		return 0, errors.New("the service needs init: true in its Compose file")
	}
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	if err != nil {
		return 0, err
	}
	var children []int
	for _, file := range statuses {
		status, _ := os.ReadFile(file) // A process may have ended since.
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && strings.Contains(string(status), "\nPPid:\t1\n") {
			children = append(children, pid)
		}
	}
	if len(children) == 0 {
		return 0, errors.New("the service has no process")
	}
	return slices.Min(children), nil
}
