package broker

import (
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

// send is a producer's request.
type send struct {
	session *Session
	message *message.Message
	tx      *Transaction
	done    func(error)
	// posted says that the producer does not wait to hear of success.
	posted bool
	tried  func() // may be nil
	// patient sends wait for room whatever the policy says.
	patient bool
	guard   guard   // may be nil
	sender  *Sender // may be nil
	timeout *timer  // while it waits for room
}

// guard makes a send that may be repeated take effect once.
type guard interface {
	// isRepeat is asked before the send waits, and when its turn has come. A repeat is confirmed and dropped.
	isRepeat() bool
	// note is called as the send is carried out, so what it writes is in the same atomic group.
	note()
	// revoke undoes note, for a send outside a transaction whose effect is withdrawn.
	revoke()
}

// Send takes over m and sends it to m.Destination, in tx unless that is nil. done gets nil once the
// message is safe, or is part of tx; or an *Error. Any other error, which only a scheduled send can
// get, leaves the outcome unknown. While there is no room the send waits, behind it this session's
// later sends to the same destination, and nothing else.
func (s *Session) Send(m *message.Message, tx *Transaction, done func(error)) {
	s.submit(send{session: s, message: m, tx: tx, done: done})
}

// Post is Send for a producer that asked for no confirmation: only a refusal is reported. Such a
// producer cannot know that its message waits for room, so the message goes on waiting after the
// session has closed.
func (s *Session) Post(m *message.Message, tx *Transaction, refused func(error)) {
	s.submit(send{session: s, message: m, tx: tx, done: refused, posted: true})
}

func (s *Session) submit(request send) {
	s.stamp(request.message)
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	b.admit(request)
}

func (b *Broker) admit(request send) {
	if err := request.check(); err != nil {
		request.refuse(err)
		return
	}
	// A repeat has taken effect, so it must not risk the refusal that waiting can end in.
	if l := request.session.lines[request.message.Destination]; l != nil && !request.isRepeat() {
		b.wait(request, l.shortage)
	} else if short := b.try(request); short != nil {
		b.adviseFull(short)
		b.wait(request, short)
	}
}

// CheckDestination returns the error that any send to d would get, and creates d if it is a queue.
func (s *Session) CheckDestination(d message.Destination) error {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	if err := s.checkWrite(d); err != nil {
		return err
	}
	if scheduler.IsManagement(d) {
		return b.checkScheduler()
	}
	_, err := b.route(nil, &message.Message{Destination: d}, s)
	return err
}

func (s *Session) stamp(m *message.Message) {
	if m.ID == "" {
		var buffer [96]byte
		m.ID = string(strconv.AppendUint(append(append(buffer[:0], s.id...), ":1:"...), s.sent.Add(1), 10))
	}
	if m.Timestamp == 0 {
		m.Timestamp = nowMillis()
	}
	if s.broker.options.StampUser && !s.client.Trusted && m.UserID != s.identity.Name {
		m.UserID, m.Rewritten = s.identity.Name, true
	}
	m.Priority = min(m.Priority, message.MaxPriority)
	m.Expiration = max(m.Expiration, 0)
}

func (r *send) check() error {
	if r.tx != nil {
		if err := r.tx.checkOpen(); err != nil {
			return err
		}
	}
	// A repeat has taken effect, so a refusal would be untrue even if the right has gone since.
	if err := r.session.checkWrite(r.message.Destination); err != nil && !r.isRepeat() {
		return err
	}
	return nil
}

// refuse answers with err. A transaction that has lost a send can no longer commit.
func (r *send) refuse(err error) {
	r.session.broker.totals.Refused++
	if CodeOf(err) == NoRoom && !strings.Contains(err.Error(), flooding) {
		err = refuse(NoRoom, "%v. %s", strings.TrimSuffix(err.Error(), "."), r.stopping())
	}
	if r.tx != nil {
		r.tx.doom(err)
	}
	r.done(err)
}

// try carries out or refuses the send, unless it has to wait; then it returns the reason.
func (b *Broker) try(r send) *shortage {
	var short *shortage
	switch {
	case r.message.Forwarding == nil && isForScheduler(r.message): // what a link forwards has had its wait
		short = b.trySchedule(r)
	case r.isRepeat():
		r.confirm()
	default:
		short = b.tryPlace(r)
	}
	if short == nil && r.tried != nil {
		r.tried()
	}
	return short
}

func (b *Broker) tryPlace(r send) *shortage {
	var buffer [1]placement
	placements, err := b.route(buffer[:0], r.message, r.session)
	if err != nil {
		r.refuse(err)
		return nil
	}
	if short := b.shortageFor(placements); short != nil {
		return short
	}
	if r.tx != nil {
		err = r.tx.add(r.message, placements)
	} else if err = b.reserve(placements); err == nil {
		b.placeAll(placements)
	}
	if err != nil {
		r.refuse(err)
		return nil
	}
	r.note()
	r.confirm()
	return nil
}

func (r *send) isRepeat() bool { return r.guard != nil && r.guard.isRepeat() }

func (r *send) note() {
	if r.guard != nil {
		r.guard.note()
	}
}

func (r *send) confirm() {
	switch done := r.done; {
	case r.posted:
	case r.tx != nil:
		done(nil) // promises nothing yet, so it need not wait for the disk
	default:
		r.session.answerAfterCommit(func() { done(nil) })
	}
}

func (b *Broker) placeAll(placements []placement) {
	for _, p := range placements {
		b.place(p)
	}
}

// reserve makes sure that the disk has space for the placements.
func (b *Broker) reserve(placements []placement) error {
	return b.reserveBytes(b.countJournalBytes(placements))
}

// countJournalBytes returns an upper bound of what placeAll writes for the placements.
func (b *Broker) countJournalBytes(placements []placement) int {
	bytes := 0
	for _, p := range placements {
		// Whether each of several will be cached is not known until those before it are placed.
		if len(placements) > 1 || p.isStored() || !b.shouldCache(p) {
			bytes += p.message.Size() + len(p.message.Destination.Name) + len(p.queues)*indexBytes
		}
	}
	return bytes
}

func (b *Broker) reserveBytes(bytes int) error { return b.checkDiskSpace(b.store.Reserve, bytes) }

// reserveMove is reserveBytes for a stored message on its way to a consumer: a dead letter or a due job.
// It succeeds on a disk that refuses sends, since consuming that message is what frees the disk.
func (b *Broker) reserveMove(bytes int) error { return b.checkDiskSpace(b.store.ReserveMove, bytes) }

func (b *Broker) checkDiskSpace(reserve func(bytes int) error, bytes int) error {
	if bytes == 0 {
		return nil
	}
	if err := reserve(b.opBytes + bytes); err != nil {
		b.watchSubscribers()
		return refuse(NoRoom, "Persistent store is Full: %v", err)
	}
	return nil
}
