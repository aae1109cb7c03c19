package scenarios

import (
	"strconv"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// A witness is a story that lives through each failover of a shared stack.
type witness struct {
	// step runs before each failover, and verify after the last.
	step   func(round int)
	verify func()
}

// The master is killed more often than a message may be redelivered, under all
// the kinds of traffic at once.
func TestJMSAcrossFailovers(t *testing.T) {
	t.Parallel()
	const failovers = maxRedeliveries + 2
	stack := upWithAMQP(t, "messaging")
	pair := stack.Nodes("broker-a", "broker-b")
	witnesses := []witness{wholeTransactions(t, stack, pair)}
	for _, protocol := range servedProtocols(t) {
		witnesses = append(witnesses,
			durableSubscribers(t, stack, pair, protocol),
			prefetchedMessages(t, stack, pair, protocol),
			poisonKeepsItsCount(t, stack, pair, protocol),
			deadLettersAreNotLost(t, stack, pair, protocol))
	}

	for round := range failovers {
		for _, w := range witnesses {
			w.step(round)
		}
		master := pair.Active()
		master.Kill()
		pair.Active()
		master.Start()
	}
	for _, w := range witnesses {
		w.verify()
	}
}

func confirming(n int, traffic *harness.Traffic) func(int) {
	return func(int) { traffic.AwaitConfirmed(n) }
}

// Sends and acknowledgements go in transactions, of which some are rolled back
// and some cut short. Each takes effect whole or not at all.
func wholeTransactions(t *testing.T, stack *harness.Stack, pair harness.Group) witness {
	payments := stack.Traffic(harness.Queue("payments"), harness.Via(pair, harness.STOMP),
		harness.Producers(2), harness.Transactions(5), harness.RollBackEvery(4))
	return witness{step: confirming(40, payments), verify: func() {
		counts := payments.Verify(check.NoDuplicates()).Counts
		assert.Check(t, counts.Refused > 0, "no transaction was rolled back")
	}}
}

// Each durable subscriber gets all that its selector admits, and nothing else.
func durableSubscribers(t *testing.T, stack *harness.Stack, pair harness.Group, protocol client.Protocol) witness {
	prices := stack.Traffic(harness.Topic("prices."+protocol.Name()), harness.Via(pair, protocol), harness.Rate(100),
		harness.Keys("gold", "tin"), harness.Backlog(6),
		harness.Subscriber("archive"), harness.Subscriber("jeweller", "gold"), harness.LiveSubscriber("ticker", "tin"))
	once := check.NoDuplicates()
	if brokerUnderTest(t) == activemq {
		once = check.AtLeastOnce() // It answers a durable subscriber's acknowledgement before it has written it.
	}
	return witness{step: confirming(20, prices), verify: func() {
		prices.AwaitConfirmed(20)
		result := prices.Verify(once, check.InOrder())
		for _, s := range result.Subscriptions {
			if s.Name == "archive" {
				assert.Check(t, s.Owed == result.Counts.Confirmed, "%+v of %+v", s, result.Counts)
			}
		}
		assert.Check(t, len(result.Subscriptions) == 3)
	}}
}

// A consumer that holds messages through every failover has failed none of them.
// They come back flagged, and are not dead-lettered.
func prefetchedMessages(t *testing.T, stack *harness.Stack, pair harness.Group, protocol client.Protocol) witness {
	const held = 3
	queue := harness.Queue("prefetched." + protocol.Name())
	receive := func(flagged bool) inbox {
		in := openSession(t, stack, pair.Active(), protocol).subscribe(queue)
		for n := range held {
			d := in.expect(strconv.Itoa(n))
			if brokerUnderTest(t) == mqbroker { // ActiveMQ forgets the flag unless told to store it.
				assert.Check(t, d.Redelivered == flagged, "message %d of %s", n, queue)
			}
		}
		return in
	}
	s := openSession(t, stack, pair.Active(), protocol)
	for n := range held {
		s.send(queue, persistent(strconv.Itoa(n)))
	}
	return witness{step: func(round int) { receive(round > 0) }, verify: func() {
		in := receive(true)
		in.expectNoMore()
		in.subscribe(deadLettersOf(queue)).expectNoMore()
	}}
}

// A message is rejected before some failovers and merely held during another.
// Only the rejections count, and none is forgotten.
func poisonKeepsItsCount(t *testing.T, stack *harness.Stack, pair harness.Group, protocol client.Protocol) witness {
	const heldRound = 1
	queue := harness.Queue("poison." + protocol.Name())
	openSession(t, stack, pair.Active(), protocol).send(queue, persistent("poison"))
	step := func(round int) {
		s := openSession(t, stack, pair.Active(), protocol)
		delivery := s.subscribe(queue).expect("poison")
		if round != heldRound {
			s.reject(delivery)
		}
	}
	return witness{step: step, verify: func() {
		s := openSession(t, stack, pair.Active(), protocol)
		letters := s.subscribe(deadLettersOf(queue))
		letters.expect("poison")
		letters.expectNoMore()
		s.subscribe(queue).expectNoMore()
	}}
}

// Some messages are poison, and the rest may expire. Each is consumed or seen as a dead letter.
func deadLettersAreNotLost(t *testing.T, stack *harness.Stack, pair harness.Group, protocol client.Protocol) witness {
	poisoned, perishable := harness.Queue("poisoned."+protocol.Name()), harness.Queue("perishable."+protocol.Name())
	jobs := stack.Traffic(poisoned, harness.Via(pair, protocol), harness.Rate(50),
		harness.PoisonEvery(10), harness.DeadLetters(deadLettersOf(poisoned)))
	quotes := stack.Traffic(perishable, harness.Via(pair, protocol), harness.Rate(50),
		harness.TimeToLive(time.Second), harness.DeadLetters(deadLettersOf(perishable)), harness.HoldConsumers())
	return witness{step: confirming(10, jobs), verify: func() {
		counts := jobs.Verify(check.AllowDeadLetters(), check.NoDuplicates()).Counts
		assert.Check(t, counts.DeadLettered == counts.Confirmed/10, "%+v", counts)
		assert.Check(t, quotes.Verify().Counts.Expired > 0, "nothing expired")
	}}
}
