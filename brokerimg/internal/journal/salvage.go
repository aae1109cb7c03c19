package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// Salvage says what a Survey is to be written as.
type Salvage struct {
	// Options locates the new store. Its directory is created, or must be empty.
	Options
	// Epoch and LastID must not be below any that the old store has had.
	Epoch, LastID uint64
	// Repairs add, replace and delete records. Only the last version of each is written.
	Repairs []Op
	// Check is called once all is written. Until it has returned nil, no broker will open the new store.
	Check func() error
}

// Write makes a new store of the records that the Survey has, with the identity of the old one.
func (s *Survey) Write(ctx context.Context, to Salvage) error {
	dir := directory{to.FS, to.Dir}
	if err := dir.makeEmpty(); err != nil {
		return err
	}
	pool, err := newSpares(dir, to.SegmentSize)
	if err != nil {
		return err
	}
	if err := dir.touch(salvageMarker); err != nil {
		return err
	}
	store := s.store
	if store == (storeID{}) {
		rand.Read(store[:])
	}
	out := copier{pool: pool, batch: extentBatch(sealRecord, to.LastID, nil)}
	if out.head, err = createHead(pool, segmentID{epoch: to.Epoch + 1}, store, len(out.batch)); err != nil {
		return err
	}
	defer func() { out.head.segment.close() }()
	if err := s.copyTo(ctx, &out, to.Repairs); err != nil {
		return err
	}
	if err := dir.touch(witnessName(to.Epoch + 1)); err != nil {
		return err
	}
	if err := to.Check(); err != nil {
		return err
	}
	if err := dir.remove(salvageMarker); err != nil {
		return err
	}
	return dir.sync()
}

func (d directory) makeEmpty() error {
	if err := d.fs.MkdirAll(d.root); err != nil {
		return err
	}
	names, err := d.fs.List(d.root)
	// The root of a fresh ext4 volume has this one.
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" }); len(names) > 0 {
		return fmt.Errorf("%s is not empty: it has %s", d.root, names[0])
	}
	return err
}

func (s *Survey) copyTo(ctx context.Context, out *copier, repairs []Op) error {
	if err := out.flush(); err != nil { // the seal
		return err
	}
	repaired := map[uint64]*Op{}
	for i, op := range repairs {
		repaired[op.Key.ID] = &repairs[i]
	}
	var live []byte
	for _, batch := range s.batches {
		if batch.segment.live == 0 {
			continue
		}
		b, err := s.reread(batch)
		if err != nil {
			return err
		}
		live = live[:0]
		for offset, r := range records(b, batch.offset) {
			if id := r.key().ID; repaired[id] == nil && s.reader.contents.holds(id, batch.segment, offset) {
				live = append(live, r...)
			}
		}
		if err := out.add(ctx, live); err != nil {
			return err
		}
	}
	for i, op := range repairs {
		if op.Delete || repaired[op.Key.ID] != &repairs[i] {
			continue
		}
		if err := out.add(ctx, op.appendTo(live[:0])); err != nil {
			return err
		}
	}
	if err := out.flush(); err != nil {
		return err
	}
	return out.head.sync()
}

// copier writes a log that has no reader yet.
type copier struct {
	pool  *spares
	head  *head
	batch []byte
}

// add keeps the records in one batch.
func (c *copier) add(ctx context.Context, records []byte) error {
	if int64(len(c.batch)+len(records)) > c.pool.segmentSize/4 {
		if err := c.flush(); err != nil {
			return err
		}
	}
	c.batch = append(c.batch, records...)
	return ctx.Err()
}

func (c *copier) flush() error {
	if len(c.batch) == frameSize {
		return nil
	}
	if full := c.head; int64(len(c.batch)) > full.room() {
		next, err := createHead(c.pool, full.segment.id.next(), full.segment.store, len(c.batch))
		if err != nil {
			return err
		}
		c.head = next
		defer full.segment.close()
		if err := full.link(); err != nil {
			return err
		}
	}
	_, err := c.head.write(c.batch)
	c.batch = newBatch(c.batch)
	return err
}
