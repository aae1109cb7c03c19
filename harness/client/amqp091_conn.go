package client

import (
	"errors"
	"fmt"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// amqp091Conn makes the library's blocking calls in turn, on one goroutine.
type amqp091Conn struct {
	*exchange
	protocol AMQP091
	conn     *amqp091.Connection
	wake     chan struct{}
	jobs     []func() error // Guarded by mu. An error ends the connection.

	// These belong to the working goroutine.
	publisher *rabbit.Publisher
	sends     []uint64        // The numbers of those in flight.
	known     map[string]bool // Queues that exist.
}

func (c *amqp091Conn) enqueue(isSend bool, done func(error), job func(number uint64) error) error {
	return c.begin(isSend, done, func(number uint64) error {
		c.jobs = append(c.jobs, func() error { return job(number) })
		signal(c.wake)
		return nil
	})
}

func (c *amqp091Conn) work() (err error) {
	for err == nil {
		select {
		case <-c.ending:
			return nil
		case <-c.publisher.Answered():
			err = c.answerSend()
		case <-c.wake:
			c.mu.Lock()
			jobs := c.jobs
			c.jobs = nil
			c.mu.Unlock()
			for i := 0; i < len(jobs) && err == nil; i++ {
				err = jobs[i]()
			}
		}
	}
	return connectionLost(err)
}

func (c *amqp091Conn) awaitEnd() error {
	if cause := <-c.conn.NotifyClose(make(chan *amqp091.Error, 1)); cause != nil {
		return connectionLost(cause)
	}
	return connectionLost(amqp091.ErrClosed)
}

// connectionLost is never a refusal, since it says nothing certain about any one request.
func connectionLost(cause error) error {
	if isIdleTimeout(cause) {
		return ErrTimeout
	}
	return fmt.Errorf("connection lost: %s", cause.Error())
}

func (c *amqp091Conn) Send(to Destination, message Message, done func(error)) error {
	if err := c.protocol.validate(to); err != nil {
		return err
	}
	return c.enqueue(true, done, func(number uint64) error {
		if c.protocol.Exchange == "" && !c.known[to.Name] {
			// A user who may only write can still reach the queue, and a missing one returns the message.
			c.known[to.Name] = true
			_ = c.protocol.declare(c.conn, to, c.options.Declared)
		}
		if c.publisher.InFlight() == rabbit.Window {
			if err := c.answerSend(); err != nil {
				return err
			}
		}
		if err := c.publisher.Publish(c.protocol.route(to), toAMQP091(message, number)); err != nil {
			return err
		}
		c.sends = append(c.sends, number)
		return nil
	})
}

// answerSend waits for the oldest send, and returns an error if the channel has closed.
func (c *amqp091Conn) answerSend() error {
	number, alone := c.sends[0], len(c.sends) == 1
	c.sends = c.sends[1:]
	err := c.publisher.Outcome()
	if err == nil || errors.Is(err, rabbit.ErrUnroutable) || errors.Is(err, rabbit.ErrNacked) {
		c.answer(number, err)
		return nil
	}
	if alone && rabbit.Refused(err, amqp091.AccessRefused) { // RabbitMQ does not say which send it means.
		c.answer(number, markRefusal(err, amqp091.AccessRefused))
	}
	return err
}

func (c *amqp091Conn) Subscribe(from Destination, prefetch int, deliver func(Delivery), done func(error)) error {
	if err := c.protocol.validate(from); err != nil {
		return err
	}
	return c.enqueue(false, done, func(number uint64) error {
		deliveries, err := c.consume(from, prefetch)
		c.answer(number, markRefusal(err, amqp091.AccessRefused))
		if err == nil {
			c.workers.Go(func() { c.receive(deliveries, deliver) })
		}
		return nil
	})
}

func (c *amqp091Conn) consume(from Destination, prefetch int) (<-chan amqp091.Delivery, error) {
	if err := c.protocol.declare(c.conn, from, c.options.Declared); err != nil {
		return nil, err
	}
	channel, err := c.conn.Channel()
	if err != nil {
		return nil, err
	}
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return channel.Consume(from.Name, "", false, false, false, false, nil)
}

func (c *amqp091Conn) receive(deliveries <-chan amqp091.Delivery, deliver func(Delivery)) {
	for d := range deliveries {
		c.call(func() { deliver(fromAMQP091(d)) })
	}
	if !c.conn.IsClosed() { // Otherwise awaitEnd knows why.
		c.end(errors.New("the broker ended a subscription: its queue was deleted or has failed"))
	}
}

func (*amqp091Conn) ConfirmsAcks() bool { return false }

func (c *amqp091Conn) Ack(delivery Delivery, done func(error)) error {
	return c.enqueue(false, done, func(number uint64) error {
		err := delivery.settle(true)
		if err == nil {
			c.answer(number, ErrUnconfirmed)
		}
		return err
	})
}
