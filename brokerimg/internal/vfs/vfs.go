// Package vfs is the little that the store asks of a filesystem. [OS] is the
// real one. [Disk] is a simulated one whose power can be cut, and whose every
// operation can be failed or stalled.
//
// Errors match fs.ErrExist, fs.ErrNotExist and [ErrNoSpace] under errors.Is.
package vfs

import (
	"io"
	"syscall"
)

// ErrNoSpace reports a full disk.
const ErrNoSpace = syscall.ENOSPC

// FS is a filesystem. A change to a directory may be lost at a power cut until
// SyncDir has returned.
type FS interface {
	// MkdirAll durably creates dir and any missing parents.
	MkdirAll(dir string) error
	// List returns the names in dir, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	Space(dir string) (Space, error)

	// Create makes an empty file, and fails if the name is taken.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	Stat(path string) (Info, error)
	// Link gives a file a second name, and fails if that name is taken.
	Link(from, to string) error
	// Rename moves a file, replacing whatever has the new name.
	Rename(from, to string) error
	Remove(path string) error
}

// File is an open file, safe for concurrent use. A change may be lost at a
// power cut until Sync has returned.
type File interface {
	io.ReaderAt
	io.WriterAt
	// Close also releases the lock.
	io.Closer
	Sync() error
	Stat() (Info, error)
	Truncate(size int64) error
	// Allocate grows the file to at least size, and sets disk space aside for
	// the new part where the filesystem can.
	Allocate(size int64) error
	// Deallocate gives back the space of a range of whole pages, where the
	// filesystem can. The file keeps its size.
	Deallocate(offset, length int64) error
	// Uncache is a hint that the file will not be read again soon.
	Uncache()

	// Lock takes the file's kernel lock, or fails at once.
	Lock() error
	// Locked reports whether another handle holds the lock.
	Locked() (bool, error)
	// Unlocked returns a channel that is closed once no other handle holds the lock.
	Unlocked() (<-chan struct{}, error)
}

// PageSize is the unit in which space is allocated.
const PageSize = 4096

// Info describes a file.
type Info struct {
	Size int64
	// Inode tells the file from every other that is open on its filesystem.
	Inode uint64
}

// Space describes a filesystem, in bytes.
type Space struct {
	Total, Free int64
	// NetworkFilesystem is "NFS" or "SMB", or empty for any other type.
	NetworkFilesystem string
}
