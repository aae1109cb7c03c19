package scenarios

import (
	"errors"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// longEnough bounds the waits that a working broker ends at once.
const longEnough = time.Minute

// A session is one connection that a story drives step by step. Unlike traffic, it is not recorded.
type session struct {
	t *testing.T
	client.JMSConn
}

func addrOf(stack *harness.Stack, node *harness.Node, protocol client.Protocol) string {
	if protocol == harness.AMQP {
		return stack.Addr(node.Name(), autoPort)
	}
	return stack.Addr(node.Name(), protocol.Port())
}

func openSession(t *testing.T, stack *harness.Stack, node *harness.Node, protocol client.Protocol) session {
	t.Helper()
	conn, err := client.Dial(t.Context(), protocol, addrOf(stack, node, protocol), client.Options{Timeout: longEnough})
	assert.NilError(t, err)
	t.Cleanup(conn.Close)
	return session{t, conn.(client.JMSConn)}
}

func persistent(body string) client.Message {
	return client.Message{Persistent: true, Body: []byte(body)}
}

// do makes a request, which must succeed.
func (s session) do(request func(done func(error)) error) {
	s.t.Helper()
	assert.NilError(s.t, client.Await(request))
}

func (s session) trySend(to client.Destination, message client.Message) error {
	return client.Await(func(done func(error)) error { return s.Send(to, message, done) })
}

func (s session) send(to client.Destination, message client.Message) {
	s.t.Helper()
	assert.NilError(s.t, s.trySend(to, message))
}

func (s session) ack(d client.Delivery) {
	s.t.Helper()
	s.do(func(done func(error)) error { return s.Ack(d, done) })
}

func (s session) reject(d client.Delivery) {
	s.t.Helper()
	s.do(func(done func(error)) error { return s.Reject(d, done) })
}

// An inbox holds a subscription's deliveries until the story takes them.
type inbox struct {
	session
	from       client.Destination
	deliveries chan client.Delivery
}

func (s session) subscribe(from client.Destination) inbox {
	s.t.Helper()
	return s.open(client.Subscription{From: from})
}

func (s session) open(subscription client.Subscription) inbox {
	s.t.Helper()
	in, err := s.tryOpen(subscription)
	assert.NilError(s.t, err)
	return in
}

func (s session) tryOpen(subscription client.Subscription) (inbox, error) {
	const capacity = 2000 // More than any story leaves untaken.
	subscription.Prefetch = capacity
	in := inbox{s, subscription.From, make(chan client.Delivery, capacity)}
	return in, client.Await(func(done func(error)) error {
		return s.Open(subscription, func(d client.Delivery) { in.deliveries <- d }, done)
	})
}

func (in inbox) next() client.Delivery {
	in.t.Helper()
	select {
	case d := <-in.deliveries:
		return d
	case <-time.After(longEnough):
		in.t.Fatal(errors.Join(errors.New("nothing arrived from "+in.from.String()), in.Err()))
		return client.Delivery{}
	}
}

// expect takes the next delivery, which must have this body.
func (in inbox) expect(body string) client.Delivery {
	in.t.Helper()
	d := in.next()
	assert.Assert(in.t, string(d.Body) == body, "from %s came %.40q, not %.40q", in.from, d.Body, body)
	return d
}

// expectNoMore shows that the queue is empty: a message sent now is the next to arrive.
func (in inbox) expectNoMore() {
	in.t.Helper()
	in.send(in.from, persistent("the end"))
	in.ack(in.expect("the end"))
}

func (s session) advisories(topic string) inbox {
	s.t.Helper()
	return s.open(client.Subscription{From: harness.Topic("ActiveMQ.Advisory." + topic), AutoAck: true})
}

// watchConsumers returns a wait for the broker to notice that the queue's last
// consumer has left. Call it before that happens.
func watchConsumers(t *testing.T, stack *harness.Stack, node *harness.Node, queue client.Destination) (awaitNone func()) {
	t.Helper()
	consumers := openSession(t, stack, node, harness.STOMP).advisories("Consumer.Queue." + queue.Name)
	return func() {
		t.Helper()
		for consumers.next().Properties["consumerCount"] != "0" {
		}
	}
}
