package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// Announce leaves a trace of a claimed epoch in the journal itself, so that the
// number is not used twice even if every epoch file is deleted. It returns
// ErrDeposed if this epoch or a higher one has left a trace already.
func (r *Reader) Announce(epoch uint64) error {
	first := segmentID{epoch: epoch}
	err := r.WithRoom(func() error { return r.dir.touch(first.name()) })
	if errors.Is(err, fs.ErrExist) {
		return ErrDeposed
	}
	if err != nil {
		return err
	}
	l, err := r.dir.list()
	if err != nil {
		return err
	}
	if _, used := l.after(first); used || slices.Max(append(l.epochs(), 0)) > epoch {
		return ErrDeposed
	}
	return nil
}

// WithRoom runs create, which adds a name to the store's directory. If the disk
// is too full for that, it gives up some of the reserve and tries again.
func (r *Reader) WithRoom(create func() error) error {
	if err := create(); !errors.Is(err, vfs.ErrNoSpace) {
		return err
	}
	l, err := r.dir.list()
	if err != nil {
		return err
	}
	return (&spares{dir: r.dir, names: l.spares}).withRoom(create)
}

// TakeOver reads the log to its end, seals it, and returns the Writer of the
// fence's epoch, which then owns the fence. The epoch must have been announced,
// and every earlier fence must fail its Check. After ErrDeposed the Reader can
// go on following.
func (r *Reader) TakeOver(ctx context.Context, fence Fence) (*Writer, error) {
	w, err := r.takeOver(ctx, fence)
	if err != nil && errors.Is(fence.Check(), ErrDeposed) {
		// What a successor did to the files explains the error.
		return nil, ErrDeposed
	}
	return w, err
}

func (r *Reader) takeOver(ctx context.Context, fence Fence) (*Writer, error) {
	if err := r.catchUp(ctx, true, true); err != nil {
		return nil, err
	}
	if r.plan.own.epoch >= fence.Epoch() {
		return nil, ErrDeposed
	}
	pool, err := newSpares(r.dir, r.opts.SegmentSize)
	if err != nil {
		return nil, err
	}
	// An unmarked batch may have been confirmed, or may exist only in the page
	// cache, where a failed sync can leave it for good. So it is copied.
	seal := append(extentBatch(sealRecord, r.contents.lastID, r.contents.segments), r.tail.records...)
	h, err := createHead(pool, segmentID{epoch: fence.Epoch()}, r.storeID(), len(seal))
	if err != nil {
		return nil, err
	}
	if err := r.seal(h, pool, seal, fence); err != nil {
		h.segment.file.Close()
		r.reset()
		return nil, err
	}
	w := startWriter(r.dir, r.opts.Log, fence, r.contents, h, pool)
	r.contents, r.cursor = &contents{}, cursor{}
	return w, nil
}

func (r *Reader) storeID() (id storeID) {
	if s := r.cursor.segment; s != nil {
		return s.store
	}
	rand.Read(id[:])
	return id
}

func (r *Reader) seal(h *head, pool *spares, seal []byte, fence Fence) error {
	if err := r.openInherited(); err != nil {
		return err
	}
	offset, err := h.write(seal)
	if err != nil {
		return err
	}
	if err := h.sync(); err != nil {
		return err
	}
	if err := fence.Check(); err != nil {
		return err
	}
	if err := pool.withRoom(func() error { return r.dir.touch(witnessName(fence.Epoch())) }); err != nil {
		return err
	}
	if r.tail.torn {
		r.opts.Log.Warn("dropped the journal's torn tail, which was never marked as synced",
			"file", r.dir.path(r.cursor.segment.id.name()), "offset", r.tail.stop)
	}
	r.contents.segments = append(r.contents.segments, h.segment)
	return r.contents.apply(seal[frameSize:], offset, r.observer)
}

// openInherited opens every segment, which also shows that none has gone
// missing or been truncated since it was read.
func (r *Reader) openInherited() error {
	for _, s := range r.contents.segments {
		opened, err := r.dir.openSegment(s.id)
		if err != nil {
			return err
		}
		s.close()
		s.file = opened.file
	}
	return nil
}
