package scenarios

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

var filler = strings.Repeat("x", 60<<10)

// An incident is a queue that two messages have filled, watched over STOMP.
type incident struct {
	t     *testing.T
	stack *harness.Stack
	node  *harness.Node
	queue client.Destination
	// connections has the broker's advisories about them.
	connections inbox
}

// fillQueue replays the steps that left a production queue full. The first
// message must expire unconsumed, on a queue that once had a consumer.
func fillQueue(t *testing.T, stack *harness.Stack, node *harness.Node, queue client.Destination) incident {
	t.Helper()
	s := openSession(t, stack, node, harness.STOMP)
	expired := s.advisories("Expired.Queue." + queue.Name)

	visitor := openSession(t, stack, node, harness.STOMP)
	visitor.subscribe(queue)
	awaitGone := watchConsumers(t, stack, node, queue)
	visitor.Close()
	awaitGone()

	s.send(queue, client.Message{Persistent: true, Body: []byte("short-lived"), TTL: 100 * time.Millisecond})
	expiresWhenFull := brokerUnderTest(t) != activemq // ActiveMQ sometimes does not.
	if !expiresWhenFull {
		expired.next()
	}
	for range 2 {
		s.send(queue, client.Message{Persistent: true, Body: []byte(filler), Properties: map[string]string{"filler": "yes"}})
	}
	if expiresWhenFull {
		expired.next()
	}
	return incident{t, stack, node, queue, s.advisories("Connection")}
}

// makeRoom consumes the two large messages, and no other.
func (i incident) makeRoom() {
	i.t.Helper()
	s := openSession(i.t, i.stack, i.node, harness.STOMP)
	defer s.Close()
	fillers := s.open(client.Subscription{From: i.queue, Selector: "filler = 'yes'"})
	s.ack(fillers.expect(filler))
	s.ack(fillers.expect(filler))
}

// expectEmpty shows that the queue holds nothing.
func (i incident) expectEmpty() {
	i.t.Helper()
	s := openSession(i.t, i.stack, i.node, harness.STOMP)
	defer s.Close()
	s.subscribe(i.queue).expectNoMore()
}

// loginsOf returns how many connections the broker has announced whose client
// id contains name. It counts up to one that it makes now, so it misses none.
func (i incident) loginsOf(name string) (logins int) {
	i.t.Helper()
	last := client.Options{ClientID: rand.Text(), Timeout: longEnough}
	conn, err := client.Dial(i.t.Context(), harness.STOMP, addrOf(i.stack, i.node, harness.STOMP), last)
	assert.NilError(i.t, err)
	defer conn.Close()
	for {
		switch advisory := string(i.connections.next().Body); {
		case strings.Contains(advisory, last.ClientID):
			return logins
		case strings.Contains(advisory, "ConnectionInfo") && strings.Contains(advisory, name):
			logins++
		}
	}
}
