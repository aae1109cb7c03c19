package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// segment is one file of the log.
type segment struct {
	header
	salt uint32
	file vfs.File
	// length is that of the extent applied so far.
	length int64
	// live is the bytes of records that the index points to.
	live int64
	// shrunk is set once the space past length has been given back.
	shrunk bool
}

func newSegment(h header, file vfs.File) *segment {
	return &segment{header: h, salt: h.salt(), file: file, length: headerSize}
}

// errUnwritten is a segment that is absent or was never finished being created. Whether that
// is damage depends on what else is known.
var errUnwritten = errors.New("segment is missing or empty")

// openSegment opens a segment that must exist.
func (d directory) openSegment(id segmentID) (*segment, error) {
	s, err := d.probeSegment(id)
	if errors.Is(err, errUnwritten) {
		return nil, d.damage(id, 0, err.Error())
	}
	return s, err
}

func (d directory) probeSegment(id segmentID) (*segment, error) {
	file, err := d.fs.Open(d.path(id.name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errUnwritten
	}
	if err != nil {
		return nil, err
	}
	h, err := d.readHeader(id, file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return newSegment(h, file), nil
}

func (d directory) readHeader(id segmentID, file vfs.File) (header, error) {
	var b [headerSize + frameSize]byte
	if _, err := file.ReadAt(b[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	if version := headerVersion(b[:]); version > FormatVersion {
		if !headerIsIntact(b[:]) {
			return header{}, d.damage(id, 0, fmt.Sprintf("segment header claims a newer format, version %d, and fails its checksum", version))
		}
		return header{}, fmt.Errorf("%s: %w (version %d, not %d)", d.path(id.name()), ErrNewerFormat, version, FormatVersion)
	}
	info, err := file.Stat()
	if err != nil {
		return header{}, err
	}
	h, ok := decodeHeader(b[:headerSize])
	switch {
	case ok && h.id == id && info.Size >= h.size:
		return h, nil
	case [frameSize]byte(b[headerSize:]) == [frameSize]byte{}:
		// Header and size are synced before the first frame, so until then they may be torn.
		return header{}, errUnwritten
	case ok && h.id == id:
		return header{}, d.damage(id, info.Size, fmt.Sprintf("segment of %d bytes was truncated", h.size))
	default:
		return header{}, d.damage(id, 0, "bad segment header")
	}
}

// used is the space that the segment needs once nothing more is written to it.
func (s *segment) used() int64 { return min(roundUpToPage(s.length+batchOverhead), s.size) }

// footprint is the space that the segment takes on the disk.
func (s *segment) footprint() int64 {
	if s.shrunk {
		return s.used()
	}
	return s.size
}

// close lets go of the file while the segment has one user. A Writer's readers
// share file, so there it is closed and left in place.
func (s *segment) close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}
