package stomp

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

func (c *conn) ack(f *frame) error {
	tx, err := c.transactionOf(f)
	if err != nil {
		return err
	}
	var buffer [1]sent
	taken, err := c.takeNamed(buffer[:0], f)
	if err != nil {
		return tx.doom(err)
	}
	if tx != nil {
		for _, s := range taken {
			tx.Accept(s.delivery)
		}
		tx.acked = append(tx.acked, taken...)
		c.answer(f.get("receipt"), nil)
		return nil
	}
	for _, s := range taken {
		s.delivery.Settle(broker.Accepted, "")
	}
	c.confirm(f)
	return nil
}

// nack gives up on one message, as in ActiveMQ: it comes back only under a redelivery policy.
func (c *conn) nack(f *frame) error {
	if c.reader.version == v10 {
		return errors.New("NACK received but connection is in v1.0 mode.") //nolint:staticcheck // ActiveMQ's wording
	}
	if _, transacted := f.lookup("transaction"); transacted {
		return errors.New("Poison ack cannot be transacted") //nolint:staticcheck // ActiveMQ's wording
	}
	taken, err := c.takeNamed(nil, f)
	if err != nil {
		return err
	}
	taken[0].delivery.Settle(broker.Rejected, "")
	c.confirm(f)
	return nil
}

// takeNamed appends the deliveries that an ACK or NACK covers, of which there is at least one.
func (c *conn) takeNamed(taken []sent, f *frame) ([]sent, error) {
	var id string
	var number uint64
	if c.reader.version == v12 {
		id = f.get("id")
		number, _ = strconv.ParseUint(id, 10, 64) // no delivery is numbered 0
	} else {
		id = f.get("message-id")
		number = c.unacked.numberOf(id, f.get("subscription"))
	}
	if taken = c.unacked.take(taken, number, f.command == "ACK"); len(taken) == 0 {
		return nil, fmt.Errorf("Unexpected %s received for message-id [%.256s]", f.command, id) //nolint:staticcheck // ActiveMQ's wording
	}
	return taken, nil
}
