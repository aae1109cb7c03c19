package standby

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// The lease is the size of the epoch's file, which counts round to leaseCycle.
// Unlike data it needs no disk space, and unlike a timestamp it is exact everywhere.
const leaseCycle = 1024

// candidate is a locked file that is ready to become an epoch's. Locking it
// first means that no standby ever sees a live broker's epoch unlocked.
type candidate struct {
	path string
	file vfs.File
}

func (s *standby) newCandidate() (candidate, error) {
	c := candidate{path: s.files.path(candidatePrefix + rand.Text()[:12])}
	err := s.reader.WithRoom(func() (err error) {
		c.file, err = s.FS.Create(c.path)
		return err
	})
	if err != nil {
		return c, fmt.Errorf("write to the store directory: %w", err)
	}
	if err := c.file.Lock(); err != nil {
		return c, errors.Join(err, s.discard(c))
	}
	return c, nil
}

func (s *standby) discard(c candidate) error {
	c.file.Close()
	return s.files.remove(c.path)
}

// claim makes c the file of an epoch, and starts the lease at once, since
// takeover may be slow. It returns journal.ErrDeposed if a rival was quicker.
func (s *standby) claim(c candidate, epoch uint64) (*lease, error) {
	err := s.reader.WithRoom(func() error { return s.FS.Link(c.path, s.files.epochPath(epoch)) })
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		err = journal.ErrDeposed
	}
	if removeErr := s.files.remove(c.path); removeErr != nil {
		err = removeErr
	}
	if err != nil {
		c.file.Close()
		return nil, err
	}
	file, err := s.files.epochFile(c.file, epoch)
	if err != nil {
		return nil, err
	}
	l := &lease{epochFile: file, epoch: epoch, lost: make(chan error, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go l.keep(s.leaseTick())
	return l, nil
}

// lease is a claimed epoch. It implements journal.Fence.
type lease struct {
	epochFile
	epoch         uint64
	lost          chan error
	stop, stopped chan struct{}
}

func (l *lease) Epoch() uint64      { return l.epoch }
func (l *lease) Lost() <-chan error { return l.lost }

func (l *lease) Release() {
	close(l.stop)
	l.file.Close()
	<-l.stopped
}

// keep advances the lease. It waits for no sync, so a slow disk does not make
// the broker look frozen.
func (l *lease) keep(tick time.Duration) {
	defer close(l.stopped)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for count := int64(1); ; count++ {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
		}
		err := l.Check()
		if err == nil {
			err = l.file.Truncate(count % leaseCycle)
		}
		if err != nil {
			l.lost <- err
			return
		}
		l.restoreLockFile()
	}
}

// restoreLockFile is a courtesy, so a failure only waits for the next tick.
func (l *lease) restoreLockFile() {
	path := l.files.path(lockName)
	if same, err := l.isAt(path); err == nil && !same && l.files.remove(path) == nil {
		_ = l.files.fs.Link(l.path, path)
	}
}
