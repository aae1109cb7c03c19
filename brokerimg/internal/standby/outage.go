package standby

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// OutageTimeout is how long a standby retries a store that has become unreachable. It then exits,
// since a standby that cannot take over must not go on passing its health check.
const OutageTimeout = 5 * time.Minute

// errStoreMissing is what an unmounted volume looks like. Taking over there would serve an empty store.
var errStoreMissing = errors.New("the directory no longer holds the store")

// isOutage excludes the first contact with the store, where an error is likely to be a wrong setting.
func (s *standby) isOutage(err error) bool {
	_, isFilesystemError := errors.AsType[syscall.Errno](err)
	return s.StoreExists && (errors.Is(err, errStoreMissing) || isFilesystemError && !errors.Is(err, vfs.ErrNoSpace))
}

// waitForStore returns nil once the store can be read and written again.
func (s *standby) waitForStore(ctx context.Context, err error) error {
	s.Log.Warn("the store is unreachable, retrying", "dir", s.Dir, "error", err)
	for deadline := time.Now().Add(OutageTimeout); s.isOutage(err); err = s.probeStore(ctx) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the store %s has been unreachable for %v: %w", s.Dir, OutageTimeout, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.leaseTick()):
		}
	}
	if err == nil {
		s.Log.Info("the store is reachable again", "dir", s.Dir)
	}
	return err
}

// probeStore reads the journal from its start: open files may be stale, and a batch half applied.
func (s *standby) probeStore(ctx context.Context) error {
	epoch, err := s.highestEpoch()
	if err != nil {
		return err
	}
	c, err := s.newCandidate()
	if err != nil {
		return err
	}
	if err := s.discard(c); err != nil {
		return err
	}
	s.reader.Close()
	s.observer.Reset()
	s.openReader()
	_, err = s.reader.Follow(ctx, epoch)
	return err
}

func (s *standby) openReader() {
	s.reader = journal.NewReader(journal.Options{FS: s.FS, Dir: s.Dir, Log: s.Log, SegmentSize: s.SegmentSize}, s.observer)
}
