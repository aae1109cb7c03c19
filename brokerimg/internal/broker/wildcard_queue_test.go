package broker

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const auditPattern = "Consumer.audit.VirtualTopic.shop.>"

func TestWildcardQueueCollectsMatchingVirtualTopics(t *testing.T) {
	simulate(t, func(r *rig) {
		audit := r.subscribe(auditPattern)
		r.send("topic://VirtualTopic.shop.created", "1")
		r.send("topic://VirtualTopic.shop.order.paid", "2")
		r.send("topic://VirtualTopic.stock.created", "unmatched")
		audit.consume("1 2")
		audit.Close(AllSeen)
		r.send("topic://VirtualTopic.shop.shipped", "offline")
		r.crash()

		r.subscribe(">").expect("")
		r.subscribe("Consumer.audit.VirtualTopic.>").expect("")
		r.subscribe(auditPattern).consume("offline")
		assert.ErrorContains(t, r.offer(nil, auditPattern, "direct").err, "wildcards are for consumers")
		r.expectEmpty()
	})
}

func TestOtherPatternsCreateNoQueue(t *testing.T) {
	simulate(t, func(r *rig) {
		for _, pattern := range []string{">", "orders.>", "Consumer.audit.orders.*", "topic://" + auditPattern} {
			r.subscribe(pattern)
		}
		assert.Equal(t, len(r.Stats().Queues), 0)
	})
}

func TestWildcardQueueHasAnIndividualDeadLetterQueue(t *testing.T) {
	simulate(t, func(r *rig) {
		audit := r.subscribe(auditPattern)
		r.send("topic://VirtualTopic.shop.created", "1")
		audit.expect("1")[0].Settle(Rejected, "")
		r.subscribe("ActiveMQ.DLQ.Queue.Consumer.audit.VirtualTopic.shop._").expect("1")
	}, policy(">", func(p *Policy) { p.DeadLetter.Individual = DefaultIndividualDeadLetter() }))
}

func TestWildcardQueueNeedsReadRightOnAllItsTopics(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("Consumer.app.>").Close(AllSeen)
		app := r.asApp("")
		allowed := app.subscribe("Consumer.app.VirtualTopic.open.>")
		existing, missing := app.subscribe("Consumer.app.>"), app.subscribe("Consumer.app.*.secret")
		r.send("topic://VirtualTopic.secret", "secret")
		r.send("topic://VirtualTopic.open.news", "open")
		allowed.expect("open")
		existing.expect("")
		missing.expect("")
	}, guarded(map[string]access.Grants{"Consumer.>": everything, "topic://VirtualTopic.open.>": everything}))
}

func TestPatternsOverlap(t *testing.T) {
	for names, expected := range map[[2]string]bool{
		{"a.*.c", "a.b.*"}: true, {"a.b", "a.b.>"}: true, {"a.>", "*.b.c"}: true,
		{"a.*.c", "a.*.d"}: false, {"a.b", "a.b.*"}: false, {"a.b.c", "a.*"}: false,
	} {
		assert.Equal(t, patternsOverlap(message.NewQueue(names[0]), message.NewQueue(names[1])), expected, "%v", names)
	}
}
