package amqp_test

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

func TestConfirmedSendsAndAcknowledgementsSurviveARestart(t *testing.T) {
	b := servertest.Start(t)
	c := connect(t, b)
	c.send("q", text("1"), text("2"))
	c.consume(c.receiver("q", &amqp.ReceiverOptions{SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()}), "1")
	assert.Equal(t, b.Stats().Messages, int64(1))
	b.Restart()
	c = connect(t, b)
	in := c.receiver("queue://q", nil)
	c.consume(in, "2")
	assert.NilError(t, in.Close(c.ctx))
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestManyMessagesKeepTheirOrder(t *testing.T) {
	const count = 5000 // past a producer's credit, and past what a consumer takes ahead
	b := servertest.Start(t)
	c := connect(t, b)
	sender := c.sender("q", &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeSettled.Ptr()})
	var bodies []string
	for i := range count {
		bodies = append(bodies, strconv.Itoa(i))
		assert.NilError(t, sender.Send(c.ctx, text(bodies[i]), nil))
	}
	c.consume(c.receiver("q", &amqp.ReceiverOptions{Credit: 2 * count}), bodies...)
	awaitMessages(b, 0)
}

func TestLargeMessageSpansFrames(t *testing.T) {
	c := connectWith(t, servertest.Start(t), amqp.ConnOptions{MaxFrameSize: 100 << 10})
	body := bytes.Repeat([]byte("0123456789"), 300_000)
	c.send("q", amqp.NewMessage(body))
	assert.Assert(t, bytes.Equal(c.receive(c.receiver("q", nil)).GetData(), body))
}

func TestOutcomes(t *testing.T) {
	b := servertest.Start(t)
	c := connect(t, b)
	c.send("q", text("poison"), text("rejected"), text("undeliverable"))
	in := c.receiver("q", &amqp.ReceiverOptions{Credit: -1})
	next := func() *amqp.Message {
		assert.NilError(t, in.IssueCredit(1))
		return c.receive(in)
	}
	assert.NilError(t, in.ReleaseMessage(c.ctx, next()))
	assert.NilError(t, in.ModifyMessage(c.ctx, next(), nil))
	for count := range uint32(7) {
		m := next()
		assert.Equal(t, m.Value, "poison")
		assert.Equal(t, m.Header.DeliveryCount, count)
		assert.NilError(t, in.ModifyMessage(c.ctx, m, &amqp.ModifyMessageOptions{DeliveryFailed: true}))
	}
	assert.NilError(t, in.RejectMessage(c.ctx, next(), &amqp.Error{Condition: "app:bad", Description: "no price"}))
	assert.NilError(t, in.ModifyMessage(c.ctx, next(), &amqp.ModifyMessageOptions{UndeliverableHere: true}))

	letters := c.receiver("ActiveMQ.DLQ", &amqp.ReceiverOptions{Credit: 10})
	c.consume(letters, "poison")
	letter := c.receive(letters)
	assert.Equal(t, letter.ApplicationProperties["dlqDeliveryFailureCause"], "Rejected by the consumer, cause:app:bad: no price")
	assert.Equal(t, letter.ApplicationProperties["originalDestination"], "queue://q")
	c.consume(letters, "undeliverable")
}

func TestWhatUnsettledMessagesComeBackAs(t *testing.T) {
	for name, test := range map[string]struct {
		defaultOutcome wire.State
		leave          func(*raw)
		count          uint32
	}{
		"detach":  {leave: func(r *raw) { r.detach(0, true) }},
		"end":     {leave: func(r *raw) { r.write(&wire.Ending{Frame: wire.EndFrame}) }},
		"close":   {leave: func(r *raw) { r.write(&wire.Ending{Frame: wire.CloseFrame}) }},
		"settle":  {leave: func(r *raw) { r.dispose(0, true, wire.State{}) }},
		"drop":    {leave: func(r *raw) { _ = r.socket.Close() }, count: 1},
		"failed":  {wire.State{Outcome: wire.Modified, Failed: true}, func(r *raw) { r.detach(0, true) }, 1},
		"no loss": {wire.State{Outcome: wire.Accepted}, func(r *raw) { r.detach(0, true) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := servertest.Start(t)
			c, r := connect(t, b), openRaw(t, b, "")
			c.send("q", text("1"))
			r.consumer(0, wire.Terminus{Address: "q", DefaultOutcome: test.defaultOutcome}, 1)
			r.receive()
			test.leave(r)
			assert.Equal(t, c.receive(c.receiver("q", nil)).Header.DeliveryCount, test.count)
		})
	}
}

func TestPresettledConsumerAndBrowser(t *testing.T) {
	b := servertest.Start(t)
	c, r := connect(t, b), openRaw(t, b, "")
	c.send("q", text("1"))
	r.consumer(0, wire.Terminus{Address: "q", DistributionMode: "copy"}, 5)
	id, m := r.receive()
	assert.Equal(t, m.Value, "1")
	r.dispose(id, true, wire.State{Outcome: wire.Accepted})
	r.detach(0, true)

	in := c.receiver("q", &amqp.ReceiverOptions{RequestedSenderSettleMode: amqp.SenderSettleModeSettled.Ptr()})
	assert.Equal(t, c.receive(in).Value, "1")
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestFiltersAndOptions(t *testing.T) {
	b := servertest.Start(t)
	c := connect(t, b)
	priced := func(price int32) *amqp.Message {
		m := text(strconv.Itoa(int(price)))
		m.ApplicationProperties = map[string]any{"price": price}
		return m
	}
	selecting := func(selector string) *amqp.ReceiverOptions {
		return &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(selector)}}
	}
	c.send("q", priced(5), priced(50))
	c.consume(c.receiver("q", selecting("price > 10")), "50")
	_, err := c.NewReceiver(c.ctx, "q", selecting("price >"))
	assertRefused(t, err, amqp.ErrCondInvalidField, "selector")
	_, err = c.NewReceiver(c.ctx, "q?consumer.colour=red", nil)
	assertRefused(t, err, amqp.ErrCondInvalidField, "consumer.colour")
	_, err = c.NewSender(c.ctx, "q.>", nil)
	assertRefused(t, err, amqp.ErrCondInvalidField, "wildcards")

	c.receiver("p", nil)
	preferred := c.receiver("p?consumer.exclusive=true", nil)
	c.send("p", text("1"), text("2"))
	c.consume(preferred, "1", "2")

	others := c.receiver("topic://t", &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewLinkFilter("no-local", 0x468c00000003, "on")}})
	c.send("topic://t", text("own"))
	connect(t, b).send("topic://t", text("other"))
	c.consume(others, "other")
}

func TestRequestAndReplyThroughADynamicNode(t *testing.T) {
	b := servertest.Start(t)
	asker, server := connect(t, b), connect(t, b)
	replies := asker.receiver("", &amqp.ReceiverOptions{DynamicAddress: true})
	relay := server.sender("", nil)
	reply := textTo(replies.Address(), "pong")
	assert.NilError(t, relay.Send(server.ctx, reply, nil))
	asker.consume(replies, "pong")

	assert.NilError(t, replies.Close(asker.ctx))
	assertRefused(t, relay.Send(server.ctx, reply, nil), amqp.ErrCondNotFound, "temp-queue://")
	assertRefused(t, relay.Send(server.ctx, text("lost"), nil), "failed", "Missing to field")

	topic := asker.sender("", &amqp.SenderOptions{DynamicAddress: true, TargetCapabilities: []string{"temporary-topic"}})
	assert.Assert(t, bytes.HasPrefix([]byte(topic.Address()), []byte("temp-topic://")), topic.Address())
}

func TestDurableSubscription(t *testing.T) {
	b := servertest.Start(t)
	r := openRaw(t, b, "app")
	r.consumer(0, wire.Terminus{Address: "topic://t", Durability: 1, SelectorKey: "s", Selector: "JMSPriority = 4"}, 0)
	r.detach(0, false)
	connect(t, b).send("topic://t", text("kept"))
	b.Restart()

	r = openRaw(t, b, "app")
	lookUp := wire.Attach{Name: "in", Role: wire.Receiver}
	source := r.attach(lookUp).Source
	assert.Equal(t, source.Address, "topic://t")
	assert.Equal(t, source.Selector, "JMSPriority = 4")
	r.write(&wire.Flow{IncomingWindow: wide, Handle: wire.Some(0), Credit: wire.Some(1)})
	_, m := r.receive()
	assert.Equal(t, m.Value, "kept")

	r.detach(0, true)
	assert.Assert(t, r.attach(lookUp).Source == nil)
	assertError(t, r.awaitDetach(), wire.NotFound, "Unknown subscription link: in")
}

func TestScheduledMessageWaits(t *testing.T) {
	c := connect(t, servertest.Start(t))
	never, soon := text("never"), text("soon")
	never.Annotations = amqp.Annotations{"x-opt-delivery-time": time.Now().Add(time.Hour).UnixMilli()}
	soon.Annotations = amqp.Annotations{"x-opt-delivery-delay": int64(1)}
	c.send("q", never, soon)
	c.consume(c.receiver("q", nil), "soon")
}
