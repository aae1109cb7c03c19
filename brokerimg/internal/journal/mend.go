package journal

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
)

// mended is a segment that was opened whatever the state of its header.
type mended struct {
	// segment is nil if there is nothing of this store to read. Its size is what is left of fullSize.
	*segment
	fullSize int64
	// problem is what is wrong with the header, if the file is not simply absent or blank.
	problem string
}

// isUnusable reports whether err is about one segment's bytes, and not about the disk or the format.
func isUnusable(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged || errors.Is(err, errUnwritten)
}

func (d directory) mendSegment(id segmentID, store storeID) (mended, error) {
	const foreign = "segment belongs to another store, or has another's name"
	switch s, err := d.probeSegment(id); {
	case err == nil && s.store == store:
		return mended{segment: s, fullSize: s.size}, nil
	case err == nil:
		s.close()
		return mended{problem: foreign}, nil
	case !isUnusable(err):
		return mended{}, err
	}
	s, b, err := d.readWhole(id)
	if s == nil {
		return mended{}, err
	}
	s.store = store
	h, intact := decodeHeader(b[:headerSize])
	salt, hasFrames := findSalt(b)
	switch {
	case intact && h.id == id && h.store == store:
		s.salt = h.salt()
		return mended{segment: s, fullSize: max(h.size, s.size)}, nil
	case !intact && hasFrames:
		s.salt = salt
		return mended{segment: s, fullSize: s.size, problem: "bad segment header"}, nil
	}
	s.close()
	if intact {
		return mended{problem: foreign}, nil
	}
	if len(bytes.TrimRight(b, "\x00")) > headerSize {
		return mended{problem: "segment has neither a header nor a batch that can be read"}, nil
	}
	return mended{}, nil
}

// readWhole returns a segment that has no header yet, or nil if the file is too short for one.
func (d directory) readWhole(id segmentID) (*segment, []byte, error) {
	file, err := d.fs.Open(d.path(id.name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	s, b := newSegment(header{id: id, size: info.Size}, file), make([]byte, info.Size)
	if err == nil && len(b) >= headerSize {
		if err = d.readAt(s, b, 0); err == nil {
			return s, b, nil
		}
	}
	file.Close()
	return nil, nil, err
}

// findSalt returns a salt that two frames agree on. It looks from the end, which is never inside a message.
func findSalt(b []byte) (salt uint32, found bool) {
	seen := map[uint32]bool{}
	for at := len(b); ; {
		if at = bytes.LastIndex(b[:at], []byte(frameMagic)); at < 0 {
			return 0, false
		}
		if at+frameSize <= len(b) {
			if salt = saltOf(b[at:], int64(at)); seen[salt] {
				return salt, true
			}
			seen[salt] = true
		}
	}
}

// saltOf runs frameChecksum backwards.
func saltOf(frame []byte, offset int64) uint32 {
	crc := ^le.Uint32(frame[12:])
	for i := 11; i >= 0; i-- {
		for range 8 {
			low := crc >> 31
			crc = (crc^low*crc32.Castagnoli)<<1 | low
		}
		crc ^= uint32(frame[i])
	}
	return ^crc ^ uint32(offset)
}

// commonestStore returns the identity that most of the readable headers give, or zero.
func (d directory) commonestStore(l listing) (commonest storeID, err error) {
	counts := map[storeID]int{}
	for _, id := range l.segments {
		file, err := d.fs.Open(d.path(id.name()))
		if err != nil {
			return commonest, err
		}
		var b [headerSize]byte
		_, _ = file.ReadAt(b[:], 0) // what cannot be read has no say
		file.Close()
		if h, intact := decodeHeader(b[:]); intact {
			if counts[h.store]++; counts[h.store] > counts[commonest] {
				commonest = h.store
			}
		}
	}
	return commonest, nil
}

// mendSeal is readSeal that needs only the seal's own record to be intact.
func (d directory) mendSeal(id segmentID, store storeID) (inherited []extent, found bool, err error) {
	m, err := d.mendSegment(id, store)
	if m.segment == nil {
		return nil, false, err
	}
	defer m.close()
	c := cursor{dir: d}
	c.enter(m.segment)
	b, err := c.bytes(headerSize+frameSize, recordHeaderSize)
	if b != nil {
		b, err = c.bytes(headerSize+frameSize, record(b).size())
	}
	if intactPrefix(b) == 0 || record(b).kind() != sealRecord {
		return nil, false, err
	}
	return record(b).extents(), true, nil
}
