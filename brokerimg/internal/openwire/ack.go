package openwire

import (
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// A poison acknowledgement is dead-lettered even when its cause says that the client has consumed the
// message before: the client's memory of ids can be wrong, and the message must not depend on it.
var outcomes = map[wire.AckType]broker.Outcome{
	wire.StandardAck:   broker.Accepted,
	wire.IndividualAck: broker.Accepted,
	wire.UnmatchedAck:  broker.Accepted,
	wire.PoisonAck:     broker.Rejected,
	wire.ExpiredAck:    broker.Expired,
}

func (c *conn) ack(ack *wire.MessageAck) error {
	s := c.consumers[ack.Consumer]
	outcome, settles := outcomes[ack.Type]
	if !settles {
		if s != nil && ack.Type == wire.DeliveredAck {
			s.Extend(s.unacked.sequenceOf(ack.Last))
		}
		return nil
	}
	var tx *transaction
	if outcome == broker.Accepted && (s == nil || !s.request.Browse) {
		var err error
		if tx, err = c.transactionOf(ack.Transaction); err != nil {
			return err
		}
	}
	var room [1]dispatched
	taken, err := room[:0], errUnmatched
	if s != nil {
		taken, err = s.unacked.take(taken, ack)
	}
	if err != nil {
		return c.unmatched(ack, tx, err)
	}
	for _, d := range taken {
		if tx != nil {
			tx.Accept(d.delivery)
			tx.acked = append(tx.acked, d)
		} else {
			d.delivery.Settle(outcome, ack.PoisonCause.Message)
		}
	}
	return nil
}

// unmatched decides who hears of an acknowledgement that had no effect. Those that were overtaken by a
// failover or by the close of their consumer are ordinary, and the messages come again.
func (c *conn) unmatched(ack *wire.MessageAck, tx *transaction, cause error) error {
	err := tx.doom(fmt.Errorf("Unmatched acknowledge of %s: %w", ack.Last, cause)) //nolint:staticcheck // ActiveMQ's wording
	if errors.Is(cause, errUnmatched) && (c.reconnect || !ack.ResponseRequired) {
		return nil
	}
	return err
}
