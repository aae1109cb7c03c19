package broker

import (
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

func TestTopicReachesEachSubscriberThatWantsIt(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("topic://news.eu", "unheard")
		all, red := r.subscribe("topic://news.>,news.eu"), r.subscribe("topic://news.eu", where("color = 'red'"))
		foreign := r.subscribe("topic://news.*", func(s *Subscription) { s.NoLocal = true })
		r.send("topic://news.eu", "1", color("red"))
		r.connect("other").Post(newMessage("topic://news.us", "2"), nil, nil)
		all.consume("1 2")
		red.consume("1")
		foreign.consume("2")
		r.expectEmpty()
	})
}

func TestDurableSubscribersShareOneStoredCopy(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("topic://t", durable("a")).Close(AllSeen)
		r.subscribe("topic://t", durable("b")).Close(AllSeen)
		r.send("topic://t", "1", padded(1<<20))
		assert.Assert(t, r.store.Stats().LiveBytes < 2<<20)
		r.crash()
		r.subscribe("topic://t", durable("a")).consume("1")
		r.confirm()
		r.crash()
		r.subscribe("topic://t", durable("a")).expect("")
		r.subscribe("topic://t", durable("b")).consume("1")
		r.expectEmpty()
	})
}

func TestChangedDurableSubscriptionStartsAfresh(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("topic://t", durable("a")).Close(AllSeen)
		r.send("topic://t", "old", color("red"))
		r.subscribe("topic://t", durable("a"), where("color = 'red'")).expect("")
		r.expectEmpty()
		r.crash()
		r.send("topic://t", "blue", color("blue"))
		r.expectEmpty()
	})
}

func TestWildcardConsumerFindsNewQueues(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("orders.eu", "1")
		in := r.subscribe("orders.*")
		r.send("orders.us", "2")
		r.send("orders.us.late", "3")
		in.expect("1 2")
	})
}

func TestVirtualTopicFeedsExistingQueuesAcrossARestart(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("Consumer.a.VirtualTopic.t").Close(AllSeen)
		r.subscribe("Consumer.b.VirtualTopic.t").Close(AllSeen)
		r.confirm()
		r.crash()
		r.send("topic://VirtualTopic.t", "1")
		r.subscribe("Consumer.late.VirtualTopic.t").expect("")
		r.subscribe("Consumer.a.VirtualTopic.t").consume("1")
		m := r.open(r.subscribe("Consumer.b.VirtualTopic.t").expect("1")[0])
		assert.Equal(t, m.Destination, message.NewQueue("Consumer.b.VirtualTopic.t"))
		assert.Equal(t, m.OriginalDestination, message.NewTopic("VirtualTopic.t"))
	})
}

func TestCompositeDestinations(t *testing.T) {
	in, loop := message.NewQueue("in"), message.NewQueue("loop")
	simulate(t, func(r *rig) {
		audit := r.subscribe("topic://audit")
		r.send("in,topic://audit", "1", color("red"))
		r.send("in", "2")
		r.subscribe("red").expect("1")
		r.subscribe("in").expect("2")
		assert.Equal(t, r.open(audit.expect("1")[0]).Destination, message.NewTopic("audit"))
		assert.ErrorContains(t, r.offer(nil, "loop", "3").err, "more than 8 times")
	}, func(o *Options) {
		o.Composites = []Composite{
			{From: in, To: []Forward{{message.NewQueue("red"), "color = 'red'"}}, KeepUnmatched: true},
			{From: loop, To: []Forward{{Destination: loop}}},
		}
	})
}

func TestTemporaryQueueDiesWithItsSession(t *testing.T) {
	simulate(t, func(r *rig) {
		owner := r.connect("owner")
		d, err := owner.CreateTemporary(message.TempQueue)
		assert.NilError(t, err)
		r.send(d.String(), "1 2")
		owner.Close()
		r.expectEmpty()
		assert.Equal(t, CodeOf(r.offer(nil, d.String(), "3").err), NotFound)
	})
}

func TestAdvisoriesReplayAndFollowConsumersAndConnections(t *testing.T) {
	simulate(t, func(r *rig) {
		consumer := r.subscribe("q")
		master := r.subscribe("topic://ActiveMQ.Advisory.MasterBroker")
		consumers := r.subscribe("topic://ActiveMQ.Advisory.Consumer.Queue.q")
		connections := r.subscribe("topic://ActiveMQ.Advisory.Connection")
		consumer.Close(AllSeen)
		r.connect("visitor").Close()
		r.settle()

		assert.Equal(t, len(master.unread), 1)
		var counts []int64
		for _, d := range consumers.unread {
			counts = append(counts, r.open(d).Property("consumerCount").Int64())
		}
		assert.DeepEqual(t, counts, []int64{1, 0})
		var events []string
		for _, d := range connections.unread {
			body, err := message.DecodeMap(r.open(d).Body)
			assert.NilError(t, err)
			events = append(events, body[0].Name)
		}
		assert.DeepEqual(t, events, []string{"ConnectionInfo", "ConnectionInfo", "RemoveInfo"})
	})
}

// manyQueues returns a composite of count queues.
func manyQueues(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return strings.Join(names, ",")
}
