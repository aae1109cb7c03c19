package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// ErrNoStore reports a directory that no broker has written to.
var ErrNoStore = errors.New("the directory holds no store")

// Survey is what can be read of a store, sound or damaged. Making one changes nothing.
//
// The log does not say where the atomic groups within a batch end. So a batch
// counts only if all of its records are intact, and the puts that can still be
// read in any other are kept apart, as strays.
type Survey struct {
	// Epoch is the highest that has left a trace.
	Epoch    uint64
	Segments []SegmentInfo
	// Damage is in the order of the log. It is empty exactly if a broker would open the store.
	Damage []Damage
	// TornTail is where the log of a sound store ends in an unfinished write, if it does.
	TornTail *Place

	reader *Reader
	// store is zero if no segment's header can be read.
	store   storeID
	batches []span
	strays  map[uint64]Op

	file   vfs.File // the last that a span was read from
	fileID segmentID
}

// Place is a byte of a segment.
type Place struct {
	File   string
	Offset int64
}

// SegmentInfo describes a segment that was read.
type SegmentInfo struct {
	Name       string
	Epoch      uint64
	Size, Used int64
	// LiveBytes is the size of the records that still count.
	LiveBytes int64
}

// span is bytes of a segment.
type span struct {
	segment      *segment
	offset, size int64
}

// NewSurvey reads a store, and tells observer what a takeover would, had the damaged batches never been written.
func NewSurvey(ctx context.Context, opts Options, observer Observer) (*Survey, error) {
	s := &Survey{strays: map[uint64]Op{}}
	s.reader = NewReader(opts, surveyObserver{observer, s})
	s.reader.applied = func(batch step) {
		s.batches = append(s.batches, span{s.reader.cursor.segment, batch.start(), int64(len(batch.records))})
	}
	defer s.reader.Close()
	var err error
	if s.Epoch, err = s.reader.HighestEpoch(); err != nil {
		return nil, err
	}
	if s.Epoch == 0 {
		return nil, fmt.Errorf("%s: %w", opts.Dir, ErrNoStore)
	}
	err = s.reader.catchUp(ctx, true, true)
	if first, damaged := errors.AsType[*DamageError](err); damaged {
		err = s.readPastDamage(ctx, *first)
	} else if err == nil && s.reader.cursor.segment != nil {
		s.store = s.reader.cursor.segment.store
		err = s.endWith(ctx, s.reader.tail)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	for _, segment := range s.reader.contents.segments {
		s.Segments = append(s.Segments, SegmentInfo{segment.id.name(), segment.id.epoch, segment.size, segment.length, segment.live})
	}
	return s, nil
}

// endWith takes what lies at the end of an epoch as a takeover does.
func (s *Survey) endWith(ctx context.Context, tail step) error {
	r := s.reader
	if tail.torn {
		s.TornTail = &Place{r.dir.path(r.cursor.segment.id.name()), tail.stop}
	}
	if tail.kind == atUnmarked {
		return r.apply(ctx, tail)
	}
	return nil
}

// surveyObserver lets a record's later fate, if that can be read, overrule a stray.
type surveyObserver struct {
	Observer
	survey *Survey
}

func (o surveyObserver) Delete(key Key) {
	delete(o.survey.strays, key.ID)
	o.Observer.Delete(key)
}

func (o surveyObserver) Reset() {
	o.survey.batches = nil
	o.Observer.Reset()
}

// StoreID is as Writer.StoreID, or empty if it cannot be read.
func (s *Survey) StoreID() string {
	if s.store == (storeID{}) {
		return ""
	}
	return fmt.Sprintf("%x", s.store)
}

// LastID returns the highest id that can be read.
func (s *Survey) LastID() uint64 {
	return max(s.reader.contents.lastID, slices.Max(append(slices.Collect(maps.Keys(s.strays)), 0)))
}

// Strays returns, by id, the puts of damaged batches whose records no sound batch holds or deletes.
func (s *Survey) Strays() (strays []Op) {
	for _, id := range slices.Sorted(maps.Keys(s.strays)) {
		if !s.Has(id) {
			strays = append(strays, s.strays[id])
		}
	}
	return strays
}

// Has reports whether the sound batches leave a record of that id.
func (s *Survey) Has(id uint64) bool { return s.reader.contents.index.Get(id) != nil }

// Read returns the Body of a record that the Survey has, or ErrNotFound.
func (s *Survey) Read(id uint64) ([]byte, error) {
	c := s.reader.contents
	at := c.index.Get(id)
	if at == nil {
		return nil, ErrNotFound
	}
	b, err := s.reread(span{c.segment(*at), int64(at.offset), int64(at.size)})
	if err != nil {
		return nil, err
	}
	return record(b).body(), nil
}

// reread returns whole records that were found intact before.
func (s *Survey) reread(at span) ([]byte, error) {
	dir, id := s.reader.dir, at.segment.id
	if s.file == nil || s.fileID != id {
		s.Close()
		file, err := dir.fs.Open(dir.path(id.name()))
		if err != nil {
			return nil, err
		}
		s.file, s.fileID = file, id
	}
	b := make([]byte, at.size)
	if _, err := s.file.ReadAt(b, at.offset); err != nil {
		return nil, fmt.Errorf("read %s again: %w", dir.path(id.name()), err)
	}
	if intactPrefix(b) != at.size {
		return nil, fmt.Errorf("%s has changed at offset %d since it was read", dir.path(id.name()), at.offset)
	}
	return b, nil
}

// Close releases the Survey's file.
func (s *Survey) Close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}
