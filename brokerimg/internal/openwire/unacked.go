package openwire

import (
	"errors"
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

var (
	errUnmatched = errors.New("the consumer does not hold those messages")
	errTooMany   = errors.New("its range holds more messages than it counts, so some were never consumed")
)

// dispatched is a delivery that has been written.
type dispatched struct {
	consumer *consumer
	delivery *broker.Delivery
	id       wire.MessageID
}

func (d *dispatched) is(id wire.MessageID) bool {
	return d.id.Sequence == id.Sequence && d.id.Producer == id.Producer
}

// unacked holds one consumer's dispatches by BrokerSequence, which is their order. Broker callbacks take
// its lock, so the broker is never called under it.
type unacked struct {
	mu   sync.Mutex
	held ordered.Map[dispatched]
}

func (u *unacked) add(d dispatched) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.held.Set(uint64(d.id.BrokerSequence), d)
}

// find also knows a message by an id from before a failover, whose BrokerSequence means nothing here.
func (u *unacked) find(id wire.MessageID) *dispatched {
	if d := u.held.Get(uint64(id.BrokerSequence)); d != nil && d.is(id) {
		return d
	}
	for _, d := range u.held.From(0) {
		if d.is(id) {
			return d
		}
	}
	return nil
}

// take removes exactly the messages that an acknowledgement covers, and appends them to into. If there
// is doubt which those are, it removes none.
func (u *unacked) take(into []dispatched, ack *wire.MessageAck) ([]dispatched, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	last := u.find(ack.Last)
	if last == nil {
		return nil, errUnmatched
	}
	from, to := uint64(last.id.BrokerSequence), uint64(last.id.BrokerSequence)
	count, transacted := 1, !ack.Transaction.IsZero()
	if ack.Type != wire.IndividualAck && ack.Count > 1 {
		from, count = 0, int(ack.Count)
		if first := u.find(ack.First); first != nil {
			from = uint64(first.id.BrokerSequence)
		}
		// Other messages may lie between two that came again. Only in a transaction does the client check.
		if !transacted && (last.id.BrokerSequence != ack.Last.BrokerSequence || from < uint64(ack.First.BrokerSequence)) {
			return nil, errUnmatched
		}
	}
	for number, d := range u.held.From(from) {
		if number > to {
			break
		}
		into = append(into, *d)
	}
	switch {
	case len(into) > count:
		return nil, errTooMany
	case len(into) == 0, len(into) < count && transacted:
		return nil, errUnmatched
	}
	for _, d := range into {
		u.held.Delete(uint64(d.id.BrokerSequence))
	}
	return into, nil
}

// sequenceOf returns the Sequence of a message's delivery, or 0 if it is not held.
func (u *unacked) sequenceOf(id wire.MessageID) uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if d := u.find(id); d != nil {
		return d.delivery.Sequence
	}
	return 0
}

// sequenceAt returns the Sequence of the last delivery up to a BrokerSequence, or 0, and whether it has
// that very number.
func (u *unacked) sequenceAt(brokerSequence int64) (sequence uint64, exact bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, d := range u.held.From(0) {
		if d.id.BrokerSequence > brokerSequence {
			break
		}
		sequence, exact = d.delivery.Sequence, d.id.BrokerSequence == brokerSequence
	}
	return sequence, exact
}
