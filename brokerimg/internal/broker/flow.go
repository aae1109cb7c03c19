package broker

import (
	"fmt"
	"slices"
)

// MaxWaitingBytes bounds the sends of one session that wait for room. The connection is still read
// while they wait, so that its acknowledgements can make the room; past the bound, sends are refused.
const MaxWaitingBytes = 64 << 20

// resource is something that a send can run short of.
type resource uint8

const (
	memory resource = iota
	storeSpace
	tempSpace
	jobSpace
)

// shortage says why a send cannot go ahead.
type shortage struct {
	resource resource
	queue    *queue
	limit    int64
}

// line holds one session's waiting sends to one destination, in order.
type line struct {
	sends    []*send
	shortage *shortage
}

// shortageFor tests the limits before the message is added, as ActiveMQ does: a message larger than a
// limit still gets through, alone.
func (b *Broker) shortageFor(placements []placement) *shortage {
	used, limits := &b.usage, &b.options
	for _, p := range placements {
		for _, q := range p.queues {
			storeLimit := limits.StoreLimit / 100 * int64(q.policy.StorePercent)
			switch {
			case q.isInMemory() && q.policy.MemoryLimit > 0 && q.bytes >= q.policy.MemoryLimit:
				return &shortage{memory, q, q.policy.MemoryLimit}
			case q.isInMemory() && used.inMemory+used.index >= limits.MemoryLimit, used.index >= limits.MemoryLimit:
				return &shortage{memory, q, limits.MemoryLimit}
			case p.isStoredIn(q) && used.store >= storeLimit:
				return &shortage{storeSpace, q, limits.StoreLimit}
			}
		}
		if used.temp >= limits.TempLimit && !p.isStored() && !b.shouldCache(p) {
			return &shortage{tempSpace, p.queues[0], limits.TempLimit}
		}
	}
	return nil
}

// wait puts a send in line, or refuses it if its policy or the bound says so.
func (b *Broker) wait(r send, short *shortage) {
	s, destination, size := r.session, r.message.Destination, int64(r.message.Size())
	whenFull := b.options.WhenFull
	if own := short.queue.policy.WhenFull; own != nil {
		whenFull = *own
	}
	if r.patient {
		whenFull = WhenFull{}
	}
	if short.isBrokerWide() {
		b.watchSubscribers()
	}
	switch {
	case whenFull.Fail && whenFull.FailAfter <= 0, r.sender != nil && r.sender.withdrawn:
		r.refuse(refuse(NoRoom, "%s %s", short, r.stopping()))
		return
	case s.waitingBytes >= MaxWaitingBytes, b.usage.waiting >= max(b.options.MemoryLimit, MaxWaitingBytes):
		r.refuse(refuse(NoRoom, "%s %s Too many sends are waiting already (%d bytes on this connection).",
			short, r.stopping(), s.waitingBytes))
		return
	}
	l := s.lines[destination]
	if l == nil {
		l = &line{shortage: short}
		s.lines[destination] = l
		b.lines = append(b.lines, l)
	}
	l.sends = append(l.sends, &r)
	r.countWaiting(size, 1)
	if whenFull.FailAfter > 0 {
		r.timeout = b.after(whenFull.FailAfter, func() { b.timeOut(l, &r) })
	}
}

func (r *send) countWaiting(size int64, sign int) {
	r.session.waitingBytes += int64(sign) * size
	r.session.broker.usage.waiting += int64(sign) * size
	if r.tx != nil {
		r.tx.waiting += sign
	}
}

func (b *Broker) timeOut(l *line, r *send) {
	i := slices.Index(l.sends, r)
	if i < 0 {
		return // admitted while the timer waited for the mutex
	}
	text := "Usage Manager Memory Limit reached. " + r.stopping()
	if l.shortage.resource != memory {
		text += " " + l.shortage.String()
	}
	r.refuse(refuse(NoRoom, "%s", text))
	b.leave(l, i)
	b.hasFreed = true // the next in line may be routed elsewhere
}

// admitWaiting lets waiting sends through while there is room, one from each line in turn.
func (b *Broker) admitWaiting() {
	for stuck := 0; stuck < len(b.lines); {
		l := b.lines[0]
		b.lines = append(b.lines[1:], l)
		if short := b.try(*l.sends[0]); short != nil {
			l.shortage = short
			stuck++
			continue
		}
		b.leave(l, 0)
		stuck = 0
	}
}

// Sender stands for one of a session's producers. The zero value is ready to use.
type Sender struct{ withdrawn bool }

// Withdraw refuses the sender's sends that wait for room, and any that would from now on. It is for a
// producer that will hear no later answer.
func (s *Session) Withdraw(sender *Sender) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	if sender.withdrawn {
		return
	}
	sender.withdrawn = true
	b.dropWaiting(s, func(r *send) bool {
		if r.sender == sender {
			r.refuse(refuse(NoRoom, "the producer closed while its message waited for room"))
		}
		return r.sender == sender
	})
}

// dropWaiting takes those of a session's waiting sends out of line for which drop returns true.
func (b *Broker) dropWaiting(s *Session, drop func(*send) bool) {
	for _, l := range s.lines {
		for i, r := range slices.Backward(l.sends) {
			if drop(r) {
				b.leave(l, i)
			}
		}
	}
	b.hasFreed = true
}

// leave takes a send out of its line, and lets go what was waiting for it.
func (b *Broker) leave(l *line, i int) {
	r := l.sends[i]
	s := r.session
	if i == 0 {
		l.sends[0], l.sends = nil, l.sends[1:]
	} else {
		l.sends = slices.Delete(l.sends, i, i+1)
	}
	if r.timeout != nil {
		r.timeout.Stop()
	}
	r.countWaiting(int64(r.message.Size()), -1)
	if len(l.sends) == 0 {
		delete(s.lines, r.message.Destination)
		b.lines = without(b.lines, l)
	}
	if s.closed {
		return
	}
	if r.tx != nil {
		r.tx.commitIfReady()
	}
	if len(s.lines) == 0 {
		b.pending = append(b.pending, s.whenUnblocked...)
		s.whenUnblocked = nil
	}
}

// The wording of these errors is ActiveMQ's, because applications match on it.

// flooding is in every refusal of a send for lack of room: STOMP has no other sign of one.
const flooding = "to prevent flooding"

func (r *send) stopping() string {
	return fmt.Sprintf("Stopping producer (%s) %s %s.", r.session.id, flooding, r.message.Destination)
}

func (s *shortage) String() string {
	switch s.resource {
	case storeSpace:
		return fmt.Sprintf("Persistent store is Full, %d%% of %d.", s.queue.policy.StorePercent, s.limit)
	case jobSpace:
		return fmt.Sprintf("Job Scheduler Store is Full (100%% of %d).", s.limit)
	case tempSpace:
		return fmt.Sprintf("Temp Store is Full (100%% of %d).", s.limit)
	default:
		return fmt.Sprintf("Usage Manager Memory Limit reached on %s.", s.queue.destination)
	}
}
