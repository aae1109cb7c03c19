package vfs

import "golang.org/x/sys/unix"

// Sync is that of os.File, which on macOS flushes the drive's cache too.

func (f osFile) extend(from, size int64) error {
	err := f.store(unix.F_PREALLOCATE, unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - from})
	if err != nil {
		return err
	}
	return f.Truncate(size)
}

// Deallocate relies on fpunchhole_t being laid out as the start of fstore_t.
func (f osFile) Deallocate(offset, length int64) error {
	return f.store(unix.F_PUNCHHOLE, unix.Fstore_t{Offset: offset, Length: length})
}

// Uncache has no counterpart on macOS.
func (osFile) Uncache() {}

func (f osFile) store(command int, arg unix.Fstore_t) error {
	return ignoreUnsupported(f.call("fcntl", func(fd int) error { return unix.FcntlFstore(uintptr(fd), command, &arg) }))
}

func blockSize(st *unix.Statfs_t) int64 { return int64(st.Bsize) }

func getNetworkFilesystem(st *unix.Statfs_t) string {
	return map[string]string{"nfs": "NFS", "smbfs": "SMB"}[unix.ByteSliceToString(st.Fstypename[:])]
}
