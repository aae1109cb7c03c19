// Package standby decides which of the brokers that share a store directory is
// active. The others follow the journal, so that taking over costs the same
// whatever the backlog.
//
// The active broker holds a kernel lock on its epoch's file, and advances a
// lease in it. A standby takes over when the lock is released, or when the lease
// stands still. Both are only signals. Safety rests on the order of these steps:
//
//  1. The successor claims the next epoch, by linking a locked file to its name.
//  2. It announces the epoch in the journal and removes all earlier epoch files.
//  3. Only then does it read the journal to its end, and seal it.
//  4. A broker confirms only what it synced before finding that its own epoch
//     file is still there and the next one is not.
//
// So whatever a broker confirmed, its successor has read. Deleting an epoch file
// deposes its holder, and can never restore one. Nothing depends on process ids
// or on clocks agreeing.
package standby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// DefaultLeaseTimeout is how long an active broker may stand still before it is replaced.
const DefaultLeaseTimeout = 2 * time.Second

// ErrLocked is returned under FailIfLocked.
var ErrLocked = errors.New("the store is locked by another broker")

// Options says which store to wait for. Only Dir is required.
type Options struct {
	// FS is the operating system's if nil.
	FS vfs.FS
	// Dir is created if it is missing, unless StoreExists.
	Dir string
	// StoreExists says that this process has seen a store in Dir, so its absence is an outage.
	StoreExists bool
	// Log is slog.Default if nil.
	Log *slog.Logger
	// FailIfLocked returns ErrLocked where Await would wait.
	FailIfLocked bool
	// SegmentSize is in bytes. Zero chooses one to suit the disk.
	SegmentSize int64
	// LeaseTimeout must be the same for all brokers of a store. Zero is DefaultLeaseTimeout.
	LeaseTimeout time.Duration
	// OnVacancy, if set, is called when the waiting ends and the work of taking over begins.
	OnVacancy func()
}

// leaseTick is how often the active broker advances its lease.
func (o Options) leaseTick() time.Duration { return o.LeaseTimeout / 8 }

// standby is one call of Await.
type standby struct {
	Options
	files    files
	reader   *journal.Reader
	observer journal.Observer
	reported bool
	// networkFilesystem is empty for a local one.
	networkFilesystem string
}

// Await follows the store as a standby, feeding observer, until this process
// holds a new epoch and has sealed the old one. The observer gets no calls after
// it returns. A deposed broker calls Await again with a fresh observer.
func Await(ctx context.Context, opts Options, observer journal.Observer) (*journal.Writer, error) {
	if opts.FS == nil {
		opts.FS = vfs.OS{}
	}
	if opts.OnVacancy == nil {
		opts.OnVacancy = func() {}
	}
	opts.Log = cmp.Or(opts.Log, slog.Default())
	opts.LeaseTimeout = cmp.Or(opts.LeaseTimeout, DefaultLeaseTimeout)
	if !opts.StoreExists {
		if err := opts.FS.MkdirAll(opts.Dir); err != nil {
			return nil, fmt.Errorf("create the store directory: %w", err)
		}
	}
	s := standby{Options: opts, files: files{opts.FS, opts.Dir}, observer: observer}
	s.openReader()
	defer func() { s.reader.Close() }() // An outage replaces the reader.
	for ctx.Err() == nil {
		if w, err := s.succeed(ctx); !errors.Is(err, journal.ErrDeposed) {
			return w, err
		}
	}
	return nil, ctx.Err()
}

// succeed tries to follow on from the highest epoch. It returns
// journal.ErrDeposed if another broker gets there first.
func (s *standby) succeed(ctx context.Context) (*journal.Writer, error) {
	c, epoch, err := s.prepareClaim(ctx)
	for s.isOutage(err) {
		if err := s.waitForStore(ctx, err); err != nil {
			return nil, err
		}
		c, epoch, err = s.prepareClaim(ctx)
	}
	if err != nil {
		return nil, err
	}
	l, err := s.claim(c, epoch+1)
	if err != nil {
		return nil, err
	}
	w, err := s.takeOver(ctx, l)
	if err != nil {
		l.Release()
	}
	return w, err
}

// prepareClaim returns a candidate once the highest epoch, which it also returns, has no live holder.
func (s *standby) prepareClaim(ctx context.Context) (candidate, uint64, error) {
	epoch, err := s.highestEpoch()
	if err != nil {
		return candidate{}, 0, err
	}
	space, err := s.FS.Space(s.Dir)
	if err != nil {
		return candidate{}, 0, err
	}
	s.networkFilesystem = space.NetworkFilesystem
	c, err := s.awaitVacancy(ctx, epoch)
	return c, epoch, err
}

func (s *standby) highestEpoch() (uint64, error) {
	highest, err := s.reader.HighestEpoch()
	if err != nil {
		return 0, err
	}
	epochs, _, err := s.files.list()
	for _, epoch := range epochs {
		highest = max(highest, epoch)
	}
	if err == nil && highest == 0 && s.StoreExists {
		err = errStoreMissing
	}
	return highest, err
}

func (s *standby) takeOver(ctx context.Context, l *lease) (*journal.Writer, error) {
	if err := s.reader.Announce(l.epoch); err != nil {
		return nil, err
	}
	if err := s.files.deposeBelow(l.epoch); err != nil {
		return nil, err
	}
	if err := l.Check(); err != nil {
		return nil, err
	}
	l.restoreLockFile()
	return s.reader.TakeOver(ctx, l)
}
