// Package broker is the protocol-neutral core of mqbroker: destinations, dispatch, transactions,
// redelivery and flow control, over a journal. A protocol package turns frames into calls on a
// Session, and callbacks into frames.
//
//	session, _ := b.Connect(broker.Client{Protocol: "stomp"})
//	session.Send(m, nil, func(err error) { /* queue the reply */ })
//	session.Flush() // before waiting for more input
//
// # Guarantees
//
// Nothing is confirmed, and no message reaches a consumer, until the journal has committed it. All
// that one call changes is one atomic group in the journal.
//
// # Concurrency
//
// One mutex guards all state; parsing, encoding, syncing and socket writes happen outside it. That
// is what makes a transaction or a dead letter move across destinations simple. Every method is safe
// for concurrent use. Callbacks run with the mutex held, in the order that the client should hear of
// them, on any goroutine: they must only queue work, and never block or call the broker.
//
// Calls only record what is to be done. Flush does it, so one sync and one round of dispatch serve
// all the frames that arrived together.
package broker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Broker is one term of an active broker, from its takeover until it is closed or deposed.
type Broker struct {
	options Options
	store   *journal.Writer
	log     *slog.Logger
	id      string // unique to this store and term
	// term ends when the broker closes or fails; its cause says why.
	term context.Context
	end  context.CancelCauseFunc

	mu sync.Mutex
	committer
	topology
	network
	usage     usage
	jobs      jobs
	producers producers
	inspected inspected
	timers    map[*timer]struct{} // those that are set
	// lastID numbers journal records and queue entries alike, so it orders messages.
	lastID   uint64
	sessions map[string]*Session // by client id
	totals   Totals

	deferredExpiries deferredExpiries
	// stalledLetters keeps a full disk from filling the log as well.
	stalledLetters      bool
	watchingSubscribers bool

	// Work for the next advance.
	awake    []*queue    // may have something to dispatch
	watched  []*Consumer // wait to hear that nothing is left for them
	lines    []*line     // sends that wait for room
	hasFreed bool        // a line may be able to move
}

// Open starts serving what was recovered from store. The caller closes the broker, then the store.
func Open(options Options, store *journal.Writer, recovered *Recovery, log *slog.Logger) (*Broker, error) {
	topology, err := newTopology(options)
	if err != nil {
		return nil, err
	}
	b := &Broker{
		options:  options,
		store:    store,
		log:      log,
		id:       fmt.Sprintf("ID:mqbroker-%.12s-%d", store.StoreID(), store.Epoch()),
		topology: topology,
		lastID:   store.LastID(),
		sessions: map[string]*Session{},
		timers:   map[*timer]struct{}{},
	}
	b.term, b.end = context.WithCancelCause(context.Background())
	b.committed.L = &b.mu

	b.mu.Lock()
	defer b.unlock()
	b.adopt(recovered)
	for _, d := range options.Destinations {
		if d.Kind != message.Queue {
			continue // a topic has no state of its own
		}
		if _, err := b.queueNamed(d); err != nil {
			return nil, err
		}
	}
	b.schedulePurge()
	b.startMirror()
	go func() {
		select {
		case <-store.Done():
			b.end(store.Err())
		case <-b.Done():
		}
	}()
	return b, nil
}

// Name returns the configured broker name.
func (b *Broker) Name() string { return b.options.Name }

// Done is closed when the broker has stopped. From then on no callback confirms anything.
func (b *Broker) Done() <-chan struct{} { return b.term.Done() }

// Err says why the broker stopped: journal.ErrDeposed, a storage failure, or context.Canceled after
// Close.
func (b *Broker) Err() error { return context.Cause(b.term) }

func (b *Broker) stopped() bool { return b.term.Err() != nil }

// Close stops the broker and waits for a commit that is under way. Close the sessions first, so that
// their clients hear what was committed.
func (b *Broker) Close() {
	defer b.jobs.mirror.running.Wait()
	b.mu.Lock()
	defer b.unlock()
	b.end(nil)
	for b.committing {
		b.committed.Wait()
	}
	for t := range b.timers {
		t.Stop()
	}
}

// unlock ends an operation: all that it wrote goes to the journal as one atomic group.
func (b *Broker) unlock() {
	b.seal()
	b.mu.Unlock()
}

func (b *Broker) nextID() uint64 {
	b.lastID++
	return b.lastID
}

// nextMessageID names a message that the broker itself sends.
func (b *Broker) nextMessageID() string { return fmt.Sprintf("%s:0:1:%d", b.id, b.nextID()) }

// advance does all the work that needs no disk.
func (b *Broker) advance() {
	for !b.stopped() && (b.hasFreed || len(b.awake) > 0) {
		if b.hasFreed {
			b.hasFreed = false
			b.admitWaiting()
		}
		// Dispatch may wake further queues, so the list can grow.
		for i := 0; i < len(b.awake); i++ {
			q := b.awake[i]
			b.awake[i], q.awake = nil, false
			b.dispatch(q)
		}
		b.awake = b.awake[:0]
	}
	b.notifyWatched()
}

func (b *Broker) wake(q *queue) {
	if !q.awake {
		q.awake = true
		b.awake = append(b.awake, q)
	}
}

func nowMillis() int64 { return time.Now().UnixMilli() }
