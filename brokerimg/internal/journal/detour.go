package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// Damage is one damaged place.
type Damage struct {
	DamageError
	// Gaps are the bytes that may have held records and cannot be read. With none, nothing is lost there.
	Gaps []Gap
	// Puts and Deletes count the records that can be read, in a batch that cannot count.
	Puts, Deletes int
	// Before and After are the bodies of the nearest sound puts that have one, or nil.
	Before, After []byte
}

// Gap is bytes that cannot be read. Its Size is 0 if a whole segment is gone.
type Gap struct {
	Offset, Size int64
	// Key is set if the bytes look like one put. No checksum vouches for it.
	Key *Key
}

// unsealed is the length of an extent that no seal gives: it runs as far as its frames do.
const unsealed = -1

// detour takes a Survey's Reader round each damaged place.
type detour struct {
	*Survey
	listing
	// lastBody is the latest sound put that has one, and Damage[placed:] are yet to learn what follows them.
	lastBody span
	placed   int
	// linked says that the last segment named a next.
	linked bool
}

func (s *Survey) readPastDamage(ctx context.Context, first DamageError) (err error) {
	r, d := s.reader, detour{Survey: s}
	r.reset()
	if d.listing, err = r.dir.list(); err != nil {
		return err
	}
	if s.store, err = r.dir.commonestStore(d.listing); err != nil {
		return err
	}
	p, extents, err := d.plan()
	if err != nil {
		return err
	}
	var began segmentID
	for i, e := range extents {
		if err := d.readExtent(ctx, e); err != nil {
			return err
		}
		if began == (segmentID{}) && r.cursor.segment != nil {
			began = e.id
		}
		if e.length == unsealed && r.cursor.segment != nil {
			d.checkSuccessor(e.id, extents[i+1:])
		}
	}
	// Whether compaction removed the oldest segments is known only now, from the floor.
	if floor := cmp.Or(r.contents.floor, p.floor()); floor.compare(began) < 0 || began == (segmentID{}) {
		s.Damage = slices.Insert(s.Damage, 0, d.missing(floor, began))
	}
	if len(s.Damage) == 0 {
		s.Damage = []Damage{{DamageError: first}}
	}
	return nil
}

// plan is highestPlan for a log whose seal may be lost. All that earlier epochs left is then read.
func (d *detour) plan() (p plan, extents []extent, err error) {
	dir := d.reader.dir
	p, _, err = dir.highestPlan(d.listing, 0)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		p.own, _ = parseSegmentName(filepath.Base(damage.File))
	} else if err != nil {
		return p, nil, err
	}
	p.own.sequence = 0
	var sealed bool
	if p.inherited, sealed, err = dir.mendSeal(p.own, d.store); err != nil {
		return p, nil, err
	}
	extents = slices.Clone(p.inherited)
	for _, id := range d.segments {
		if id.epoch == p.own.epoch || id.epoch < p.own.epoch && !sealed {
			extents = append(extents, extent{id, unsealed})
		}
	}
	if !d.has(p.own) {
		extents = append(extents, extent{p.own, unsealed})
		slices.SortFunc(extents, func(a, b extent) int { return a.id.compare(b.id) })
	}
	return p, extents, nil
}

// checkSuccessor notes the segments that should follow id in its epoch and are not there.
func (d *detour) checkSuccessor(id segmentID, rest []extent) {
	switch later := len(rest) > 0 && rest[0].id.epoch == id.epoch; {
	case later && rest[0].id != id.next():
		d.note(d.missing(id.next(), rest[0].id))
	case !later && d.linked:
		d.note(d.missing(id.next(), segmentID{}))
	}
}

// missing describes the loss of a segment, and of any others before until.
func (d *detour) missing(id, until segmentID) Damage {
	problem := errUnwritten.Error()
	if until.compare(id.next()) > 0 {
		problem += ", as is any other before " + until.name()
	}
	return d.place(id, 0, problem, Gap{})
}

func (d *detour) place(id segmentID, offset int64, problem string, gaps ...Gap) Damage {
	return Damage{DamageError: DamageError{d.reader.dir.path(id.name()), offset, problem}, Gaps: gaps}
}

func (d *detour) note(damage Damage) {
	if d.lastBody.segment != nil {
		// It only helps to place the damage, so it is left out if it cannot be read.
		if b, err := d.reread(d.lastBody); err == nil {
			damage.Before = record(b).body()
		}
	}
	d.Damage = append(d.Damage, damage)
}

func (d *detour) apply(ctx context.Context, batch step) error {
	for offset, r := range records(batch.records, batch.start()) {
		if r.kind() == putRecord && len(r.body()) > 0 {
			d.lastBody = span{d.reader.cursor.segment, offset, int64(len(r))}
			for ; d.placed < len(d.Damage); d.placed++ {
				d.Damage[d.placed].After = slices.Clone(r.body())
			}
		}
	}
	return d.reader.apply(ctx, batch)
}

func (d *detour) readExtent(ctx context.Context, e extent) error {
	r, wasLinked := d.reader, d.linked
	d.linked = false
	m, err := r.dir.mendSegment(e.id, d.store)
	if err != nil {
		return err
	}
	if m.segment == nil {
		_, followed := d.after(e.id)
		needed := e.length != unsealed || e.id.sequence == 0 || wasLinked || followed
		// What is gone before the first segment is for the floor to judge.
		if m.problem != "" || needed && r.cursor.segment != nil {
			d.note(d.place(e.id, 0, cmp.Or(m.problem, errUnwritten.Error()), Gap{}))
		}
		return nil
	}
	if m.problem != "" {
		d.note(d.place(e.id, 0, m.problem))
	}
	r.moveTo(m.segment)
	noted := len(d.Damage)
	if err := d.readBatches(ctx, e.length, m.fullSize); err != nil {
		return err
	}
	if m.size < m.fullSize && len(d.Damage) == noted {
		d.note(d.place(e.id, m.size, fmt.Sprintf("segment of %d bytes was truncated", m.fullSize)))
	}
	return nil
}

// readBatches reads an extent of the cursor's segment, which was once fullSize bytes long.
func (d *detour) readBatches(ctx context.Context, length, fullSize int64) error {
	c := &d.reader.cursor
	end, look := fullSize, c.verify
	if length != unsealed {
		end, look = length, func() (step, error) { return c.peekWithin(length) }
	}
	for c.next < end {
		s, err := look()
		_, damaged := errors.AsType[*DamageError](err)
		// In a store that is damaged elsewhere, what looks like a torn tail may be more of the same.
		cutShort := s.torn || !s.settled() && c.segment.size < fullSize && s.stop+frameSize > c.segment.size
		switch {
		case damaged || err == nil && length == unsealed && cutShort:
			err = d.goRound(ctx, end)
		case err != nil:
		case s.kind == atLink:
			d.linked = true
			return nil
		case s.kind == atMarked || length != unsealed:
			err = d.apply(ctx, s)
		default:
			return d.endWith(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// goRound moves the cursor from a damaged batch to the next frame that is sound, or to end.
func (d *detour) goRound(ctx context.Context, end int64) error {
	c := &d.reader.cursor
	id, start := c.segment.id, c.next+frameSize
	found, err := c.peek()
	if err != nil {
		return err
	}
	if found.kind == atUnmarked && found.stop <= end {
		if err := d.apply(ctx, found); err != nil {
			return err
		}
		if next, err := c.frameAt(c.next); err != nil || next.kind == noFrame && c.next < end {
			return err // the same damage goes on
		}
		d.note(d.place(id, found.stop, badChecksum))
		return nil
	}
	// A batch's records lie between its own frame and its mark, which any other frame follows.
	stop := end
	_, err = c.dir.scan(c.segment, start, func(offset int64, f frame) bool {
		if f.kind != markFrame {
			offset -= frameSize
		}
		stop = max(start, min(offset, end))
		return false
	})
	if err != nil {
		return err
	}
	var b []byte
	if left := min(stop, c.segment.size) - start; left > 0 {
		if b, err = c.bytes(start, left); err != nil {
			return err
		}
	}
	damage := d.place(id, max(found.stop, c.next), badChecksum)
	if stop > c.segment.size {
		damage.Problem = fmt.Sprintf("segment was truncated to %d bytes", c.segment.size)
	}
	batch := step{records: b, stop: stop}
	if len(b) > 0 && intactPrefix(b) == stop-start {
		d.note(damage) // only a frame is bad
		return d.apply(ctx, batch)
	}
	d.glean(&damage, b, start, stop)
	d.note(damage)
	c.pass(batch)
	return ctx.Err()
}

// glean sorts the bytes from start to stop, of which b are left, into strays and gaps.
func (d *detour) glean(damage *Damage, b []byte, start, stop int64) {
	for at := int64(0); start+at < stop; {
		rest := b[min(at, int64(len(b))):]
		intact := intactPrefix(rest)
		for _, r := range records(rest[:intact], 0) {
			switch {
			case r.kind() == deleteRecord:
				damage.Deletes++
			case r.kind() == putRecord && r.key().ID <= maxStrayID:
				damage.Puts++
				d.strays[r.key().ID] = Op{Key: r.key(), Meta: slices.Clone(r.meta()), Body: slices.Clone(r.body())}
			}
		}
		if at += intact; intact > 0 {
			continue
		}
		gap := gapAt(rest)
		if gap.Offset = start + at; gap.Size == int64(len(rest)) {
			gap.Size = stop - gap.Offset
		}
		damage.Gaps = append(damage.Gaps, gap)
		at += gap.Size
	}
}

// maxStrayID leaves ids to spare. A record's checksum has no salt, so a stray may be part of a message's body.
const maxStrayID = 1 << 62

// gapAt measures the bad bytes that b starts with.
func gapAt(b []byte) Gap {
	resumes := func(at int64) bool { return at == int64(len(b)) || at < int64(len(b)) && intactPrefix(b[at:]) > 0 }
	if r := record(b); len(r) >= recordHeaderSize && r.kind() == putRecord && resumes(r.size()) {
		return Gap{Size: r.size(), Key: new(r.key())}
	}
	size := min(1, int64(len(b)))
	for !resumes(size) {
		size++
	}
	return Gap{Size: size}
}
