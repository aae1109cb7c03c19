package broker

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const dlq = "ActiveMQ.DLQ"

func TestFailedMessageReturnsSixTimesAheadOfTheRest(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "poison next", transient)
		in := r.subscribe("q", prefetch(1))
		for want := "poison"; want != "poison'''''''"; want += "'" {
			in.expect(want)[0].Settle(Failed, "boom")
		}
		in.consume("next")
		r.crash()

		letter := r.open(r.subscribe(dlq).expect("poison")[0])
		assert.Equal(t, letter.OriginalDestination, message.NewQueue("q"))
		assert.Equal(t, letter.Property("originalDeliveryMode").String(), "NON_PERSISTENT")
		assert.Equal(t, letter.Property("dlqDeliveryFailureCause").String(), "Delivery[7] exceeds redelivery policy limit:6, cause:boom")
	})
}

func TestBackOffAndCountSurviveCrashes(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "poison")
		in, want := r.subscribe("q"), "poison"
		for _, delay := range []time.Duration{10 * time.Second, 30 * time.Second, time.Minute} {
			in.expect(want)[0].Settle(Rejected, "")
			due := time.Now().Add(delay)
			r.confirm()
			r.crash()
			in, want = r.subscribe("q"), want+"'"
			r.pass(time.Until(due) - time.Millisecond)
			in.expect("")
			r.pass(time.Millisecond)
		}
		in.expect("poison'''")[0].Settle(Rejected, "")
		r.subscribe("dead.q").consume("poison")
		r.expectEmpty()
	}, func(o *Options) {
		o.Redelivery = &Redelivery{Policies: []RedeliveryPolicy{
			{Pattern: message.NewQueue(">"), Maximum: 3, InitialDelay: 10 * time.Second, Multiplier: 3, MaxDelay: time.Minute},
		}}
	}, policy("q", func(p *Policy) {
		p.DeadLetter.Individual = &IndividualDeadLetter{ForQueues: DeadLetterName{Prefix: "dead."}}
	}))
}

func TestCrashesFlagMessagesButUseUpNoTries(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1")
		r.send("untouched", "2")
		r.subscribe("q").expect("1")
		for range 10 {
			r.crash()
			r.subscribe("q").expect("1'")
		}
		r.crash()
		r.send("q", "new")
		r.crash()
		r.subscribe("q").expect("1' new")
		r.subscribe("untouched").expect("2")
	})
}

// loseConnection delivers the queue "q" to a new session, in a transaction if isTransacted, and closes it.
func (r *rig) loseConnection(expected string, isTransacted bool) {
	r.Helper()
	worker := *r
	worker.session = r.connect("")
	deliveries := worker.subscribe("q", prefetch(1)).expect(expected)
	if isTransacted {
		worker.begin().Accept(deliveries[0])
	}
	worker.session.Close()
}

func TestLostConnectionsRaiseTheCountAndDeadLetterNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "poison")
		for count := range 10 {
			r.loseConnection("poison"+strings.Repeat("'", count), count%2 == 0)
		}
		in := r.subscribe("q")
		in.expect("poison" + strings.Repeat("'", 10))[0].Settle(Failed, "")
		in.expect("poison" + strings.Repeat("'", 11))
		r.crash()
		r.subscribe("q").expect("poison'")
		r.subscribe(dlq).expect("")
	})
}

func TestRedeliveryPolicyCountsLostConnections(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "poison waiting")
		r.loseConnection("poison", false)
		r.loseConnection("poison'", false)
		for _, d := range r.subscribe("q").expect("poison'' waiting") {
			d.Settle(Rejected, "")
		}
		r.subscribe(dlq).expect("poison")
	}, func(o *Options) {
		o.Redelivery = &Redelivery{Policies: []RedeliveryPolicy{{Pattern: message.NewQueue(">"), Maximum: 2}}}
	})
}

func TestRejectedDeadLetterStays(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send(dlq, "1")
		in := r.subscribe(dlq)
		in.expect("1")[0].Settle(Rejected, "")
		r.pass(retryDelay)
		in.expect("1'")
	})
}

func TestTopicMessageIsDeadLetteredOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		subscribers := []*inbox{r.subscribe("topic://t"), r.subscribe("topic://t", durable("a")), r.subscribe("topic://t", durable("b"))}
		r.send("topic://t", "1")
		for _, in := range subscribers {
			in.expect("1")[0].Settle(Rejected, "")
		}
		r.subscribe(dlq).consume("1")
		r.expectEmpty()
	})
}

func TestExpiryNeedsNoConsumer(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "late", lasting(time.Hour))
		r.send("q", "soon", lasting(time.Minute))
		r.send("q", "never")
		r.crash()
		r.send("q", "dropped", lasting(time.Second), transient)
		letters, advisories := r.subscribe(dlq), r.subscribe("topic://ActiveMQ.Advisory.Expired.Queue.q")
		r.pass(time.Minute)
		letter := r.open(letters.expect("soon")[0])
		assert.Assert(t, is.Contains(letter.Property("dlqDeliveryFailureCause").String(), "Message Expired"))
		assert.Equal(t, letter.Expiration, int64(0))
		assert.Equal(t, len(advisories.unread), 2)
		r.subscribe("q").expect("late never")
	})
}

func TestExpiredMessageIsNeverDelivered(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "stale", lasting(time.Second))
		r.send("q", "fresh")
		r.pass(time.Second)
		assert.Equal(t, r.Stats().Queues[0].Expired, uint64(0))
		r.subscribe("q").expect("fresh")
		r.subscribe(dlq).expect("stale")
	}, policy("q", func(p *Policy) { p.ExpiryPeriod = 0 }))
}

func TestSubscribersNameCannotSteerItsDeadLetters(t *testing.T) {
	simulate(t, func(r *rig) {
		subscriber := r.subscribe("topic://t", durable("d.*.>,secret"))
		r.send("topic://t", "1")
		subscriber.expect("1")[0].Settle(Rejected, "")
		r.subscribe("ActiveMQ.DLQ.Topic.t.rig:d._.__secret").expect("1")
		r.subscribe("secret").expect("")
	}, policy(">", func(p *Policy) {
		p.DeadLetter.Individual = DefaultIndividualDeadLetter()
		p.DeadLetter.Individual.PerSubscriber = true
	}))
}
