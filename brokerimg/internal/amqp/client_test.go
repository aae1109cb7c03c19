package amqp_test

import (
	"context"
	"errors"
	"testing"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// client is a go-amqp connection with one session. It fails the test on anything unexpected.
type client struct {
	*amqp.Session
	t   testing.TB
	ctx context.Context
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func connect(t testing.TB, b *servertest.Broker) *client {
	t.Helper()
	return connectWith(t, b, amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
}

func connectWith(t testing.TB, b *servertest.Broker, options amqp.ConnOptions) *client {
	t.Helper()
	ctx := patient(t)
	conn, err := amqp.Dial(ctx, "amqp://"+b.Addr, &options)
	assert.NilError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(ctx, nil)
	assert.NilError(t, err)
	return &client{session, t, ctx}
}

func (c *client) sender(address string, options *amqp.SenderOptions) *amqp.Sender {
	c.t.Helper()
	sender, err := c.NewSender(c.ctx, address, options)
	assert.NilError(c.t, err)
	return sender
}

func (c *client) receiver(address string, options *amqp.ReceiverOptions) *amqp.Receiver {
	c.t.Helper()
	receiver, err := c.NewReceiver(c.ctx, address, options)
	assert.NilError(c.t, err)
	return receiver
}

func text(body string) *amqp.Message {
	return &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Value: body}
}

func textTo(address, body string) *amqp.Message {
	m := text(body)
	m.Properties = &amqp.MessageProperties{To: &address}
	return m
}

func (c *client) send(address string, messages ...*amqp.Message) {
	c.t.Helper()
	sender := c.sender(address, nil)
	for _, m := range messages {
		assert.NilError(c.t, sender.Send(c.ctx, m, nil))
	}
	assert.NilError(c.t, sender.Close(c.ctx))
}

func (c *client) receive(from *amqp.Receiver) *amqp.Message {
	c.t.Helper()
	m, err := from.Receive(c.ctx, nil)
	assert.NilError(c.t, err)
	return m
}

// consume receives and accepts text messages.
func (c *client) consume(from *amqp.Receiver, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		m := c.receive(from)
		assert.Equal(c.t, m.Value, body)
		assert.NilError(c.t, from.AcceptMessage(c.ctx, m))
	}
}

func assertRefused(t *testing.T, err error, condition amqp.ErrCond, description string) {
	t.Helper()
	refusal, ok := errors.AsType[*amqp.Error](err)
	assert.Assert(t, ok, "got %v", err)
	assert.Equal(t, refusal.Condition, condition, refusal.Description)
	assert.ErrorContains(t, refusal, description)
}

func awaitMessages(b *servertest.Broker, count int64) {
	b.Await("a number of messages", func(s broker.Stats) bool { return s.Messages == count })
}

func limits(change func(*transport.Limits)) func(*config.Config) {
	return func(c *config.Config) { change(&c.Connectors[0].Limits) }
}

// holdsOne gives the queue "full" room for one message.
func holdsOne(whenFull broker.WhenFull) func(*config.Config) {
	return func(c *config.Config) {
		policy := broker.DefaultPolicy()
		policy.Pattern, policy.InMemory, policy.MemoryLimit, policy.WhenFull = message.NewQueue("full"), true, 1000, &whenFull
		c.Broker.Policies = append(c.Broker.Policies, policy)
	}
}
