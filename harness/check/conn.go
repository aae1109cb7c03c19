package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

type conn struct {
	run      *run
	number   uint32 // from 1, in order of opening
	stream   *stream
	sub      *subscription // nil for a producer
	client   string
	node     *node
	openedAt time.Duration
	closed   bool

	attempts     map[uint64]attempt
	transactions map[uint64]*transaction
	inFlight     int // its share of the stream's

	newestSentAt time.Duration // of the messages delivered here
	strayed      bool          // a phantom or another stream's message came here
	store        bool          // it stands for a service's database
	prefetch     int           // 0 if it is unknown, or the broker has exceeded it
	unackedCount int
	tenure       tenure
}

type node struct {
	name         string
	rivals       []*node
	clustered    bool          // it serves beside other nodes
	producers    []*conn       // the open connections on which it has confirmed a send
	unchallenged []*conn       // see tenure
	servingSince time.Duration // its first connection since it was last taken out
}

func (r *run) node(name string) *node {
	if r.nodes[name] == nil {
		r.nodes[name] = &node{name: name, servingSince: never}
	}
	return r.nodes[name]
}

func (r *run) connect(e *event.Event) error {
	if r.conns[e.Conn] != nil {
		return fmt.Errorf("connection %d is opened twice", e.Conn)
	}
	s, err := r.stream(e.Stream)
	if err != nil {
		return err
	}
	c := &conn{
		run: r, number: uint32(len(r.conns) + 1), stream: s, client: e.Client, node: r.node(e.Node), openedAt: r.now,
		store: e.Store, prefetch: int(e.Prefetch),
		attempts: map[uint64]attempt{}, transactions: map[uint64]*transaction{},
		tenure: tenure{since: never, challengedAt: never},
	}
	r.conns[e.Conn] = c
	c.node.servingSince = min(c.node.servingSince, r.now)
	if e.Role == event.Consumer {
		if c.sub, err = s.subscriptionFor(e); err != nil {
			return err
		}
		c.sub.lastDeliveryAt = min(c.sub.lastDeliveryAt, r.now)
		c.sub.order.join(c)
	}
	return nil
}

func (c *conn) apply(e *event.Event) error {
	switch e.Kind {
	case event.Close:
		c.close(e.Detail != "")
		return nil
	case event.Send:
		return c.send(e)
	case event.Confirmed, event.Refused, event.Unknown:
		return c.endAttempt(e)
	case event.Commit:
		return c.commit(e.Tx)
	case event.Committed:
		return c.committed(e.Tx)
	case event.RolledBack:
		return c.rolledBack(e.Tx)
	}
	if c.sub == nil {
		return errors.New("the connection is not a consumer's")
	}
	switch e.Kind {
	case event.Subscribed:
		if !c.closed || c.sub.durable {
			c.sub.owedFrom = min(c.sub.owedFrom, c.run.now)
		}
	case event.Deliver:
		c.deliver(e)
	case event.Foreign:
		c.foreign(e.Detail)
	case event.Ack, event.Acked:
		return c.acknowledge(e)
	default:
		return errors.New("no rule reads this event")
	}
	return nil
}

func (c *conn) close(broke bool) {
	if c.closed {
		return
	}
	s := c.stream
	if c.inFlight > 0 || broke && c.sub == nil {
		s.lastTroubleAt = c.run.now
	}
	c.addInFlight(-c.inFlight)
	c.closed = true
	c.node.producers = slices.DeleteFunc(c.node.producers, func(other *conn) bool { return other == c })
	// A live subscriber that leaves may miss whatever was on its way, unless it
	// leaves by choice at the end of the drain.
	stayed := s.drain.complete || s.drain.beganAt != never && !broke
	if c.sub != nil && !c.sub.durable && !stayed && c.sub.owedFrom != never {
		c.sub.owedFrom = never
		s.blind.liveConnections++
	}
}

func (c *conn) addInFlight(n int) {
	if !c.closed {
		c.inFlight += n
		c.stream.inFlight += n
	}
}
