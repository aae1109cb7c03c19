package vfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

func (f osFile) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) extend(from, size int64) error {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, from, size-from) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.Truncate(size)
	}
	return err
}

func (f osFile) Deallocate(offset, length int64) error {
	return ignoreUnsupported(f.call("fallocate", func(fd int) error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	}))
}

func (f osFile) Uncache() {
	_ = f.call("fadvise", func(fd int) error { return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) })
}

func blockSize(st *unix.Statfs_t) int64 { return int64(st.Frsize) } //nolint:unconvert // 32 bits on some processors

func getNetworkFilesystem(st *unix.Statfs_t) string {
	switch uint32(st.Type) { // Type is signed, and 32 bits on some processors.
	case unix.NFS_SUPER_MAGIC:
		return "NFS"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "SMB"
	}
	return ""
}
