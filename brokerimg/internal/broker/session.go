package broker

import (
	"fmt"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Client describes the peer of a connection.
type Client struct {
	// ID must be unique among open sessions. Empty means the session's own id.
	ID       string
	Protocol string
	Address  string

	User, Password string
	// Trusted skips the login and every right. It is for links that this broker dials.
	Trusted bool
	// Token, if set, lets a later connection with the same ID, User and Token take its place. Displaced
	// is then called, and must lead to Close.
	Token     string
	Displaced func()
	// Drop, if set, ends the connection of a client that holds up others. It must lead to Close.
	Drop func(cause error)
}

// Session is one client connection. Closing it undoes all that it left open.
type Session struct {
	broker   *Broker
	id       string
	client   Client
	identity access.Identity
	sent     atomic.Uint64

	// linkFilter is set if the peer is a broker that forwards to this one.
	linkFilter *LinkFilter

	// writable is what has been checked, with the queues that were there and so needed no right to create.
	writable map[message.Destination][]*queue

	gone          chan struct{} // closed with the session
	closed        bool
	consumers     map[*Consumer]struct{}
	transactions  map[*Transaction]struct{}
	temporaries   map[message.Destination]struct{}
	consumerBytes int64
	lastNumber    uint64 // of a consumer or temporary destination

	lines        map[message.Destination]*line
	waitingBytes int64
	// whenUnblocked run once no send is waiting.
	whenUnblocked []func()
	// usedScheduler says that it has scheduled or managed jobs.
	usedScheduler bool
	habit         habit
}

// Connect opens a session.
func (b *Broker) Connect(client Client) (*Session, error) {
	identity, err := b.identify(client)
	if err != nil {
		return nil, err
	}
	client.Password = ""
	b.mu.Lock()
	defer b.unlock()
	b.displace(client)
	if other := b.sessions[client.ID]; other != nil {
		return nil, refuse(InUse, "Broker: %s - Client: %s already connected from %s", b.Name(), client.ID, other.client.Address)
	}
	b.totals.Connections++
	s := &Session{
		broker:       b,
		id:           fmt.Sprintf("%s:%d", b.id, b.totals.Connections),
		identity:     identity,
		client:       client,
		gone:         make(chan struct{}),
		consumers:    map[*Consumer]struct{}{},
		transactions: map[*Transaction]struct{}{},
		temporaries:  map[message.Destination]struct{}{},
		lines:        map[message.Destination]*line{},
	}
	if client.ID == "" {
		s.client.ID = s.id
	}
	b.sessions[s.client.ID] = s
	b.advise(s.advisory(added))
	return s, nil
}

// ClientID returns the client's id, chosen or assigned.
func (s *Session) ClientID() string { return s.client.ID }

// Flush sets the calls made so far in motion. Call it before waiting for input, and after calls from any
// other goroutine. It may sync the journal, and it waits if the disk is far behind.
func (s *Session) Flush() {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	b.flush()
	b.awaitDisk()
}

// Confirm calls done once the session's earlier calls are durable, other than sends that wait for room.
func (s *Session) Confirm(done func()) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	s.answerAfterCommit(done)
}

// Finish is Confirm that also waits for the sends that wait for room or for the job store.
func (s *Session) Finish(done func()) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	done = s.afterJobs(done)
	if len(s.lines) > 0 {
		s.whenUnblocked = append(s.whenUnblocked, done)
	} else {
		s.answerAfterCommit(done)
	}
}

// Close rolls back open transactions, returns unsettled deliveries with one more redelivery counted,
// deletes temporary destinations and drops, unanswered, the sends that wait for room, and answers that
// wait for the job store. When it returns, every other answer has been given, unless the broker has
// stopped. Only Flush and Settle may be called after it.
func (s *Session) Close() {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	if s.closed {
		return
	}
	s.closed = true
	close(s.gone)
	delete(b.temporaryWatchers, s)
	b.dropWaiting(s, func(r *send) bool { return !r.posted || r.tx != nil })
	for tx := range s.transactions {
		tx.undo()
	}
	for c := range s.consumers {
		b.closeConsumer(c, AllSeen)
	}
	for d := range s.temporaries {
		b.deleteTemporary(d)
	}
	b.closeLinks(s)
	delete(b.sessions, s.client.ID)
	b.advise(s.advisory(removed))

	answered := false
	b.afterCommit(func() { answered = true })
	b.regulars.hurried = true
	b.flush()
	for b.seal(); !answered && b.committing; {
		b.committed.Wait()
	}
}

func (s *Session) nextName() string {
	s.lastNumber++
	return fmt.Sprintf("%s:%d", s.id, s.lastNumber)
}
