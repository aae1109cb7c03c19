package vfs

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
)

// Disk is a simulated machine's filesystem, held in memory. Programs use it
// through a [Process]. It blocks on nothing, so it works under testing/synctest.
type Disk struct {
	mu        sync.Mutex
	capacity  int64
	names     map[string]*inode
	durable   map[string]*inode
	unsynced  []dirChange
	open      map[*memFile]struct{}
	processes []*Process
	inodes    uint64
}

// dirChange is an atomic change to a directory. Either name may be empty.
type dirChange struct {
	removed, added string
	node           *inode
}

func (c dirChange) apply(names map[string]*inode) {
	delete(names, c.removed)
	if c.added != "" {
		names[c.added] = c.node
	}
}

// NewDisk returns an empty disk of 64 GiB.
func NewDisk() *Disk {
	return &Disk{
		capacity: 64 << 30,
		names:    map[string]*inode{},
		durable:  map[string]*inode{},
		open:     map[*memFile]struct{}{},
	}
}

// SetCapacity resizes the disk. At or below Used, the disk is full.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// Used returns the bytes taken by files that have a name or are open.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used()
}

// Process starts a new user of the disk.
func (d *Disk) Process() *Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := &Process{disk: d}
	d.processes = append(d.processes, p)
	return p
}

// PowerCut kills every process and drops what was not synced, except for a
// share, chosen by seed, of the sectors, file sizes and directory changes.
// A third of the seeds keep none, 0 among them.
func (d *Disk) PowerCut(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	share := []float64{0, 0.5, 0.95}[seed%3]
	survives := func() bool { return random.Float64() < share }

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.processes {
		p.kill()
	}
	for _, change := range d.unsynced {
		if survives() {
			change.apply(d.durable)
		}
	}
	d.names, d.unsynced, d.processes = maps.Clone(d.durable), nil, nil
	for _, name := range slices.Sorted(maps.Keys(d.names)) {
		d.names[name].powerCut(survives)
	}
}

func (d *Disk) change(c dirChange) {
	c.apply(d.names)
	d.unsynced = append(d.unsynced, c)
}

func (d *Disk) syncDir(dir string) {
	d.unsynced = slices.DeleteFunc(d.unsynced, func(c dirChange) bool {
		if filepath.Dir(max(c.added, c.removed)) != filepath.Clean(dir) {
			return false
		}
		c.apply(d.durable)
		return true
	})
}

func (d *Disk) used() (bytes int64) {
	nodes := map[*inode]struct{}{}
	for _, node := range d.names {
		nodes[node] = struct{}{}
	}
	for f := range d.open {
		nodes[f.node] = struct{}{}
	}
	for node := range nodes {
		bytes += int64(len(node.pages)) * PageSize
	}
	return bytes
}

// allocate gives node every page of a range, or none.
func (d *Disk) allocate(node *inode, offset, length int64) error {
	var missing []int64
	for n := offset / PageSize; n*PageSize < offset+length; n++ {
		if _, ok := node.pages[n]; !ok {
			missing = append(missing, n)
		}
	}
	if len(missing) > 0 && d.used()+int64(len(missing))*PageSize > d.capacity {
		return ErrNoSpace
	}
	for _, n := range missing {
		node.pages[n] = nil
	}
	node.size = max(node.size, offset+length)
	return nil
}
