package broker

import (
	"hash/crc32"
	"math/bits"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
)

// entry is one message's place in one queue: what dispatch needs without reading the message. There is
// one in memory for every message of a backlog, so it is kept small.
type entry struct {
	content  *content // nil if the message is only in the entry's own record
	expires  int64    // Unix milliseconds; 0 is never
	size     uint32   // message.Size
	group    uint32   // a hash of the group id; 0 is none
	failures uint16
	// lostConnections counts the connections that ended while they held the entry. It is not
	// journalled, so the connections that a stopping broker closes count for nothing.
	lostConnections uint16
	priority        uint8
	flags           entryFlags
}

type entryFlags uint8

// The flags of an entry. The values are stored in the journal.
const (
	closesGroup entryFlags = 1 << iota
	stored                 // the entry has a record
	seen                   // a consumer may have had it
	arrived                // it came over a link, for this broker
	inTransit              // it came over a link, on its way to another broker
)

func newEntry(m *message.Message) entry {
	e := entry{expires: m.Expiration, size: uint32(m.Size()), priority: m.Priority}
	if m.GroupID != "" {
		// Groups whose hashes collide share a consumer, which breaks no promise.
		e.group = max(1, crc32.ChecksumIEEE([]byte(m.GroupID)))
		if m.GroupSequence < 0 {
			e.flags |= closesGroup
		}
	}
	if f := m.Forwarding; f != nil {
		if f.Seen {
			e.flags |= seen
		}
		if f.Arrived {
			e.flags |= arrived
		} else {
			e.flags |= inTransit
		}
	}
	return e
}

func (e *entry) is(flag entryFlags) bool { return e.flags&flag != 0 }

func (e *entry) expiredAt(now int64) bool { return e.expires != 0 && e.expires <= now }

// contentID returns the id of the entry's content record, or 0 if it has none.
func (e *entry) contentID() uint64 {
	if e.content == nil {
		return 0
	}
	return e.content.record
}

const priorities = message.MaxPriority + 1

// bands holds entries by priority and then by id. An entry that returns from a consumer keeps its id,
// and so its place.
type bands struct {
	entries  [priorities]ordered.Map[entry]
	occupied uint16 // a bit for each band that is not empty
	length   int
}

// cursor holds, for each band, the lowest id that its owner has not passed over.
type cursor [priorities]uint64

func (c *cursor) pass(id uint64, e *entry) { c[e.priority] = id + 1 }

func (s *bands) add(id uint64, e entry) {
	s.entries[e.priority].Set(id, e)
	s.occupied |= 1 << e.priority
	s.length++
}

func (s *bands) remove(id uint64) (entry, bool) {
	for left := s.occupied; left != 0; left &= left - 1 {
		priority := bits.TrailingZeros16(left)
		band := &s.entries[priority]
		if e, found := band.Delete(id); found {
			if band.Len() == 0 {
				s.occupied &^= 1 << priority
			}
			s.length--
			return e, true
		}
	}
	return entry{}, false
}

// first returns the most urgent entry from the cursor on or, if priority is not to count, the oldest.
// It is nil if there is none.
func (s *bands) first(from *cursor, prioritized bool) (id uint64, e *entry) {
	for left := s.occupied; left != 0; {
		priority := bits.Len16(left) - 1
		left &^= 1 << priority
		candidateID, candidate := s.entries[priority].First(from[priority])
		if candidate != nil && (e == nil || candidateID < id) {
			id, e = candidateID, candidate
			if prioritized {
				break
			}
		}
	}
	return id, e
}
