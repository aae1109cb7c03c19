package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

const (
	// By default a segment is a 64th of the disk, within these bounds.
	minSegmentSize = 256 << 10
	maxSegmentSize = 8 << 20
)

// spares is a pool of allocated, never written files that become segments by
// renaming. Holding space this way keeps it ours when something else fills the
// disk. A broker of another epoch may take a spare at any time; renaming decides
// who gets it.
type spares struct {
	dir         directory
	segmentSize int64

	mu    sync.Mutex
	names []string
}

func newSpares(dir directory, segmentSize int64) (*spares, error) {
	if segmentSize == 0 {
		space, err := dir.fs.Space(dir.root)
		if err != nil {
			return nil, err
		}
		segmentSize = min(max(space.Total/64, minSegmentSize), maxSegmentSize)
	}
	if segmentSize < 0 || segmentSize > MaxAppendBytes {
		return nil, fmt.Errorf("segment size %d is not between 0 and %d", segmentSize, MaxAppendBytes)
	}
	l, err := dir.list()
	return &spares{dir: dir, segmentSize: roundUpToPage(segmentSize), names: l.spares}, err
}

func roundUpToPage(n int64) int64 { return (n + vfs.PageSize - 1) / vfs.PageSize * vfs.PageSize }

func (p *spares) bytes() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(len(p.names)) * p.segmentSize
}

func (p *spares) pop() (name string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.names) == 0 {
		return "", false
	}
	name, p.names = p.names[0], p.names[1:]
	return name, true
}

// resize adds or removes spares until they just cover bytes. It reports whether the disk had room.
func (p *spares) resize(bytes int64) (reached bool, err error) {
	for p.bytes() >= bytes+p.segmentSize {
		if _, err := p.discard(); err != nil {
			return false, err
		}
	}
	for p.bytes() < bytes {
		if err := p.add(); errors.Is(err, vfs.ErrNoSpace) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (p *spares) add() error {
	// A failed allocation briefly takes all that is free, so do not try in vain.
	space, err := p.dir.fs.Space(p.dir.root)
	if err != nil {
		return err
	}
	if space.Free < p.segmentSize {
		return vfs.ErrNoSpace
	}
	unique := rand.Text()[:12]
	unfinished, name := unfinishedPrefix+unique, sparePrefix+unique
	file, err := p.dir.fs.Create(p.dir.path(unfinished))
	if err != nil {
		return err
	}
	defer file.Close()
	if err = file.Allocate(p.segmentSize); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = p.dir.fs.Rename(p.dir.path(unfinished), p.dir.path(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		// A deposed broker that thawed took it for a leftover. The caller adds another.
		return nil
	}
	if err != nil {
		return errors.Join(err, p.dir.remove(unfinished))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.names = append(p.names, name)
	return nil
}

// discard gives one spare's space back to the filesystem, if there is one.
func (p *spares) discard() (bool, error) {
	name, ok := p.pop()
	if !ok {
		return false, nil
	}
	if err := p.dir.remove(name); err != nil {
		return false, err
	}
	// Some filesystems reuse freed space only once the removal is durable.
	return true, p.dir.sync()
}

// withRoom runs do, discarding spares for as long as it finds the disk full.
func (p *spares) withRoom(do func() error) error {
	for {
		err := do()
		if !errors.Is(err, vfs.ErrNoSpace) {
			return err
		}
		if discarded, discardErr := p.discard(); !discarded || discardErr != nil {
			return errors.Join(err, discardErr)
		}
	}
}

// take returns a blank file of the given name and at least need bytes. The name
// is durable before anything is written, so no power cut leaves a used spare.
func (p *spares) take(name string, need int64) (vfs.File, int64, error) {
	file, err := p.rename(name)
	if err != nil {
		return nil, 0, err
	}
	size, err := p.allocate(file, roundUpToPage(need))
	if err == nil {
		err = p.dir.sync()
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, size, nil
}

// rename opens a spare under a new name, or failing that an empty file.
func (p *spares) rename(name string) (vfs.File, error) {
	for spare, ok := p.pop(); ok; spare, ok = p.pop() {
		err := p.withRoom(func() error { return p.dir.fs.Rename(p.dir.path(spare), p.dir.path(name)) })
		if err == nil {
			return p.dir.fs.Open(p.dir.path(name))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	// An epoch's first segment exists since it was announced.
	if err := p.dir.touch(name); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return p.dir.fs.Open(p.dir.path(name))
}

// allocate settles for less than a usual segment if the disk has no more.
func (p *spares) allocate(file vfs.File, need int64) (int64, error) {
	for size := p.segmentSize; size > need; size = size / 2 / vfs.PageSize * vfs.PageSize {
		if err := file.Allocate(size); !errors.Is(err, vfs.ErrNoSpace) {
			return size, err
		}
	}
	return need, p.withRoom(func() error { return file.Allocate(need) })
}
