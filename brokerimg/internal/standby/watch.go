package standby

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// A standby reads the journal often while it grows, so that little is left to
// read at takeover. The lock wakes it at once, whatever the interval.
const (
	busyPoll = 10 * time.Millisecond
	idlePoll = 50 * time.Millisecond
)

// awaitVacancy follows the journal until the holder of an epoch is gone or
// frozen. It returns journal.ErrDeposed if the epoch is superseded meanwhile.
func (s *standby) awaitVacancy(ctx context.Context, epoch uint64) (candidate, error) {
	file, err := s.FS.Open(s.files.epochPath(epoch))
	if errors.Is(err, fs.ErrNotExist) {
		return s.standForVacancy(ctx, epoch)
	}
	if err != nil {
		return candidate{}, err
	}
	holder, err := s.files.epochFile(file, epoch)
	if err != nil {
		return candidate{}, err
	}
	defer file.Close()
	locked, err := file.Locked()
	switch {
	case err != nil:
		return candidate{}, err
	case !locked:
		if err := s.checkLeaseStopped(ctx, epoch); err != nil {
			return candidate{}, err
		}
		return s.standForVacancy(ctx, epoch)
	case s.networkFilesystem != "":
		return candidate{}, s.newSharingError()
	case s.FailIfLocked:
		return candidate{}, fmt.Errorf("%s: %w", s.Dir, ErrLocked)
	case !s.reported:
		s.reported, s.StoreExists = true, true
		s.Log.Info("waiting for the lock", "dir", s.Dir, "epoch", epoch)
	}
	defer s.OnVacancy()
	return s.watch(ctx, holder, epoch)
}

func (s *standby) standForVacancy(ctx context.Context, epoch uint64) (candidate, error) {
	s.OnVacancy()
	return s.readAndStand(ctx, epoch)
}

// readAndStand reads before it writes, so that a store that cannot be used is left untouched.
func (s *standby) readAndStand(ctx context.Context, epoch uint64) (candidate, error) {
	if err := s.reader.Recover(ctx, epoch); err != nil {
		return candidate{}, err
	}
	if _, err := s.highestEpoch(); err != nil { // The lock is also released when the volume is unmounted.
		return candidate{}, err
	}
	return s.newCandidate()
}

func (s *standby) watch(ctx context.Context, holder epochFile, epoch uint64) (candidate, error) {
	unlocked, err := holder.file.Unlocked()
	if err != nil {
		return candidate{}, err
	}
	lease := leaseWatch{holder: holder, looked: time.Now()}
	for {
		progressed, err := s.reader.Follow(ctx, epoch)
		if err != nil {
			return candidate{}, err
		}
		if err := lease.look(); err != nil {
			return candidate{}, err
		}
		if lease.still >= s.LeaseTimeout {
			if c, frozen, err := s.challenge(&lease); err != nil || frozen {
				return c, err
			}
		}
		interval := idlePoll
		if progressed {
			interval, lease.still = busyPoll, 0
		}
		select {
		case <-unlocked:
			return s.readAndStand(ctx, epoch)
		case <-ctx.Done():
			return candidate{}, ctx.Err()
		case <-time.After(interval):
		}
	}
}

// challenge makes sure that the holder is to blame for an expired lease. If this
// broker is slow to write as well, it is the disk, and a takeover would not help.
func (s *standby) challenge(lease *leaseWatch) (c candidate, frozen bool, err error) {
	began := time.Now()
	if c, err = s.newCandidate(); err != nil {
		return c, false, err
	}
	if time.Since(began) > s.leaseTick() {
		lease.still = 0
	}
	err = lease.look()
	if err == nil && lease.still >= s.LeaseTimeout {
		s.Log.Warn("the active broker's lease has stopped, taking over", "for", lease.still.Round(time.Millisecond))
		return c, true, nil
	}
	if discardErr := s.discard(c); discardErr != nil {
		err = discardErr
	}
	return c, false, err
}

// leaseWatch measures how long a lease has stood still.
type leaseWatch struct {
	holder epochFile
	value  int64
	looked time.Time
	// still counts only time in which this broker was running. What froze or
	// starved it may have done the same to the holder.
	still time.Duration
}

func (w *leaseWatch) look() error {
	if err := w.holder.Check(); err != nil {
		return err
	}
	info, err := w.holder.file.Stat()
	if err != nil {
		return err
	}
	now := time.Now()
	w.still += min(now.Sub(w.looked), 2*idlePoll)
	if info.Size != w.value {
		w.still = 0
	}
	w.value, w.looked = info.Size, now
	return nil
}
