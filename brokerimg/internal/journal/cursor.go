package journal

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// Reads start small, since a follower usually finds little, and double.
	minReadAhead = 4 << 10
	maxReadAhead = 256 << 10
)

const badChecksum = "synced data fails its checksum"

var zeros [maxReadAhead]byte

// cursor reads a segment batch by batch, perhaps while it is being written.
type cursor struct {
	dir     directory
	segment *segment
	// next is the offset of the next frame.
	next int64

	window      []byte
	windowStart int64
	readAhead   int64
}

type stepKind int

const (
	// atEnd: there is no whole batch at the cursor.
	atEnd stepKind = iota
	// atUnmarked: a whole batch, not known to be synced.
	atUnmarked
	atMarked
	atLink
)

// step is what a cursor found.
type step struct {
	kind stepKind
	// records is valid until the cursor next reads.
	records []byte
	// stop is the end of the records, or with atEnd the first bad byte.
	stop int64
	// torn is set by verify if anything but zeros lies past stop.
	torn bool
}

func (s step) start() int64  { return s.stop - int64(len(s.records)) }
func (s step) settled() bool { return s.kind == atMarked || s.kind == atLink }

// enter moves the cursor to the start of a segment.
func (c *cursor) enter(s *segment) {
	c.segment, c.next = s, headerSize
	c.window = c.window[:0]
}

// pass moves the cursor over a batch.
func (c *cursor) pass(s step) { c.next = s.stop + frameSize }

// forget drops what was read ahead, which a writer may since have overtaken.
func (c *cursor) forget() {
	c.window, c.readAhead = c.window[:0], 0
	if cap(c.window) > 2*maxSegmentSize {
		c.window = nil
	}
}

// bytes returns n bytes at offset, or nil if the segment is too short.
func (c *cursor) bytes(offset, n int64) ([]byte, error) {
	if offset+n > c.segment.size {
		return nil, nil
	}
	if offset < c.windowStart || offset+n > c.windowStart+int64(len(c.window)) {
		c.readAhead = min(max(2*c.readAhead, minReadAhead), maxReadAhead)
		size := min(max(n, c.readAhead), c.segment.size-offset)
		c.window, c.windowStart = slices.Grow(c.window[:0], int(size))[:size], offset
		if err := c.dir.readAt(c.segment, c.window, offset); err != nil {
			c.forget()
			return nil, err
		}
	}
	return c.window[offset-c.windowStart:][:n], nil
}

func (d directory) readAt(s *segment, b []byte, offset int64) error {
	n, err := s.file.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		return d.damage(s.id, offset+int64(n), "segment was truncated")
	}
	return err
}

func (c *cursor) frameAt(offset int64) (frame, error) {
	b, err := c.bytes(offset, frameSize)
	return decodeFrame(b, c.segment.salt, offset), err
}

// peek reports what lies at the cursor, without moving it.
func (c *cursor) peek() (step, error) {
	f, err := c.frameAt(c.next)
	if f.kind == linkFrame {
		return step{kind: atLink}, nil
	}
	if f.kind != batchFrame {
		return step{kind: atEnd, stop: c.next}, err
	}
	start := c.next + frameSize
	b, err := c.bytes(start, f.length+frameSize)
	if b == nil {
		return step{kind: atEnd, stop: c.next}, err
	}
	s := step{kind: atUnmarked, records: b[:f.length], stop: start + f.length}
	if intact := intactPrefix(s.records); intact < f.length {
		return step{kind: atEnd, stop: start + intact}, nil
	}
	if decodeFrame(b[f.length:], c.segment.salt, s.stop).kind == markFrame {
		s.kind = atMarked
	}
	return s, nil
}

// poll is peek for a follower, which would otherwise read a large batch over
// and over while it waits for the mark.
func (c *cursor) poll() (step, error) {
	f, err := c.frameAt(c.next)
	if f.length > maxReadAhead {
		f, err = c.frameAt(c.next + frameSize + f.length)
	}
	if f.kind == noFrame {
		return step{kind: atEnd, stop: c.next}, err
	}
	return c.peek()
}

// peekWithin is peek inside an extent of the given length, where only a batch will do.
func (c *cursor) peekWithin(length int64) (step, error) {
	s, err := c.peek()
	if err != nil || s.kind == atMarked && s.stop <= length || s.kind == atUnmarked && s.stop == length {
		return s, err
	}
	return step{}, c.damage(max(s.stop, c.next))
}

// verify is peek, but makes sure that where the log seems to end, it does.
func (c *cursor) verify() (step, error) {
	for suspect := int64(-1); ; {
		s, err := c.peek()
		if err != nil || s.settled() {
			return s, err
		}
		if s.stop <= suspect {
			return step{}, c.damage(s.stop)
		}
		var synced bool
		if synced, s.torn, err = c.searchPast(s.stop); err != nil || !synced {
			return s, err
		}
		// A live writer may have just got there, so look once more.
		suspect = s.stop
		c.forget()
	}
}

func (c *cursor) damage(offset int64) error {
	return c.dir.damage(c.segment.id, offset, badChecksum)
}

// searchPast looks for proof that the byte at offset was synced: a later frame
// that says so, here or in the next segment.
func (c *cursor) searchPast(offset int64) (synced, torn bool, err error) {
	if synced, torn, err = c.dir.search(c.segment, offset); err != nil || synced {
		return synced, torn, err
	}
	next, err := c.dir.probeSegment(c.segment.id.next())
	if errors.Is(err, errUnwritten) {
		return false, torn, nil
	}
	if err != nil {
		return false, false, err
	}
	defer next.file.Close()
	synced, _, err = c.dir.search(next, 0)
	return synced, torn, err
}

// search scans a segment from offset for a frame that was written after offset was synced.
func (d directory) search(s *segment, offset int64) (found, nonZero bool, err error) {
	nonZero, err = d.scan(s, offset, func(_ int64, f frame) bool {
		found = f.synced > offset
		return !found
	})
	return found, nonZero, err
}

// scan visits the frames from offset on, until visit returns false. It reports whether it met anything but zeros.
func (d directory) scan(s *segment, offset int64, visit func(offset int64, f frame) bool) (nonZero bool, err error) {
	buffer := make([]byte, min(maxReadAhead, s.size))
	// Chunks overlap, so that each frame lies whole in one of them.
	for at := offset; at+frameSize <= s.size; at += maxReadAhead - frameSize {
		chunk := buffer[:min(maxReadAhead, s.size-at)]
		if err := d.readAt(s, chunk, at); err != nil {
			return false, err
		}
		if bytes.Equal(chunk, zeros[:len(chunk)]) {
			continue
		}
		nonZero = true
		for i := 0; ; i++ {
			skip := bytes.Index(chunk[i:], []byte(frameMagic))
			if skip < 0 {
				break
			}
			i += skip
			if f := decodeFrame(chunk[i:], s.salt, at+int64(i)); f.kind != noFrame && !visit(at+int64(i), f) {
				return true, nil
			}
		}
	}
	return nonZero, nil
}
