package check

import (
	"fmt"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

func (c *conn) deliver(e *event.Event) {
	c.unackedCount++
	if c.unackedCount > c.prefetch {
		c.prefetch = 0
	}
	m := c.identify(e)
	if m == nil {
		c.strayed = true
		return
	}
	s, sub := c.stream, c.sub
	r := sub.receipts.at(m.slot)
	m.seen = true
	c.newestSentAt = max(c.newestSentAt, m.sentAt)
	s.overlapFaults()
	if e.Redelivered {
		s.counts.Flagged++
	}

	s.judgeChecksum(m, e.Sum)
	s.judgeRefusal(m)
	s.judgeUncommitted(m)
	sub.judgeRoute(m)
	c.judgeSchedule(m, r)
	sub.endDeliveryPause(m, r)
	c.judgeOrder(m, r)
	if r.deliveries == 0 {
		sub.delivered++
	} else {
		c.judgeRepeat(m, r, e.Redelivered)
	}
	r.deliveries++
	r.deliveredOn, r.epoch = c.number, c.getEpoch()
	s.newestDeliveredSentAt = max(s.newestDeliveredSentAt, m.sentAt)
	sub.stopAwaiting(r)
}

func (c *conn) acknowledge(e *event.Event) error {
	if e.Kind == event.Ack {
		c.unackedCount--
	}
	m := c.stream.message(e.Msg)
	if m == nil || c.sub.receipts.at(m.slot).deliveries == 0 {
		if c.strayed {
			return nil
		}
		return fmt.Errorf("message %d has not been delivered", e.Msg)
	}
	r := c.sub.receipts.at(m.slot)
	switch {
	case e.Tx != 0:
		return c.stageAck(e.Tx, m)
	case e.Kind == event.Ack:
		c.judgeAck(m, r)
		c.attemptAck(r)
	case r.acks == 0:
		return fmt.Errorf("message %d has no ack to reply to", e.Msg)
	default:
		c.spend(r)
	}
	return nil
}

func (c *conn) attemptAck(r *receipt) {
	r.acks++
	c.sub.leaveBacklog(r)
}

// sight notes a message that was seen somewhere other than at a consumer.
func (r *run) sight(e *event.Event) error {
	s, err := r.stream(e.Stream)
	if err != nil {
		return err
	}
	m := s.messageOrPhantom(e.Msg)
	if m == nil {
		return nil
	}
	m.seen = true
	s.judgeRefusal(m)
	if e.Kind == event.Found {
		s.holders[m.slot] = e.Node
		return nil
	}
	matched := e.Subscription == ""
	for _, sub := range s.subs {
		if e.Subscription == "" || e.Subscription == sub.name {
			matched = true
			receipt := sub.receipts.at(m.slot)
			receipt.expired = receipt.expired || e.Kind == event.Expired
			receipt.deadLettered = receipt.deadLettered || e.Kind == event.DeadLettered
			sub.leaveBacklog(receipt)
		}
	}
	if !matched {
		return fmt.Errorf("stream %q has no subscription %q", s.name, e.Subscription)
	}
	return nil
}
