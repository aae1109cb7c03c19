package bridge

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/openwire"
	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// A bench plays both of a relay's peers, and writes down what they see: "1>a" for message 1 published
// with the key a, "ack 1" and "poison 1". Real servers cannot be made to answer at a chosen moment.
type bench struct {
	t     *testing.T
	relay *relay
	stop  context.CancelFunc

	mu         sync.Mutex
	events     []string
	inFlight   []*answer // until the relay takes them
	unanswered []*answer
}

type answer struct {
	given chan struct{}
	err   error
}

func to(key string) *outlet { return &outlet{route: rabbit.Route{Key: key}} }

func withBench(t *testing.T, consumers []consumer, script func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		b := &bench{t: t, stop: stop}
		open := func(context.Context) (publisher, error) { return b, nil }
		b.relay = newRelay(&source{consumers: consumers}, b, open, &condition{log: slog.New(slog.DiscardHandler)})
		go b.relay.run(ctx)
		defer func() { stop(); b.answer(slices.Repeat([]error{amqp.ErrClosed}, len(b.unanswered))...) }()
		script(b)
	})
}

func (b *bench) note(event string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, event)
	return nil
}

func (b *bench) Ack(d *openwire.Delivery, _ func(error)) error { return b.note("ack " + d.ID.Text) }
func (b *bench) Poison(d *openwire.Delivery, _ string, _ func(error)) error {
	return b.note("poison " + d.ID.Text)
}

func (b *bench) Publish(route rabbit.Route, p amqp.Publishing) error {
	a := &answer{given: make(chan struct{})}
	b.mu.Lock()
	b.inFlight, b.unanswered = append(b.inFlight, a), append(b.unanswered, a)
	b.mu.Unlock()
	return b.note(p.MessageId + ">" + route.Key)
}

func (b *bench) Answered() <-chan struct{} { return b.inFlight[0].given }
func (b *bench) Close()                    {}
func (b *bench) Outcome() error {
	a := b.inFlight[0]
	b.inFlight = b.inFlight[1:]
	<-a.given
	return a.err
}

// deliver sends messages whose ids are the words of a list. Those that start with "bin" are not gzip.
func (b *bench) deliver(ids string) *bench {
	for id := range strings.FieldsSeq(ids) {
		m := openwire.Message{Type: openwire.TextMessage, ID: openwire.MessageID{Text: id}}
		if strings.HasPrefix(id, "bin") {
			m.Type = openwire.BytesMessage
		}
		b.relay.arrivals.put(&openwire.Delivery{Message: m})
	}
	return b
}

// answer gives the oldest publications their outcomes.
func (b *bench) answer(outcomes ...error) *bench {
	for _, err := range outcomes {
		synctest.Wait()
		b.mu.Lock()
		a := b.unanswered[0]
		b.unanswered = b.unanswered[1:]
		b.mu.Unlock()
		a.err = err
		close(a.given)
	}
	return b
}

// expect checks all that the relay does before it needs its peers again.
func (b *bench) expect(events string) {
	b.t.Helper()
	time.Sleep(2 * longestPause)
	b.mu.Lock()
	defer b.mu.Unlock()
	assert.Equal(b.t, strings.Join(b.events, ", "), events)
	b.events = nil
}

var confirm error

func TestPipelinesInOrderAndAcknowledgesOnlyWhatEveryOutletHas(t *testing.T) {
	withBench(t, []consumer{to("a"), to("b")}, func(b *bench) {
		b.deliver("1 2 3").expect("1>a")
		b.answer(confirm).expect("1>b")
		b.answer(confirm).expect("2>a, 2>b, 3>a, 3>b, ack 1")
		b.answer(confirm).expect("")
		b.answer(confirm, confirm, confirm).expect("ack 2, ack 3")
	})
}

func TestUnroutableMessageWaitsAloneAndRepeatsNothingElse(t *testing.T) {
	before, after := &rateLog{rate: every(0)}, &rateLog{rate: every(0)}
	withBench(t, []consumer{before, to("a"), to("b"), after}, func(b *bench) {
		b.deliver("1 2 3").answer(confirm, confirm).expect("1>a, 1>b, 2>a, 2>b, 3>a, 3>b, ack 1")
		b.answer(confirm, rabbit.ErrUnroutable, confirm, rabbit.ErrUnroutable).expect("2>b")
		b.deliver("4").answer(rabbit.ErrUnroutable).expect("2>b")
		assert.Equal(t, b.relay.state.waitingFor(), "message 2: unroutable")
		assert.Assert(t, before.messages.Load() == 2 && after.messages.Load() == 1)

		b.answer(confirm).expect("3>b, ack 2")
		b.answer(confirm, confirm, confirm).expect("4>a, ack 3, 4>b, ack 4")
		assert.Equal(t, b.relay.state.waitingFor(), "")
		assert.Assert(t, before.messages.Load() == 4 && after.messages.Load() == 4)
	})
}

func TestLostChannelAndNackAreRepeated(t *testing.T) {
	withBench(t, []consumer{to("a")}, func(b *bench) {
		b.deliver("1 2 3").answer(confirm).expect("1>a, 2>a, 3>a, ack 1")
		b.answer(amqp.ErrClosed, amqp.ErrClosed).expect("2>a")
		b.answer(rabbit.ErrNacked).expect("2>a")
		b.answer(confirm, confirm).expect("3>a, ack 2, ack 3")
	})
}

func TestBadGzipIsDeadLetteredOnceEarlierOutletsHaveIt(t *testing.T) {
	unzip, after := to("unzipped"), &rateLog{rate: every(0)}
	unzip.gzip = true
	withBench(t, []consumer{to("raw"), unzip, to("later"), after}, func(b *bench) {
		b.deliver("bin 2").expect("bin>raw")
		b.answer(confirm).expect("2>raw, poison bin")
		b.answer(confirm, confirm, confirm).expect("2>unzipped, 2>later, ack 2")
		assert.Equal(t, after.messages.Load(), int64(1))
	})
}

func TestMessageThatExpiresBetweenAttemptsIsDeadLettered(t *testing.T) {
	withBench(t, []consumer{to("a")}, func(b *bench) {
		for _, ttl := range []time.Duration{time.Millisecond, time.Hour} {
			b.relay.arrivals.put(&openwire.Delivery{Message: openwire.Message{
				Type: openwire.TextMessage, ID: openwire.MessageID{Text: ttl.String()}, Expiration: time.Now().Add(ttl).UnixMilli(),
			}})
		}
		b.expect("1ms>a")
		b.answer(rabbit.ErrUnroutable).expect("1h0m0s>a, poison 1ms")
		b.answer(confirm).expect("ack 1h0m0s")
	})
}

func TestOnlyTheMessageThatRabbitMQRefusesIsDeadLettered(t *testing.T) {
	tooLarge := &amqp.Error{Code: amqp.PreconditionFailed, Server: true}
	withBench(t, []consumer{to("a")}, func(b *bench) {
		b.deliver("1 2 large 4").answer(confirm).expect("1>a, 2>a, large>a, 4>a, ack 1")
		b.answer(tooLarge, tooLarge, tooLarge).expect("2>a")
		b.answer(confirm, tooLarge).expect("large>a, ack 2, poison large, 4>a")
		b.answer(&amqp.Error{Code: amqp.NotFound, Server: true}).expect("4>a")
	})
}

func TestStoppingSettlesWhatIsInFlightAndPublishesNoMore(t *testing.T) {
	withBench(t, []consumer{to("a")}, func(b *bench) {
		b.deliver("1 2 3").answer(confirm).expect("1>a, 2>a, 3>a, ack 1")
		b.stop()
		b.deliver("4").answer(confirm, amqp.ErrClosed).expect("ack 2")
	})
}
