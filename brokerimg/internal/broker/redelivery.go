package broker

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// defaultRetries applies to failed deliveries that no configured policy covers.
var defaultRetries = RedeliveryPolicy{Maximum: DefaultRedeliveryPolicy().Maximum}

// fail handles a delivery that a consumer failed or rejected: it comes back, or is dead-lettered.
func (b *Broker) fail(d *Delivery, outcome Outcome, cause string) {
	q, id, e := d.queue, d.id, d.entry
	if q.deleted {
		b.discard(q, id, e)
		return
	}
	m := b.mustLoad(q, id, &e)
	if m == nil {
		return
	}
	e.flags |= seen
	policy, discard := b.redeliveryFor(m.Destination, outcome)
	attemptCount := e.attemptCount()
	if policy == &defaultRetries {
		// ActiveMQ has no such limit, so a message that was only prefetched must not come closer to it.
		attemptCount = int(e.failures)
	}
	switch {
	case policy != nil && (policy.Maximum < 0 || attemptCount < policy.Maximum):
		e.countFailure()
		b.redeliver(q, id, e, m, policy.jittered(attemptCount+1))
	case discard:
		b.discard(q, id, e)
	default:
		b.retire(q, id, e, m, rejectedLetter, failureCause(policy, attemptCount+1, cause))
	}
}

func (e *entry) countFailure() { e.failures = uint16(min(int(e.failures)+1, math.MaxUint16)) }

// attemptCount counts the deliveries that ended in a failure or a lost connection.
func (e *entry) attemptCount() int { return int(e.failures) + int(e.lostConnections) }

// countLostConnection applies to every delivery that a connection held, since any of them may be what
// crashed the client. As in ActiveMQ, that alone dead-letters nothing: a redelivery policy acts on the count.
func (e *entry) countLostConnection() {
	e.lostConnections = min(e.lostConnections, math.MaxUint16-1) + 1
}

// redeliveryFor returns the policy for a failure, if it has one, and whether the message is dropped
// instead of dead-lettered when it has no tries left.
func (b *Broker) redeliveryFor(d message.Destination, outcome Outcome) (policy *RedeliveryPolicy, discard bool) {
	plugin := b.options.Redelivery
	if plugin != nil {
		pattern := func(p *RedeliveryPolicy) message.Destination { return p.Pattern }
		if policy := mostSpecific(plugin.Policies, pattern, d); policy != nil {
			return policy, plugin.DiscardExhausted
		}
	}
	if outcome == Failed {
		policy = &defaultRetries
	}
	return policy, plugin != nil && plugin.DiscardUnmatched
}

func (p RedeliveryPolicy) jittered(n int) time.Duration {
	return time.Duration(float64(p.delay(n)) * (1 + p.Jitter*(2*rand.Float64()-1)))
}

// redeliver journals the entry's new count, and makes it ready again after the delay.
func (b *Broker) redeliver(q *queue, id uint64, e entry, m *message.Message, delay time.Duration) {
	// On a full disk the count lives only in memory. That loses nothing but the count.
	if e.is(stored) && b.store.Reserve(b.opBytes+int(e.size)) == nil {
		var notBefore int64
		if delay > 0 {
			notBefore = nowMillis() + delay.Milliseconds()
		}
		b.putEntry(q, id, e, notBefore, m)
	}
	if delay > 0 {
		b.afterCommit(func() { b.enqueueAfter(delay, q, id, e) })
		return
	}
	// No consumer may see a count that a crash could take back, and no later message may overtake.
	b.enqueue(q, id, e)
	b.afterCommit(b.hold(q))
}

func failureCause(policy *RedeliveryPolicy, deliveries int, given string) string {
	cause := "Rejected by the consumer"
	if policy != nil {
		cause = fmt.Sprintf("Delivery[%d] exceeds redelivery policy limit:%d", deliveries, policy.Maximum)
	}
	const maxCauseRunes = 1024
	if given != "" {
		cause += fmt.Sprintf(", cause:%.*s", maxCauseRunes, given)
	}
	return cause
}
