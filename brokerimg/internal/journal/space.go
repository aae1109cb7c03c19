package journal

import "time"

const (
	// maintenanceSegments are kept from all puts: one each for deletes, compaction and takeover.
	maintenanceSegments = 3
	// moveSegments are kept for moves. They cover the space that compaction does not
	// give back, each part under a segment: garbage in the head, garbage before it,
	// and free space too small for a spare.
	moveSegments = 3
	// spaceRetry is how often a Writer that is short of spares looks for space.
	spaceRetry = time.Second
)

// Reserve returns nil if that many more bytes of puts fit without touching the
// reserve kept for moves, deletes, compaction and takeover. Otherwise it returns
// ErrNoSpace and nothing is harmed; it succeeds again once there is space.
// It sets nothing aside: the bytes count from when they are appended.
func (w *Writer) Reserve(bytes int) error {
	return w.checkSpace(bytes, w.putReserve(int64(bytes)))
}

// ReserveMove is Reserve for puts that replace live records, and may use the
// space kept for that. If such a move competed with new records, a disk full of
// records that must move before they can be deleted would stay full.
func (w *Writer) ReserveMove(bytes int) error {
	return w.checkSpace(bytes, w.maintenanceReserve(int64(bytes)))
}

func (w *Writer) checkSpace(bytes int, reservedBytes int64) error {
	if bytes > MaxAppendBytes {
		return ErrNoSpace
	}
	fits, err := w.fits(int64(w.Buffered()) + int64(bytes) + reservedBytes)
	if err == nil && !fits {
		return ErrNoSpace
	}
	return err
}

// maintenanceReserve returns the bytes to keep from all puts if a record of the
// given size is stored. Compaction must be able to copy the largest record, or
// that record would pin every segment after it.
func (w *Writer) maintenanceReserve(recordSize int64) int64 {
	return maintenanceSegments*w.spares.segmentSize + w.oversizeWith(recordSize)
}

// putReserve returns the bytes to keep from puts that are not moves.
func (w *Writer) putReserve(recordSize int64) int64 {
	return w.maintenanceReserve(recordSize) + moveSegments*w.spares.segmentSize + w.oversizeWith(recordSize)
}

// oversizeWith returns what w.oversize becomes if a record of recordSize is stored.
func (w *Writer) oversizeWith(recordSize int64) int64 {
	if recordSize > w.spares.segmentSize {
		return max(w.oversize.Load(), recordSize)
	}
	return w.oversize.Load()
}

// fits asks the filesystem only if the space that is already allocated is not enough.
func (w *Writer) fits(bytes int64) (bool, error) {
	lacking := bytes - w.headRoom.Load() - w.spares.bytes()
	if lacking <= 0 {
		return true, nil
	}
	space, err := w.dir.fs.Space(w.dir.root)
	if err != nil {
		w.fail(err)
		return false, w.Err()
	}
	return lacking <= space.Free-space.Free%w.spares.segmentSize, nil
}

// maintain keeps the spares stocked and the log compact, until the Writer ends.
func (w *Writer) maintain(inherited []*segment) error {
	if err := w.removeLeftovers(inherited); err != nil {
		return err
	}
	for _, s := range inherited {
		if err := w.shrink(s); err != nil {
			return err
		}
	}
	for wasStocked := true; ; {
		stocked, err := w.tidy()
		if err != nil {
			return err
		}
		if stocked && !wasStocked {
			w.log.Info("the journal's disk has space again", "dir", w.dir.root)
		} else if wasStocked && !stocked {
			w.log.Warn("the journal's disk is nearly full", "dir", w.dir.root)
		}
		wasStocked = stocked
		var retry <-chan time.Time
		if !stocked {
			retry = time.After(spaceRetry)
		}
		select {
		case <-w.chores:
		case <-retry:
		case <-w.Done():
			return w.Err()
		}
	}
}

// tidy does all the chores that are due, and reports whether the disk has room for every spare.
func (w *Writer) tidy() (stocked bool, err error) {
	for w.Err() == nil {
		if err := w.dropDeadSegments(); err != nil {
			return false, err
		}
		u := w.usage()
		w.oversize.Store(u.oversize)
		if stocked, err = w.spares.resize(w.putReserve(0) + w.spares.segmentSize); err != nil {
			return false, err
		}
		if !u.worthCompacting(w.spares.segmentSize, stocked) {
			return stocked, nil
		}
		if fits, err := w.fits(u.oldestLive + int64(w.Buffered()+w.pending.batchLimit)); err != nil || !fits {
			return stocked, err
		}
		if err := w.evacuate(u.oldest); err != nil {
			return false, err
		}
	}
	return false, w.Err()
}

// shrink gives back the unused end of a finished segment. Without that, each
// takeover would cost a whole segment of a full disk, and Reserve could not
// count on what a large batch skips.
func (w *Writer) shrink(s *segment) error {
	if unused := s.size - s.used(); unused > 0 {
		if err := s.file.Deallocate(s.used(), unused); err != nil {
			return err
		}
	}
	w.contentsMu.Lock()
	defer w.contentsMu.Unlock()
	s.shrunk = true
	return nil
}

// removeLeftovers removes what earlier epochs left and the seal did not
// inherit. Any successor obeys that seal, so no more checks are needed.
func (w *Writer) removeLeftovers(inherited []*segment) error {
	l, err := w.dir.list()
	if err != nil {
		return err
	}
	// The new witness must be durable before the old ones go.
	if err := w.dir.sync(); err != nil {
		return err
	}
	needed := map[segmentID]bool{}
	for _, s := range inherited {
		needed[s.id] = true
	}
	leftovers := l.unfinished
	for _, id := range l.segments {
		if id.epoch < w.Epoch() && !needed[id] {
			leftovers = append(leftovers, id.name())
		}
	}
	for _, epoch := range l.witnesses {
		if epoch < w.Epoch() {
			leftovers = append(leftovers, witnessName(epoch))
		}
	}
	for _, name := range leftovers {
		if err := w.dir.remove(name); err != nil {
			return err
		}
	}
	return nil
}
