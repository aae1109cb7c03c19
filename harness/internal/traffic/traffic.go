// Package traffic drives producers and consumers through a stack, and records
// all that they do in its history.
//
// Clients fail over between nodes by themselves, and repeat a send whose
// outcome is unknown. Consumers lag by a fixed backlog until the drain. Every
// wait ends with an error once the traffic has stopped making progress.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const pollInterval = 5 * time.Millisecond

// Traffic is one running stream.
type Traffic struct {
	Config
	// Stream is the stream's name in the history.
	Stream string

	stack                    *stack.Stack
	sending, receiving       route
	probing, deadLetterRoute route
	recorder                 *history.Recorder
	ledger                   *ledger

	alive      context.Context // Ends with Stop, or with an error that no retry can cure.
	abort      context.CancelCauseFunc
	stopPacing context.CancelFunc
	produced   chan struct{} // Closed when every producer has finished.
	running    sync.WaitGroup
	drained    sync.Once

	startConsumers func() // Acts only once.
	subscriptions  int    // How many there are when all clients are up.
	dials          atomic.Uint64
	blocked        *blockage

	unconfirmedAcks atomic.Bool // A consumer's broker does not reply to acknowledgements.
	unavailable     atomic.Bool // The stream did not resume with all faults healed.
	pacingPaused    atomic.Bool
	burst           burst
	// burstSizes holds, for each node that LoadConsumer has tried, how many messages keep it busy; 0 if it is no consumer.
	burstSizes map[*stack.Node]int

	checkedHeaders []string
	sink           *sinkWatch
	idsAbove       uint64      // The ids count up from the next one.
	idFound        atomic.Bool // IDFrom has found an id.
	declared       sync.Map    // Its keys say what the clients created on the brokers.
}

// Start begins the traffic, and returns when its consumers, unless held, have subscribed.
// Unless it fails, the caller must call Stop.
func Start(ctx context.Context, s *stack.Stack, config Config) (*Traffic, error) {
	config.Receive = config.Receive.or(config.Send)
	if config.Sink != nil {
		config.Backlog = 0 // The user's service sets the pace.
	}
	t := &Traffic{Config: config, Stream: cmp.Or(config.Name, config.Send.Destination.Name), stack: s, recorder: s.Recorder, produced: make(chan struct{})}
	t.burst.wake, t.burstSizes = make(chan struct{}, 1), map[*stack.Node]int{}
	if err := config.validate(); err != nil {
		return nil, t.wrap(err)
	}
	t.checkedHeaders = config.listCheckedHeaders()
	if err := t.declare(); err != nil {
		return nil, t.wrap(err)
	}
	t.alive, t.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	t.ledger = newLedger(config.Backlog, config.subscribers(), func() *history.Period { return t.recorder.Period(history.Held, t.Stream) })

	if err := t.startReceiving(ctx); err != nil {
		t.Stop()
		return nil, t.wrap(err)
	}
	if t.Exclusive {
		t.startProbes()
	}
	t.startProducers()
	return t, nil
}

// declare finds both ends of the stream, and enters it in the history.
func (t *Traffic) declare() (err error) {
	rivals := t.Send
	rivals.Nodes = t.rivals()
	for r, end := range map[*route]End{&t.sending: t.Send, &t.receiving: t.Receive, &t.probing: rivals, &t.deadLetterRoute: t.DeadLettersVia} {
		if *r, err = t.routeTo(end); err != nil {
			return err
		}
	}
	t.sending.options.SendTimeout = t.SendTimeout
	stream := history.Stream{Name: t.Stream, SendTo: t.Send.Destination.String(), Fanout: t.onTopic() || len(t.Subscribers) > 0, Service: t.throughService()}
	if t.Receive.Destination != t.Send.Destination {
		stream.ReceiveFrom = t.Receive.Destination.String()
	}
	if t.Sink != nil {
		stream.ReceiveFrom = t.Sink.Name
	}
	if t.Receive.Nodes.ServesSideBySide() {
		t.recorder.Cluster(t.Receive.Nodes.Names()...)
	}
	return t.stack.AddStream(stream, t.Send.Nodes, t.receivers())
}

func (t *Traffic) startReceiving(ctx context.Context) error {
	if t.Sink != nil {
		if err := t.watchSink(ctx); err != nil {
			return err
		}
	}
	if t.RefuseCompetitors {
		if err := t.detectCompetitor(ctx); err != nil {
			return err
		}
	}
	consumers := t.newConsumers()
	t.subscriptions = len(consumers)
	if where, watched := t.deadLetters(); watched {
		t.subscriptions++
		t.running.Go(func() { t.watchDeadLetters(where) })
	}
	held := t.recorder.Period(history.Held, t.Stream)
	t.startConsumers = sync.OnceFunc(func() {
		held.End()
		for _, c := range consumers {
			t.running.Go(c.run)
		}
	})
	if t.HoldConsumers {
		return nil
	}
	defer t.recorder.Period(history.Idle, t.Stream).End()
	t.startConsumers()
	if err := t.await(ctx, countSubscribed, t.allSubscribed); err != nil {
		return err
	}
	return t.awaitDemand(ctx)
}

func (t *Traffic) startProducers() {
	var pacing context.Context
	pacing, t.stopPacing = context.WithCancel(t.alive)
	ids := make(chan uint64)
	t.running.Go(func() { t.pace(pacing, ids) })

	var producers sync.WaitGroup
	for i := range t.Producers {
		p := &producer{Traffic: t, name: fmt.Sprintf("p%d", i+1), ids: ids}
		producers.Go(p.run)
	}
	t.running.Go(func() {
		producers.Wait()
		if t.alive.Err() == nil {
			t.recorder.Period(history.Idle, t.Stream)
			t.ledger.producersFinished()
			close(t.produced)
		}
	})
}

// paceTick is the shortest pause between sends. Waking for each message would send each in a
// packet and a sync of its own, and take the processor from the stack.
const paceTick = 10 * time.Millisecond

// pace hands out message ids in order, at the configured rate. It does not make
// up for an outage with a burst.
func (t *Traffic) pace(ctx context.Context, ids chan<- uint64) {
	defer close(ids)
	limiter := rate.NewLimiter(rate.Inf, 0)
	if t.Rate != Unlimited {
		limiter = rate.NewLimiter(rate.Limit(t.Rate), max(1, t.Rate/50)) // Two ticks, since timers are coarse.
	}
	for id := uint64(1); id <= uint64(t.Messages) && ctx.Err() == nil; id++ {
		for t.pacingPaused.Load() || !t.burst.acquire() && !limiter.Allow() {
			select {
			case <-time.After(max(paceTick, time.Second/time.Duration(t.Rate))):
			case <-t.burst.wake:
			case <-ctx.Done():
				return
			}
		}
		select {
		case ids <- t.idsAbove + id:
		case <-ctx.Done():
		}
	}
}

// Stop ends all clients at once, without a drain. It may be called again.
func (t *Traffic) Stop() {
	t.abort(errors.New("the traffic has been stopped"))
	t.running.Wait()
}

// Counts says how far the traffic has come.
func (t *Traffic) Counts() Counts { return t.ledger.snapshot().Counts }

// AwaitConfirmed waits until n more sends have been confirmed, or all of a
// limited number of messages have.
func (t *Traffic) AwaitConfirmed(ctx context.Context, n int) error {
	goal := min(t.Counts().Confirmed+n, t.Messages)
	return t.wrap(t.await(ctx, countConfirmed, func(now progress) error {
		// A transaction that was rolled back or cut short is not repeated.
		if now.Confirmed < goal && (t.Transaction == 0 || t.producersFinished(now) != nil) {
			return wait.NotYet("%d of %d sends were confirmed", now.Confirmed, goal)
		}
		return nil
	}))
}

// ConfirmsAcks reports whether the consumers' brokers reply to acknowledgements. It is known once they have subscribed.
func (t *Traffic) ConfirmsAcks() bool { return !t.unconfirmedAcks.Load() }

// ServedBy returns the name of the node that confirmed the latest send.
func (t *Traffic) ServedBy() string { return t.ledger.snapshot().servedBy }

// AwaitBacklog waits until a limited number of messages are all sent, and the
// broker holds only the backlog: all older messages are acknowledged.
func (t *Traffic) AwaitBacklog(ctx context.Context) error {
	if t.Messages == Unlimited {
		return t.wrap(errors.New("the backlog never settles unless the number of messages is fixed"))
	}
	return t.wrap(t.await(ctx, func(now progress) int { return countAnswered(now) + now.Acknowledged }, func(now progress) error {
		if err := t.producersFinished(now); err != nil {
			return err
		}
		if now.backlog > t.Backlog || now.acksInFlight > 0 {
			return wait.NotYet("the backlog is %d, not %d", now.backlog+now.acksInFlight, t.Backlog)
		}
		return nil
	}))
}

func (t *Traffic) allSubscribed(now progress) error {
	if now.subscribed < t.subscriptions {
		return wait.NotYet("%d of %d consumers have subscribed", now.subscribed, t.subscriptions)
	}
	return nil
}

func (t *Traffic) wrap(err error) error {
	if err != nil {
		return fmt.Errorf("traffic on %s: %w", t.Send.Destination, err)
	}
	return nil
}
