package vfs

import (
	"maps"
	"slices"
)

// sectorSize is the unit that a power cut does not tear.
const sectorSize = 512

type page [PageSize]byte

// inode is a simulated file. The disk's mutex guards it.
type inode struct {
	number           uint64
	size, syncedSize int64
	// pages is what readers see. A nil page is allocated and reads as zeros.
	pages map[int64]*page
	// stored is what the medium holds, for pages where that may differ.
	stored map[int64]*page
	// dirty is the pages that the next sync writes.
	dirty map[int64]struct{}

	holder   *memFile
	unlocked chan struct{}
}

func newInode(number uint64) *inode {
	return &inode{number: number, pages: map[int64]*page{}, stored: map[int64]*page{}, dirty: map[int64]struct{}{}}
}

func (n *inode) read(b []byte, offset int64) {
	for len(b) > 0 {
		part := b[:min(int64(len(b)), PageSize-offset%PageSize)]
		if p := n.pages[offset/PageSize]; p != nil {
			copy(part, p[offset%PageSize:])
		} else {
			clear(part)
		}
		b, offset = b[len(part):], offset+int64(len(part))
	}
}

func (n *inode) write(b []byte, offset int64) {
	for len(b) > 0 {
		number := offset / PageSize
		if n.pages[number] == nil {
			n.pages[number] = new(page)
		}
		p := n.pages[number]
		if n.stored[number] == nil {
			before := *p
			n.stored[number] = &before
		}
		n.dirty[number] = struct{}{}
		copied := copy(p[offset%PageSize:], b)
		b, offset = b[copied:], offset+int64(copied)
	}
}

// drop frees the pages that lie wholly within a range.
func (n *inode) drop(from, to int64) {
	for number := (from + PageSize - 1) / PageSize; (number+1)*PageSize <= to; number++ {
		delete(n.pages, number)
		delete(n.stored, number)
		delete(n.dirty, number)
	}
}

func (n *inode) resize(size int64) {
	if size < n.size {
		n.drop(size, n.size+PageSize)
		if p := n.pages[size/PageSize]; p != nil {
			clear(p[size%PageSize:])
		}
	}
	n.size = size
}

func (n *inode) sync() {
	for number := range n.dirty {
		delete(n.stored, number)
	}
	clear(n.dirty)
	n.syncedSize = n.size
}

// failSync does as Linux does: the pages stay readable, but no later sync writes them.
func (n *inode) failSync() { clear(n.dirty) }

func (n *inode) powerCut(survives func() bool) {
	for _, number := range slices.Sorted(maps.Keys(n.stored)) {
		for at := 0; at < PageSize; at += sectorSize {
			if !survives() {
				copy(n.pages[number][at:at+sectorSize], n.stored[number][at:])
			}
		}
	}
	clear(n.stored)
	if !survives() {
		n.resize(n.syncedSize)
	}
	n.sync()
}
