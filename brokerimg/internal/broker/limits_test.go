package broker

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

func TestCopiesOfOneSendAreBounded(t *testing.T) {
	simulate(t, func(r *rig) {
		assert.ErrorContains(t, r.offer(nil, manyQueues(200), "1", padded(2<<20)).err, "over the limit of 268435456")
		assert.Equal(t, r.Stats().Messages, int64(0))
		r.send(manyQueues(200), "1")
	})
}

func TestHeavySelectorsCannotTakeAllTheRoom(t *testing.T) {
	simulate(t, func(r *rig) {
		subscribe := func(s *Session, text string) (*Consumer, error) {
			parsed, err := selector.Parse(text, selector.Typed)
			assert.NilError(t, err)
			return s.Subscribe(Subscription{Destination: message.NewQueue("q"), Selector: parsed})
		}
		repeats := func(n int) string { return "REGEX('" + strings.Repeat("a{1000}", n) + "', name)" }
		_, err := subscribe(r.session, repeats(140))
		assert.ErrorContains(t, err, "invalid selector")

		var last *Consumer
		for err = nil; err == nil; {
			var c *Consumer
			if c, err = subscribe(r.session, repeats(10)); err == nil {
				last = c
			}
		}
		assert.ErrorContains(t, err, "the connection's consumers and selectors have their limit")
		_, err = subscribe(r.connect("other"), repeats(10))
		assert.NilError(t, err)
		last.Close(NoneSeen)
		_, err = subscribe(r.session, repeats(10))
		assert.NilError(t, err)
	})
}

func TestOnlyAStalledSubscriberIsDroppedFromAFullBroker(t *testing.T) {
	const megabyte = 1 << 20
	simulate(t, func(r *rig) {
		dropped := map[string]error{}
		subscribe := func(name string) (in *inbox) {
			own := r.session
			defer func() { r.session = own }()
			var err error
			r.session, err = r.Connect(Client{ID: name, Drop: func(cause error) { dropped[name] = cause }})
			assert.NilError(t, err)
			return r.subscribe("topic://news")
		}
		stalled, slow := subscribe("stalled"), subscribe("slow")
		r.send("topic://news", "1 2 3 4", transient, padded(megabyte))
		r.pass(10 * stallPatience)
		assert.Equal(t, len(dropped), 0, "nobody was held up")

		other := r.offer(nil, "q", "waits", transient, padded(megabyte))
		assert.Equal(t, other.err, errUnanswered)
		slow.unread[0].Settle(Accepted, "")
		r.pass(stallPatience)
		assert.Equal(t, len(dropped), 1)
		assert.ErrorContains(t, dropped["stalled"], "topic://news has acknowledged none of its 4 messages")
		stalled.session.Close()
		r.settle()
		assert.NilError(t, other.err)
	}, func(o *Options) { o.MemoryLimit, o.TempLimit = megabyte, 4*megabyte })
}

func TestSubscriberIsKeptOnceTheShortageHasPassed(t *testing.T) {
	const megabyte = 1 << 20
	simulate(t, func(r *rig) {
		own, dropped := r.session, error(nil)
		var err error
		r.session, err = r.Connect(Client{Drop: func(cause error) { dropped = cause }})
		assert.NilError(t, err)
		r.subscribe("topic://news")
		r.session = own
		r.send("topic://news", "1 2", transient, padded(megabyte))
		r.send("q", "3 4", transient, padded(megabyte))
		waiting := r.offer(nil, "other", "5", transient, padded(megabyte))
		assert.Equal(t, waiting.err, errUnanswered)

		r.subscribe("q").unread[0].Settle(Accepted, "")
		r.pass(10 * stallPatience)

		assert.NilError(t, waiting.err)
		assert.NilError(t, dropped)
	}, func(o *Options) { o.MemoryLimit, o.TempLimit = megabyte, 4*megabyte })
}
