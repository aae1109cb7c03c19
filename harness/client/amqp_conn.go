package client

import (
	"errors"
	"fmt"

	goamqp "github.com/Azure/go-amqp"
)

// amqpConn turns the library's blocking calls into pipelined requests, with a
// goroutine for each. It has one session, and a link that fails ends it.
type amqpConn struct {
	*exchange
	conn       *goamqp.Conn
	session    *goamqp.Session
	dialect    amqpDialect
	management managementClient
	senders    map[Destination]*amqpSender // Guarded by mu.
}

// An amqpSender is the link to one destination. Its sends take turns, so that
// they keep their order while one waits for credit.
type amqpSender struct {
	link *goamqp.Sender // Belongs to the send whose turn it is.
	turn chan struct{}  // Closed when the latest send has had its turn.
}

func (c *amqpConn) awaitEnd() error {
	<-c.conn.Done()
	return c.lost(c.conn.Err())
}

// lost ends the connection, and returns why it ended. That is never a refusal,
// since it says nothing certain about any one request.
func (c *amqpConn) lost(cause error) error {
	if isIdleTimeout(cause) {
		c.end(c.timedOut())
	}
	c.end(fmt.Errorf("connection lost: %v", cause)) //nolint:errorlint // Nil if the broker closed it in good order.
	return c.Err()
}

// request runs a blocking call beside the caller.
func (c *amqpConn) request(done func(error), call func() error) error {
	return c.begin(false, done, func(number uint64) error {
		c.workers.Go(func() { c.answer(number, call()) })
		return nil
	})
}

// failure explains why a link could not be attached, or a delivery settled.
func (c *amqpConn) failure(err error) error {
	if answer, answered := err.(*goamqp.Error); answered { //nolint:errorlint // A wrapped one ended a link or the connection.
		return amqpRefusal(answer)
	}
	if _, answered := errors.AsType[managementError](err); answered {
		return err
	}
	return c.lost(err)
}

// resolveAddress returns a destination's address. resolveManaged is for a dialect with usesManagementNode.
func (c *amqpConn) resolveAddress(destination Destination, resolveManaged func(Destination) (string, error)) (string, error) {
	if c.dialect.usesManagementNode {
		return resolveManaged(destination)
	}
	return c.dialect.prefixes[destination.Kind] + destination.Name, nil
}

func (c *amqpConn) Send(to Destination, message Message, done func(error)) error {
	return c.begin(true, done, func(number uint64) error {
		sender := c.senders[to]
		if sender == nil {
			sender = &amqpSender{turn: make(chan struct{})}
			close(sender.turn)
			c.senders[to] = sender
		}
		previous, own := sender.turn, make(chan struct{})
		sender.turn = own
		c.workers.Go(func() {
			<-previous
			receipt, err := c.transfer(sender, to, message, number)
			close(own)
			if err == nil {
				err = c.outcome(receipt)
			}
			c.answer(number, err)
		})
		return nil
	})
}

func (c *amqpConn) transfer(sender *amqpSender, to Destination, message Message, number uint64) (receipt goamqp.SendReceipt, err error) {
	if !c.awaits(number) {
		return receipt, ErrSendTimeout
	}
	if sender.link == nil {
		address, err := c.resolveAddress(to, c.management.resolveTarget)
		if err != nil {
			return receipt, c.failure(err)
		}
		options := &goamqp.SenderOptions{TargetCapabilities: []string{string(to.Kind)}, TargetDurability: c.dialect.getDurability(to.Kind)}
		if sender.link, err = c.session.NewSender(noDeadline, address, options); err != nil {
			return receipt, c.failure(err)
		}
	}
	// Plain Send would take "released" and "modified" for success.
	if receipt, err = sender.link.SendWithReceipt(noDeadline, toAMQP(message), nil); err != nil {
		return receipt, c.failure(err)
	}
	return receipt, nil
}

func (c *amqpConn) outcome(receipt goamqp.SendReceipt) error {
	state, err := receipt.Wait(noDeadline)
	if err != nil {
		return c.lost(err)
	}
	switch state := state.(type) {
	case *goamqp.StateAccepted:
		return nil
	case *goamqp.StateRejected:
		return amqpRefusal(state.Error)
	}
	return fmt.Errorf("the broker settled the send as %v", state)
}

func (c *amqpConn) Subscribe(from Destination, prefetch int, deliver func(Delivery), done func(error)) error {
	return c.Open(Subscription{From: from, Prefetch: prefetch}, deliver, done)
}

func (c *amqpConn) Open(s Subscription, deliver func(Delivery), done func(error)) error {
	if err := c.dialect.checkSubscription(s); err != nil {
		return err
	}
	return c.begin(false, done, func(number uint64) error {
		c.workers.Go(func() {
			link, err := c.attachReceiver(s)
			if err != nil {
				c.answer(number, err)
				return
			}
			c.answer(number, nil)
			c.receive(link, s, deliver)
		})
		return nil
	})
}

// selectorFilterName is the key that goamqp.NewSelectorFilter uses.
const selectorFilterName = "apache.org:selector-filter:string"

func (c *amqpConn) attachReceiver(s Subscription) (*goamqp.Receiver, error) {
	address, err := c.resolveAddress(s.From, c.management.resolveSource)
	if err != nil {
		return nil, c.failure(err)
	}
	link, err := c.session.NewReceiver(noDeadline, address, c.receiverOptions(s))
	if err != nil {
		return nil, c.failure(err)
	}
	// The attach reply has only the filters that are in effect (AMQP 1.0, section 3.5.3).
	if s.requiresSelector() && link.LinkSourceFilterValue(selectorFilterName) == nil {
		_ = link.Close(noDeadline) // Releases prefetched messages. The refusal stands even if this fails.
		return nil, c.dialect.newSelectorError(s)
	}
	return link, nil
}

func (c *amqpConn) receiverOptions(s Subscription) *goamqp.ReceiverOptions {
	options := &goamqp.ReceiverOptions{
		Credit: int32(s.Prefetch), SourceCapabilities: []string{string(s.From.Kind)}, SourceDurability: c.dialect.getDurability(s.From.Kind),
	}
	if c.dialect.exceedsCredit {
		options.Credit = manualCredit
	}
	if s.Selector != "" {
		options.Filters = []goamqp.LinkFilter{goamqp.NewSelectorFilter(s.Selector)}
	}
	if s.Durable != "" {
		options.Name = s.Durable
		options.SourceDurability, options.SourceExpiryPolicy = goamqp.DurabilityUnsettledState, goamqp.ExpiryPolicyNever
	}
	if s.AutoAck {
		options.RequestedSenderSettleMode = goamqp.SenderSettleModeSettled.Ptr()
	} else if c.answersAcks(s) {
		options.SettlementMode = goamqp.ReceiverSettleModeSecond.Ptr()
	}
	return options
}

func (c *amqpConn) answersAcks(s Subscription) bool {
	return c.dialect.confirmsAcks && !s.UnansweredAcks
}

func (c *amqpConn) receive(link *goamqp.Receiver, s Subscription, deliver func(Delivery)) {
	answered := c.answersAcks(s)
	var credit *creditWindow
	if c.dialect.exceedsCredit {
		credit = &creditWindow{link: link}
		credit.update(0, max(1, s.Prefetch))
	}
	for {
		message, err := link.Receive(noDeadline, nil)
		if err != nil {
			_ = c.lost(err) // Err reports it.
			return
		}
		credit.update(1, 0)
		if s.AutoAck {
			credit.update(0, 1)
		}
		delivery := fromAMQP(message, c.dialect)
		message.Data, message.Value = nil, nil // Settling needs no body.
		delivery.settle = func(accept bool) (err error) {
			if accept {
				err = link.AcceptMessage(noDeadline, message)
			} else {
				err = link.RejectMessage(noDeadline, message, nil)
			}
			credit.update(0, 1)
			switch {
			case err != nil:
				return c.failure(err)
			case !answered:
				return ErrUnconfirmed
			}
			return nil
		}
		c.call(func() { deliver(delivery) })
	}
}

func (c *amqpConn) ConfirmsAcks() bool { return c.dialect.confirmsAcks }

func (c *amqpConn) Ack(delivery Delivery, done func(error)) error {
	return c.settle(delivery, true, done)
}

func (c *amqpConn) DeadLetterQueues() []Destination { return c.dialect.getDeadLetterQueues() }

func (c *amqpConn) Reject(delivery Delivery, done func(error)) error {
	return c.settle(delivery, false, done)
}

func (c *amqpConn) settle(delivery Delivery, accept bool, done func(error)) error {
	return c.request(done, func() error { return delivery.settle(accept) })
}
