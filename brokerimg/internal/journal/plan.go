package journal

import (
	"errors"
	"slices"
)

// plan says how to read the log as one epoch sees it.
type plan struct {
	// inherited is the extents that the epoch's seal lists.
	inherited []extent
	// own is the epoch's oldest segment. It is the one with the seal, until
	// compaction has removed that and so everything inherited.
	own segmentID
}

// floor is where the log starts unless a floor record says otherwise.
func (p plan) floor() segmentID {
	if len(p.inherited) > 0 {
		return p.inherited[0].id
	}
	return segmentID{epoch: p.own.epoch}
}

// highestPlan finds the highest sealed epoch above the given one. Epochs that
// were claimed but never sealed confirmed nothing, and are passed over.
func (d directory) highestPlan(l listing, above uint64) (p plan, found bool, err error) {
	for _, epoch := range slices.Backward(l.epochs()) {
		if epoch <= above {
			break
		}
		first := segmentID{epoch: epoch}
		inherited, sealed, err := d.readSeal(first)
		if err != nil || sealed {
			return plan{inherited, first}, sealed, err
		}
		if later, ok := l.after(first); ok {
			return plan{own: later}, true, nil
		}
		if slices.Contains(l.witnesses, epoch) {
			return plan{}, false, d.damage(first, 0, "segment is missing or has lost its seal")
		}
	}
	return plan{}, false, nil
}

// readSeal reads an epoch's first batch, which is complete once it is marked.
func (d directory) readSeal(id segmentID) (inherited []extent, complete bool, err error) {
	s, err := d.probeSegment(id)
	if errors.Is(err, errUnwritten) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	defer s.file.Close()
	c := cursor{dir: d}
	c.enter(s)
	first, err := c.verify()
	if err != nil || !first.settled() {
		return nil, false, err
	}
	if len(first.records) == 0 || record(first.records).kind() != sealRecord {
		return nil, false, d.damage(id, headerSize, "epoch does not start with a seal")
	}
	return record(first.records).extents(), true, nil
}
