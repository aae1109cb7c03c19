package journal

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// checkInterval is how long Check trusts an earlier look at the epoch.
const checkInterval = 20 * time.Millisecond

// Writer is the active broker's handle on the store. It is safe for concurrent
// use. Its first error is final: it then releases the epoch and its files.
//
// No mutex is held during I/O. Writes to the log are ordered by turn.
type Writer struct {
	dir    directory
	log    *slog.Logger
	fence  Fence
	spares *spares
	store  storeID
	lastID uint64

	pending pending

	// turn holds a token while a goroutine uses head. Waiters are served in
	// order, so neither commits nor compaction can starve the other.
	turn chan struct{}
	head *head

	// contents changes only during a turn, and matches what is in the log.
	contentsMu sync.RWMutex
	contents   *contents

	committed atomic.Uint64 // a Position
	headRoom  atomic.Int64
	// oversize is the largest amount of live data in one oversized segment.
	oversize    atomic.Int64
	started     time.Time
	trustedTill atomic.Int64 // a duration since started
	syncs       atomic.Uint64
	compactions atomic.Uint64

	// life ends with the Writer's first error as its cause.
	life     context.Context
	end      context.CancelCauseFunc
	chores   chan struct{}
	finished chan struct{}
}

func startWriter(dir directory, log *slog.Logger, fence Fence, c *contents, h *head, pool *spares) *Writer {
	w := &Writer{
		dir: dir, log: log, fence: fence, spares: pool, store: h.segment.store, lastID: c.lastID,
		pending:  pending{batchLimit: int(pool.segmentSize / 4), woken: make(chan struct{}, 1)},
		turn:     make(chan struct{}, 1),
		head:     h,
		contents: c,
		started:  time.Now(),
		chores:   make(chan struct{}, 1),
		finished: make(chan struct{}),
	}
	w.life, w.end = context.WithCancelCause(context.Background())
	w.headRoom.Store(h.room())
	go w.supervise(slices.Clone(c.segments[:len(c.segments)-1]))
	return w
}

// supervise runs the background work, and cleans up when the Writer ends.
func (w *Writer) supervise(inherited []*segment) {
	defer close(w.finished)
	var background sync.WaitGroup
	background.Go(w.commitStragglers)
	background.Go(func() { w.fail(w.maintain(inherited)) })
	select {
	case err := <-w.fence.Lost():
		w.fail(err)
	case <-w.Done():
	}
	// The successor need not wait for I/O in flight: none of it will be confirmed.
	w.fence.Release()
	background.Wait()
	w.turn <- struct{}{}
	for _, s := range w.contents.segments {
		s.file.Close()
	}
}

// fail ends the Writer, unless it has ended already.
func (w *Writer) fail(err error) {
	if w.Err() == nil && errors.Is(w.fence.Check(), ErrDeposed) {
		// What a successor did to the files explains the error.
		err = ErrDeposed
	}
	w.end(err)
}

// Done is closed when the Writer is deposed, has failed or is closed.
func (w *Writer) Done() <-chan struct{} { return w.life.Done() }

// Err is nil until Done is closed, and then ErrDeposed, ErrClosed or the failure.
func (w *Writer) Err() error { return context.Cause(w.life) }

// LastID returns the highest ID ever put in this store as of takeover, even if it is long deleted.
func (w *Writer) LastID() uint64 { return w.lastID }

// StoreID returns the store's random identity, which is fixed at its creation.
func (w *Writer) StoreID() string { return hex.EncodeToString(w.store[:]) }

// Epoch returns the Writer's epoch. Each takeover has a higher one.
func (w *Writer) Epoch() uint64 { return w.fence.Epoch() }

// Check returns nil if the epoch was ours within the last 20 ms, and looks if
// that is not known. It is cheap enough to call for each delivery.
func (w *Writer) Check() error {
	if int64(time.Since(w.started)) < w.trustedTill.Load() {
		return w.Err()
	}
	return w.checkEpoch()
}

func (w *Writer) checkEpoch() error {
	// The time is taken first, since the process may be frozen during the check.
	before := time.Since(w.started)
	if err := w.fence.Check(); err != nil {
		w.end(err)
	} else {
		w.trustedTill.Store(int64(before + checkInterval))
	}
	return w.Err()
}

// Read returns the Body of a committed record, which the caller then owns, or
// ErrNotFound. Damage or an I/O error also fails the Writer.
func (w *Writer) Read(id uint64) ([]byte, error) {
	var tried location
	var failure error
	for w.Err() == nil {
		s, at := w.locate(id)
		if s == nil {
			return nil, ErrNotFound
		}
		// Compaction may close a segment under a read, but only after the record has moved.
		if at == tried {
			w.fail(failure)
			break
		}
		body, err := w.readBody(id, s, at)
		if err == nil {
			return body, nil
		}
		tried, failure = at, err
	}
	return nil, w.Err()
}

func (w *Writer) locate(id uint64) (*segment, location) {
	w.contentsMu.RLock()
	defer w.contentsMu.RUnlock()
	at := w.contents.index.Get(id)
	if at == nil {
		return nil, location{}
	}
	return w.contents.segment(*at), *at
}

func (w *Writer) readBody(id uint64, s *segment, at location) ([]byte, error) {
	r := make(record, at.size)
	if err := w.dir.readAt(s, r, int64(at.offset)); err != nil {
		return nil, err
	}
	if intactPrefix(r) != int64(len(r)) || r.key().ID != id {
		return nil, w.dir.damage(s.id, int64(at.offset), "record fails its checksum")
	}
	return r.body(), nil
}

// Stats describes the store now.
func (w *Writer) Stats() Stats {
	w.contentsMu.RLock()
	defer w.contentsMu.RUnlock()
	stats := Stats{
		LiveRecords: w.contents.index.Len(),
		DiskBytes:   w.spares.bytes(),
		Segments:    len(w.contents.segments),
		Syncs:       w.syncs.Load(),
		Compactions: w.compactions.Load(),
	}
	for _, s := range w.contents.segments {
		stats.LiveBytes += s.live
		stats.DiskBytes += s.footprint()
	}
	return stats
}

// Close commits, makes the last mark durable so that the log has a known end,
// and releases the epoch. It waits for the background work to stop. If the
// Writer had failed or was deposed, it returns that error.
func (w *Writer) Close() error {
	if _, err := w.Commit(); err == nil && w.inTurn(w.syncMark) == nil {
		w.end(ErrClosed)
	}
	<-w.finished
	if err := w.Err(); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}
