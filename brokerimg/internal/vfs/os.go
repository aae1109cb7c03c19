//go:build linux || darwin

package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Messages are private to the broker's user and group.
const (
	dirMode  = 0o770
	fileMode = 0o660
)

// OS is the operating system's filesystem.
type OS struct{}

func (o OS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := o.MkdirAll(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, dirMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return o.SyncDir(parent)
}

func (OS) List(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (OS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

func (OS) Space(dir string) (Space, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return Space{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := blockSize(&st)
	return Space{Total: int64(st.Blocks) * block, Free: int64(st.Bavail) * block, NetworkFilesystem: getNetworkFilesystem(&st)}, nil
}

func (OS) Create(path string) (File, error) { return open(path, os.O_CREATE|os.O_EXCL) }
func (OS) Open(path string) (File, error)   { return open(path, 0) }
func (OS) Stat(path string) (Info, error)   { return info(os.Stat(path)) }
func (OS) Link(from, to string) error       { return os.Link(from, to) }
func (OS) Rename(from, to string) error     { return os.Rename(from, to) }
func (OS) Remove(path string) error         { return os.Remove(path) }

func open(path string, flags int) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flags, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func info(fi fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	return Info{Size: fi.Size(), Inode: fi.Sys().(*syscall.Stat_t).Ino}, nil
}

type osFile struct{ *os.File }

func (f osFile) Stat() (Info, error) { return info(f.File.Stat()) }

func (f osFile) Lock() error {
	return f.call("flock", func(fd int) error { return unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) })
}

// Locked asks for a shared lock, so that watchers never mistake each other for the holder.
func (f osFile) Locked() (bool, error) {
	err := f.call("flock", func(fd int) error { return unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}

// Unlocked waits on a descriptor of its own, because a blocked flock cannot be
// cancelled: the goroutine may outlive f, and ends when the holder lets go.
func (f osFile) Unlocked() (<-chan struct{}, error) {
	var own int
	err := f.call("dup", func(fd int) (err error) {
		own, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	unlocked := make(chan struct{})
	go func() {
		defer unix.Close(own)
		if uninterrupted(own, func(fd int) error { return unix.Flock(fd, unix.LOCK_SH) }) == nil {
			close(unlocked)
		}
	}()
	return unlocked, nil
}

// Allocate asks only for what is new: a full XFS refuses even a range that the file already has.
func (f osFile) Allocate(size int64) error {
	now, err := f.Stat()
	if err != nil || now.Size >= size {
		return err
	}
	return f.extend(now.Size, size)
}

// call runs a system call while keeping the descriptor from being closed.
func (f osFile) call(op string, do func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	if err := conn.Control(func(fd uintptr) { result = uninterrupted(int(fd), do) }); err != nil {
		result = err
	}
	if result != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: result}
	}
	return nil
}

func uninterrupted(fd int, do func(fd int) error) error {
	for {
		if err := do(fd); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func ignoreUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
