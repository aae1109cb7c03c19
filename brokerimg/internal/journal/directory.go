package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

const (
	segmentSuffix = ".seg"
	// An empty file witnesses that an epoch was sealed, so that the loss of all
	// its segments is noticed.
	witnessPrefix = "sealed-"
	sparePrefix   = "spare-"
	// A spare has this prefix until all of its space is allocated.
	unfinishedPrefix = "allocating-"
	// salvageMarker keeps brokers off a store until salvage has written all of it.
	salvageMarker = "salvage-unfinished"
)

// segmentID orders segments. Each epoch numbers its own from zero.
type segmentID struct{ epoch, sequence uint64 }

func (id segmentID) name() string {
	return fmt.Sprintf("%010d-%010d%s", id.epoch, id.sequence, segmentSuffix)
}

func (id segmentID) next() segmentID { return segmentID{id.epoch, id.sequence + 1} }

func (id segmentID) compare(other segmentID) int {
	return cmp.Or(cmp.Compare(id.epoch, other.epoch), cmp.Compare(id.sequence, other.sequence))
}

func parseSegmentName(name string) (segmentID, bool) {
	stem, ok := strings.CutSuffix(name, segmentSuffix)
	left, right, _ := strings.Cut(stem, "-")
	epoch, epochErr := strconv.ParseUint(left, 10, 63)
	sequence, sequenceErr := strconv.ParseUint(right, 10, 63)
	return segmentID{epoch, sequence}, ok && epochErr == nil && sequenceErr == nil
}

func witnessName(epoch uint64) string { return fmt.Sprintf("%s%010d", witnessPrefix, epoch) }

// directory is a store's directory.
type directory struct {
	fs   vfs.FS
	root string
}

func (d directory) path(name string) string { return filepath.Join(d.root, name) }

func (d directory) sync() error { return d.fs.SyncDir(d.root) }

// remove accepts that a broker of another epoch may have been quicker.
func (d directory) remove(name string) error {
	if err := d.fs.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// touch creates an empty file, and fails if it exists.
func (d directory) touch(name string) error {
	f, err := d.fs.Create(d.path(name))
	if err != nil {
		return err
	}
	return f.Close()
}

func (d directory) damage(id segmentID, offset int64, problem string) error {
	return &DamageError{File: d.path(id.name()), Offset: offset, Problem: problem}
}

// listing is the journal's files, each kind in ascending order.
type listing struct {
	segments   []segmentID
	witnesses  []uint64
	spares     []string
	unfinished []string
}

func (d directory) list() (listing, error) {
	names, err := d.fs.List(d.root)
	if err != nil {
		return listing{}, err
	}
	var l listing
	for _, name := range names {
		id, isSegment := parseSegmentName(name)
		switch {
		case isSegment:
			l.segments = append(l.segments, id)
		case strings.HasPrefix(name, witnessPrefix):
			if epoch, err := strconv.ParseUint(name[len(witnessPrefix):], 10, 63); err == nil {
				l.witnesses = append(l.witnesses, epoch)
			}
		case strings.HasPrefix(name, sparePrefix):
			l.spares = append(l.spares, name)
		case strings.HasPrefix(name, unfinishedPrefix):
			l.unfinished = append(l.unfinished, name)
		case name == salvageMarker:
			return listing{}, fmt.Errorf("%s holds a salvage that did not finish; empty it and salvage again", d.root)
		case isKahaDB(name):
			return listing{}, fmt.Errorf("%s: %w; drain it with ActiveMQ, or choose another directory", d.path(name), ErrKahaDB)
		}
	}
	slices.SortFunc(l.segments, segmentID.compare)
	slices.Sort(l.witnesses)
	return l, nil
}

func isKahaDB(name string) bool {
	return name == "db.data" || name == "db.redo" || strings.HasPrefix(name, "db-") && strings.HasSuffix(name, ".log")
}

// epochs returns every epoch that has left a file, ascending.
func (l listing) epochs() []uint64 {
	epochs := slices.Clone(l.witnesses)
	for _, id := range l.segments {
		epochs = append(epochs, id.epoch)
	}
	slices.Sort(epochs)
	return slices.Compact(epochs)
}

func (l listing) has(id segmentID) bool {
	_, found := slices.BinarySearchFunc(l.segments, id, segmentID.compare)
	return found
}

// after returns the first segment that follows id in id's epoch.
func (l listing) after(id segmentID) (segmentID, bool) {
	i, _ := slices.BinarySearchFunc(l.segments, id.next(), segmentID.compare)
	if i == len(l.segments) || l.segments[i].epoch != id.epoch {
		return segmentID{}, false
	}
	return l.segments[i], true
}
