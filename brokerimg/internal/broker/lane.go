package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// maxLaneBytes bounds a lane's unanswered transfers, well below what a full peer lets wait.
const maxLaneBytes = MaxWaitingBytes / 8

// lane is a link's consumer on one queue. Each has its own window, so a destination that is full at
// the peer slows no other.
type lane struct {
	tap       *tap
	forwarder *Forwarder
	// demands are those for a named queue that this link is the best way to.
	demands []remoteDemand
	turn    int // the index in demands to try first
	// chosen is the target of the entry that dispatch last asked about, and is about to deliver.
	chosen  string
	resting bool
}

func (f *Forwarder) laneFor(q *queue) *lane {
	if l := f.lanes[q]; l != nil {
		return l
	}
	l := &lane{forwarder: f}
	c := &Consumer{session: f.session, lane: l, priority: f.options.Priority, started: true, onDelivery: l.deliver}
	f.session.broker.attach(c, q)
	l.tap, f.lanes[q] = c.taps[0], l
	l.setWindow()
	return l
}

func (l *lane) close() {
	delete(l.forwarder.lanes, l.tap.queue)
	l.forwarder.session.broker.detach(l.tap)
}

// linkQueue gives a named queue a lane on each link that has demand for it, and on no other.
func (b *Broker) linkQueue(q *queue) {
	if len(b.links) == 0 || q.destination.Kind != message.Queue {
		return
	}
	all := b.demandFor(q.destination)
	for _, link := range b.links {
		f := link.forwarder
		if f == nil {
			continue
		}
		demands := slices.DeleteFunc(slices.Clone(all), func(d remoteDemand) bool { return d.link != link })
		if len(demands) > 0 {
			f.laneFor(q).demands = demands
		} else if l := f.lanes[q]; l != nil {
			l.close()
		}
	}
	b.rewindLanes(q)
}

// rewindLanes has the links look again at what they left, since who wants it has changed.
func (b *Broker) rewindLanes(q *queue) {
	for _, t := range q.takers {
		if t.consumer.lane != nil {
			t.cursor = cursor{}
			b.wake(q)
		}
	}
}

// targetFor decides whether the lane takes an entry, and for which broker. read returns its message.
func (l *lane) targetFor(e *entry, read func() *message.Message) (target string, takes bool) {
	q := l.tap.queue
	if q.conduitOf != nil {
		return "", true
	}
	// What has come over a link stays for a consumer that is here, or two busy brokers would pass it to
	// and fro.
	mustStay := func(m *message.Message) bool {
		return slices.ContainsFunc(q.takers, func(t *tap) bool {
			c := t.consumer
			return c.lane == nil && (c.selector == nil || (m != nil && c.selector.Matches(m, 0)))
		})
	}
	if e.is(arrived) && mustStay(nil) {
		return "", false
	}
	var m *message.Message
	if e.is(arrived|inTransit) || slices.ContainsFunc(l.demands, func(d remoteDemand) bool { return d.Selector != nil }) {
		if m = read(); m == nil {
			return "", false
		}
	}
	if e.is(inTransit) {
		target = m.Forwarding.Onward[0]
		if next := q.laneToward(target, m); next != nil {
			return target, next == l
		}
	}
	forwarded := e.is(arrived | inTransit)
	if forwarded && mustStay(m) {
		return "", false
	}
	for i := range l.demands {
		d := l.demands[(l.turn+i)%len(l.demands)]
		if (m == nil || d.takes(m)) && (!forwarded || q.policy.Replay || d.staticReach > 0) {
			return d.origin(), true
		}
	}
	return "", false
}

// laneToward returns the lane that leads to a broker which still wants m, or nil.
func (q *queue) laneToward(origin string, m *message.Message) *lane {
	for _, t := range q.takers {
		l := t.consumer.lane
		if l != nil && slices.ContainsFunc(l.demands, func(d remoteDemand) bool { return d.origin() == origin && d.takes(m) }) {
			return l
		}
	}
	return nil
}

func (l *lane) deliver(d *Delivery) {
	d.consumer.unsettled.Delete(d.Sequence) // it is the pin's now, and must not return when the lane closes
	l.forwarder.pin(d, l.chosen)
	l.turn++
}

// setWindow lets one more transfer start, or none.
func (l *lane) setWindow() {
	f, c, q := l.forwarder, l.tap.consumer, l.tap.queue
	c.allowed = c.delivered
	if pinned := f.link.pinned[q]; !l.resting && pinned.count < int64(f.options.Window) && pinned.bytes < maxLaneBytes {
		c.allowed++
		f.session.broker.wake(q)
	}
}

// rest shuts the window for a while.
func (l *lane) rest() {
	if l.resting {
		return
	}
	l.resting = true
	l.setWindow()
	l.forwarder.session.broker.after(retryDelay, func() {
		l.resting = false
		l.setWindow()
	})
}
