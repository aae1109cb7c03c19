package journal

// Segments are only ever removed oldest first. A delete therefore outlives every
// put that it cancels, and needs no bookkeeping of its own. Picking the emptiest
// segment would copy less, but would have to carry deletes forward.

// usage sums up the finished segments.
type usage struct {
	segments    int64
	bytes, live int64
	oldest      *segment
	oldestLive  int64
	// oversize is the most live data in any segment that is larger than usual.
	oversize int64
}

func (w *Writer) usage() (u usage) {
	w.contentsMu.RLock()
	defer w.contentsMu.RUnlock()
	u.oldest, u.oldestLive = w.contents.segments[0], w.contents.segments[0].live
	for _, s := range w.contents.segments {
		if s.size > w.spares.segmentSize {
			u.oversize = max(u.oversize, s.live)
		}
		if s != w.contents.head() {
			u.segments++
			u.bytes += s.length
			u.live += s.live
		}
	}
	return u
}

// worthCompacting normally waits until half of the log is garbage, so that each
// byte copied frees another. On a full disk one segment's worth is enough.
func (u usage) worthCompacting(segmentSize int64, stocked bool) bool {
	garbage := u.bytes - u.live
	// Restarts leave short segments, and each costs a file descriptor.
	fragmented := u.segments > 16+8*u.bytes/segmentSize
	return fragmented || garbage > u.live+2*segmentSize || !stocked && garbage >= segmentSize
}

// evacuate copies a segment's live records to the head. Those of one batch stay
// in one batch, so that damage to a copy cannot take half of an atomic group.
func (w *Writer) evacuate(s *segment) error {
	c := cursor{dir: w.dir}
	c.enter(s)
	m := move{from: s, batch: newBatch(nil)}
	for end := int64(headerSize); end < s.length; {
		batch, err := c.peekWithin(s.length)
		if err != nil {
			return err
		}
		if len(m.batch)-frameSize+len(batch.records) > w.pending.batchLimit {
			if err := w.commitMove(&m); err != nil {
				return err
			}
		}
		for offset, r := range records(batch.records, batch.start()) {
			if r.kind() == putRecord && w.holds(r.key().ID, s, offset) {
				m.batch, m.offsets = append(m.batch, r...), append(m.offsets, offset)
			}
		}
		c.pass(batch)
		end = batch.stop
	}
	return w.commitMove(&m)
}

// move is a batch of records that were live when they were read, and where each lay.
type move struct {
	from    *segment
	offsets []int64
	batch   []byte
}

func (w *Writer) holds(id uint64, s *segment, offset int64) bool {
	w.contentsMu.RLock()
	defer w.contentsMu.RUnlock()
	return w.contents.holds(id, s, offset)
}

// commitMove writes the records that are still live, and empties m. Deciding
// during the turn is what keeps a copy from undoing a delete or a replacement:
// one that is in the log shows in the index, and any other lands after the copy.
func (w *Writer) commitMove(m *move) error {
	return w.inTurn(func() error {
		live, i := m.batch[:frameSize], 0 // filtered in place
		for _, r := range records(m.batch[frameSize:], 0) {
			if w.holds(r.key().ID, m.from, m.offsets[i]) {
				live = append(live, r...)
			}
			i++
		}
		m.batch, m.offsets = m.batch[:frameSize], m.offsets[:0]
		if len(live) == frameSize {
			return nil
		}
		if err := w.write(live); err != nil {
			return err
		}
		return w.checkEpoch()
	})
}

// dropDeadSegments removes the oldest segments while they hold nothing live.
// The log first records its new floor, so that recovery can tell this from loss.
func (w *Writer) dropDeadSegments() error {
	floor := w.floorBatch()
	if floor == nil {
		return nil
	}
	err := w.inTurn(func() error {
		if err := w.write(floor); err != nil {
			return err
		}
		if err := w.syncMark(); err != nil {
			return err
		}
		return w.checkEpoch()
	})
	if err != nil {
		return err
	}
	w.contentsMu.Lock()
	dead := w.contents.trim()
	w.contentsMu.Unlock()
	for _, s := range dead {
		s.file.Close()
	}
	for _, s := range dead {
		if err := w.dir.remove(s.id.name()); err != nil {
			return err
		}
		// One at a time, so that what survives a power cut has no gap.
		if err := w.dir.sync(); err != nil {
			return err
		}
		w.compactions.Add(1)
	}
	return nil
}

// floorBatch names the oldest segment in use. It is nil if that is the oldest of all.
func (w *Writer) floorBatch() []byte {
	w.contentsMu.RLock()
	defer w.contentsMu.RUnlock()
	needed := w.contents.segments
	for len(needed) > 1 && needed[0].live == 0 {
		needed = needed[1:]
	}
	if len(needed) == len(w.contents.segments) {
		return nil
	}
	return extentBatch(floorRecord, w.contents.lastID, needed[:1])
}
