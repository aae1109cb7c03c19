//go:build linux || darwin

package vfs

import "os"

// ReadOnly is the operating system's filesystem for a caller that only opens and lists. It needs no
// right to write, and nothing can be written through the files that it opens.
type ReadOnly struct{ OS }

func (ReadOnly) Open(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}
