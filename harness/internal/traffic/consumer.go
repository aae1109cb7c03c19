package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
)

// A consumer acknowledges its deliveries in order, as the ledger allows.
type consumer struct {
	*Traffic
	name    string
	account *account
	wake    chan struct{}

	mu   sync.Mutex
	held []heldDelivery
}

type heldDelivery struct {
	client.Delivery
	id     uint64 // 0 for a marker, a stranger or poison: none is recorded as acknowledged.
	poison bool
}

func (t *Traffic) newConsumers() (consumers []*consumer) {
	if t.Sink != nil {
		return nil
	}
	for _, a := range t.ledger.accounts {
		competitors := 1
		if a.Name == "" {
			competitors = t.Consumers
		}
		for i := range competitors {
			name := cmp.Or(a.Name, fmt.Sprintf("c%d", i+1))
			consumers = append(consumers, &consumer{Traffic: t, name: name, account: a, wake: t.ledger.watch()})
		}
	}
	return consumers
}

func (c *consumer) run() {
	s, via := c.account.Subscriber, c.receiving
	if c.subscription().Durable != "" {
		via.options.ClientID = c.clientID(c.name)
	}
	c.stayConnected(history.Client{
		Stream: c.Stream, Name: c.name, Role: history.Consumer,
		Subscription: s.Name, Durable: s.Name != "" && !s.Live, Accepts: s.Keys,
		Prefetch: uint32(c.subscription().Prefetch + c.Transaction), // An open transaction extends the window on some brokers.
	}, via, c.serve)
}

func (c *consumer) subscription() client.Subscription {
	s := client.Subscription{From: c.Receive.Destination, Prefetch: c.prefetch(), Selector: c.account.selector(), UsesReject: c.Poison > 0}
	if c.account.Live {
		s.Prefetch = maxPrefetch
	} else if c.onTopic() {
		s.Durable = c.name
	}
	return s
}

func (c *consumer) serve(l link) error {
	subscribed := false
	defer func() {
		l.Close()
		c.ledger.consumerLeft(c.account, l.node, subscribed, len(c.held))
		c.held = nil
	}()

	if err := c.subscribe(l.Conn, c.subscription(), func(d client.Delivery) { c.receive(l, d) }); err != nil {
		return err
	}
	l.record.Subscribed()
	if !l.ConfirmsAcks() {
		c.unconfirmedAcks.Store(true)
	}
	subscribed = true
	c.ledger.consumerJoined(c.account, l.node)

	failed := make(chan error, 1)
	for transactions := uint64(0); ; {
		if err := c.acknowledgeAll(l, &transactions, failed); err != nil {
			return err
		}
		select {
		case <-c.wake:
		case err := <-failed:
			return err
		case <-l.Done():
			return l.Err()
		}
	}
}

// subscribe ends the traffic if trying again would be no use.
func (t *Traffic) subscribe(conn client.Conn, s client.Subscription, deliver func(client.Delivery)) error {
	err := client.Await(func(done func(error)) error {
		if jms, ok := conn.(client.JMSConn); ok {
			return jms.Open(s, deliver, done)
		}
		if s.Selector != "" || s.Durable != "" || t.Poison > 0 {
			return t.lacks(t.Receive, "selectors, durable subscriptions or rejection")
		}
		return conn.Subscribe(s.From, s.Prefetch, deliver, done)
	})
	if errors.Is(err, client.ErrRefused) {
		t.abort(fmt.Errorf("subscribe: %w", err))
	}
	return err
}

func (c *consumer) receive(l link, d client.Delivery) {
	message, marker := c.identify(d)
	id := message.ID
	switch {
	case id != 0:
		l.record.Deliver(message)
	case marker == "" && c.alive.Err() == nil:
		l.record.Foreign(fmt.Sprintf("%d bytes with the properties %q", len(d.Body), d.Properties))
	}
	if message.Stream != "" {
		id, marker = 0, ""
	}
	c.ledger.delivered(c.account, id, marker)
	d.Message = client.Message{} // Only the acknowledgement is left to do.
	held := heldDelivery{Delivery: d, id: id}
	if id != 0 && c.Poison > 0 && id%uint64(c.Poison) == 0 {
		held.id, held.poison = 0, true
	}
	c.mu.Lock()
	c.held = append(c.held, held)
	c.mu.Unlock()
	signal(c.wake)
}

// take returns up to limit deliveries that may be acknowledged now.
func (c *consumer) take(l link, limit int) []heldDelivery {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	// An attempt excuses a message from being lost, so make none on a dead connection.
	for n < min(limit, len(c.held)) && l.Err() == nil && c.ledger.beginAck(c.account, c.held[n].id) {
		n++
	}
	taken := c.held[:n:n]
	c.held = c.held[n:]
	return taken
}

// acknowledgeAll does so for as many deliveries as it may.
func (c *consumer) acknowledgeAll(l link, transactions *uint64, failed chan<- error) error {
	transactor, can := l.Conn.(client.Transactor)
	if c.Transaction == 0 || !can {
		for _, d := range c.take(l, math.MaxInt) {
			c.acknowledge(l, d, failed)
		}
		return nil
	}
	for batch := c.take(l, c.Transaction); len(batch) > 0; batch = c.take(l, c.Transaction) {
		*transactions++
		if err := c.acknowledgeTogether(l, transactor, *transactions, batch, failed); err != nil {
			return err
		}
	}
	return nil
}

// acknowledge reports a failure on failed: it would use up a prefetch slot for good.
func (c *consumer) acknowledge(l link, d heldDelivery, failed chan<- error) {
	answered := func(err error) {
		defer c.ledger.endAcks(1)
		switch {
		case err == nil && d.id != 0:
			l.record.Acked(d.id)
		case err != nil && !errors.Is(err, client.ErrUnconfirmed):
			select {
			case failed <- err:
			default:
			}
		}
	}
	settle := l.Ack
	if d.poison {
		settle = l.Conn.(client.JMSConn).Reject // subscribe has made sure.
	} else if d.id != 0 {
		l.record.Ack(d.id)
	}
	if err := settle(d.Delivery, answered); err != nil {
		answered(err)
	}
}
