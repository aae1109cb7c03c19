package check

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

type stream struct {
	run                       *run
	name, sendTo, receiveFrom string
	fanout, probe, service    bool
	declaredAt                time.Duration

	index     index
	messages  table[message]
	schedules map[uint32]schedule
	holders   map[uint32]string // the node that a search found each message on
	lanes     []lane
	laneIDs   map[lane]uint32
	subs      []*subscription

	inFlight      int           // sends and commits that await a reply
	lastConfirmAt time.Duration // or the first send, until there is a confirm
	lastTroubleAt time.Duration // the last sign that a producer wanted a confirm
	drain         drain
	exposures     table[exposure] // by fault number
	faulted       bool            // a fault has begun in its lifetime
	unprocessed   map[string]int  // by node, for that node's next fault

	newestDeliveredSentAt time.Duration
	checkedPerConnection  coverageCounter
	confirmedAckCount     int // copies with a confirmed acknowledgement

	findings []finding
	counts   Counts
	owed     int // confirmed copies, over all subscriptions
	blind    blindSpots
}

// A message is all the attempts to send one id. There are millions, so it is small.
type message struct {
	id          uint64
	sentAt      time.Duration // the first attempt began
	confirmedAt time.Duration // the first confirm was seen
	slot        uint32
	sum         uint32
	lane        uint32
	copies      uint32 // attempts that may have left a copy with the broker
	staged      bool   // the last attempt is in a transaction that has not tried to commit
	scheduled   bool
	seen        bool // delivered, or sighted elsewhere
}

func (m *message) confirmed() bool { return m.confirmedAt != never }

// A lane is what many messages share. Order is promised only within one.
type lane struct {
	producer, key         string
	priority              uint8
	nonPersistent, mortal bool
}

func (r *run) declareStream(e *event.Event) error {
	if r.streams[e.Stream] != nil {
		return fmt.Errorf("stream %q is declared twice", e.Stream)
	}
	s := &stream{
		run: r, name: e.Stream, sendTo: e.SendTo, receiveFrom: e.ReceiveFrom, fanout: e.Fanout, probe: e.Probe, service: e.Service,
		faulted: len(r.striking) > 0, unprocessed: map[string]int{},
		declaredAt: r.now, lastConfirmAt: never, drain: drain{beganAt: never, endedAt: never},
		schedules: map[uint32]schedule{}, holders: map[uint32]string{}, laneIDs: map[lane]uint32{},
	}
	if !s.fanout {
		s.addSubscription("", true, nil).owedFrom = 0
	}
	r.streams[s.name] = s
	return nil
}

func (r *run) stream(name string) (*stream, error) {
	if s := r.streams[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("stream %q was never declared", name)
}

// message returns nil for an id that has not been sent.
func (s *stream) message(id uint64) *message {
	if slot, ok := s.index.find(id); ok {
		return s.messages.at(slot)
	}
	return nil
}

func (s *stream) allMessages(yield func(*message) bool) {
	for slot := range s.index.size {
		if !yield(s.messages.at(slot)) {
			return
		}
	}
}

func (s *stream) laneID(l lane) uint32 {
	id, ok := s.laneIDs[l]
	if !ok {
		id = uint32(len(s.lanes))
		s.lanes, s.laneIDs[l] = append(s.lanes, l), id
	}
	return id
}

// isPlain reports whether m is due at once and has no legal way to vanish.
func (s *stream) isPlain(m *message) bool {
	l := &s.lanes[m.lane]
	return !m.scheduled && !l.mortal && (!l.nonPersistent || s.run.terms.asIfDurable)
}
