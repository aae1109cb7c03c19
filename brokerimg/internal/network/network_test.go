package network_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"go.uber.org/goleak"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const orders, news = "/queue/orders", "/topic/news"

// node is a broker behind a relay, which gives it an address before it starts and across restarts.
type node struct {
	*servertest.Broker
	t     *testing.T
	relay net.Listener

	mu     sync.Mutex
	target string
	// cutAfter, if set, says after how many bytes each direction of a connection is cut.
	cutAfter func() int64
}

func newNode(t *testing.T) *node {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	n := &node{t: t, relay: relay}
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := relay.Accept(); err == nil; client, err = relay.Accept() {
			running.Go(func() { n.pass(client) })
		}
	})
	t.Cleanup(func() {
		_ = relay.Close()
		running.Wait()
	})
	return n
}

func (n *node) pass(client net.Conn) {
	defer client.Close()
	n.mu.Lock()
	target, limits := n.target, [2]int64{1 << 62, 1 << 62}
	if n.cutAfter != nil {
		limits = [2]int64{n.cutAfter(), n.cutAfter() / 20}
	}
	n.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var copies sync.WaitGroup
	for i, ends := range [][2]net.Conn{{server, client}, {client, server}} {
		copies.Go(func() {
			_, _ = io.CopyN(ends[0], ends[1], limits[i])
			_, _ = client.Close(), server.Close()
		})
	}
	copies.Wait()
}

func (n *node) start(adjust ...func(*config.Config)) *node {
	n.Broker = servertest.Start(n.t, adjust...)
	n.point()
	return n
}

func (n *node) restart() {
	n.Restart()
	n.point()
}

func (n *node) point() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.target = n.Addr
}

func linkTo(peer *node, adjust ...func(*network.Connector)) func(*config.Config) {
	return func(c *config.Config) {
		connector := network.DefaultConnector()
		connector.Name, connector.Addresses = fmt.Sprint("link", len(c.Network)), []string{peer.relay.Addr().String()}
		for _, change := range adjust {
			change(&connector)
		}
		c.Network = append(c.Network, connector)
	}
}

func duplex(c *network.Connector)          { c.Duplex = true }
func reach(n int) func(*network.Connector) { return func(c *network.Connector) { c.Reach = n } }

// awaitDemand waits until the node has heard of so many consumers and subscriptions, over each link.
func (n *node) awaitDemand(count int) {
	n.t.Helper()
	n.Await("demand", func(s broker.Stats) bool { return s.RemoteDemands == count })
}

func (n *node) awaitMessages(count int64) {
	n.t.Helper()
	n.Await(fmt.Sprint(count, " messages"), func(s broker.Stats) bool { return s.Messages == count })
}

func consume(t *testing.T, c *servertest.STOMP, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		m := c.Receive()
		assert.Equal(t, string(m.Body), body)
		c.Ack(m)
	}
}

func TestQueueIsForwardedOnDemandAndBySelector(t *testing.T) {
	b := newNode(t).start()
	a := newNode(t).start(linkTo(b))
	producer, consumer := a.STOMP(), b.STOMP()
	producer.Send(orders, "blue", "color", "blue")
	producer.Send(orders, "red", "color", "red")
	consumer.Subscribe("/queue/>", "selector", "color = 'red'")
	consume(t, consumer, "red")
	a.awaitMessages(1)
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestEachMessageArrivesOnceThroughCutsAndRestarts(t *testing.T) {
	const count = 1500
	random := rand.New(rand.NewPCG(1, 1))
	b := newNode(t)
	b.cutAfter = func() int64 { return 2000 + random.Int64N(60_000) }
	b.start()
	a := newNode(t).start(linkTo(b, func(c *network.Connector) {
		c.Window, c.Filter.Static = 100, []message.Destination{message.NewQueue("orders")}
	}))
	for round := range 3 {
		producer := a.STOMP()
		for i := range count / 3 {
			producer.Write(frame.SEND, strconv.Itoa(round*count/3+i), frame.Destination, orders)
		}
		producer.Do(frame.DISCONNECT)
		[]*node{a, b}[round%2].restart()
	}
	a.awaitMessages(0)
	assert.Assert(t, a.Stats().Connections+b.Stats().Connections > 3, "the link was never cut")
	assert.Equal(t, b.Stats().Messages, int64(count))
	consumer := b.STOMP()
	consumer.Subscribe(orders, frame.Ack, "auto")
	for i := range count {
		assert.Equal(t, string(consumer.Receive().Body), strconv.Itoa(i))
	}
}

func TestMeshDeliversATopicOnceToEachSubscriber(t *testing.T) {
	nodes := []*node{newNode(t), newNode(t), newNode(t)}
	var subscribers []*servertest.STOMP
	for i, n := range nodes {
		n.start(linkTo(nodes[(i+1)%3], reach(5)), linkTo(nodes[(i+2)%3], reach(5)))
		subscribers = append(subscribers, n.STOMP())
		subscribers[i].Subscribe(news)
	}
	for _, n := range nodes {
		n.awaitDemand(4) // each of the other two, directly and through the third
	}
	for i, n := range nodes {
		n.STOMP().Send(news, strconv.Itoa(i))
		for _, subscriber := range subscribers {
			consume(t, subscriber, strconv.Itoa(i))
		}
	}
	for _, n := range nodes {
		n.awaitMessages(0)
	}
}

func TestChainReachesAsFarAsItsTTL(t *testing.T) {
	far, beyond := newNode(t), newNode(t).start()
	far.start(linkTo(beyond, reach(2)))
	middle := newNode(t).start(linkTo(far, reach(2)))
	first := newNode(t).start(linkTo(middle, reach(2)))
	beyond.STOMP().Subscribe("/queue/too-far")
	middle.awaitDemand(1)
	consumer := far.STOMP()
	consumer.Subscribe(orders)

	producer := first.STOMP()
	producer.Send("/queue/too-far", "stays")
	producer.Send(orders, "travels")
	consume(t, consumer, "travels")
	assert.Equal(t, first.Stats().RemoteDemands, 1)
	first.awaitMessages(1)
}

func TestDurableSubscriberMissesNothingWhileBrokersAreDown(t *testing.T) {
	last := newNode(t).start()
	middle := newNode(t).start(linkTo(last, reach(2)))
	first := newNode(t).start(linkTo(middle, reach(2)))
	subscribe := func() *servertest.STOMP {
		c := last.STOMP("client-id", "reader")
		c.Subscribe(news, "activemq.subscriptionName", "all")
		return c
	}
	subscribe()
	first.awaitDemand(1)
	last.Stop()
	middle.Stop()
	first.restart()
	first.STOMP().Send(news, "1")
	first.restart()
	middle.restart()
	first.STOMP().Send(news, "2")
	middle.awaitMessages(2)
	last.restart()
	consume(t, subscribe(), "1", "2")
}

func TestMessagesFollowAConsumerBackUnlessReplayIsOff(t *testing.T) {
	b := newNode(t).start(func(c *config.Config) {
		policy := broker.DefaultPolicy()
		policy.Pattern, policy.Replay = message.NewQueue("sticky"), false
		c.Broker.Policies = []broker.Policy{policy}
	})
	a := newNode(t).start(linkTo(b, duplex))
	const both = "/queue/sticky,/queue/orders"
	onB, onA := b.STOMP(), a.STOMP()
	onB.Subscribe(both)
	onA.Send(both, "wanderer")
	onB.Receive()
	onB.Receive()
	onB.Do(frame.DISCONNECT)

	onA.Subscribe(both)
	back := onA.Receive()
	assert.Equal(t, back.Header.Get(frame.Destination), orders)
	assert.Equal(t, back.Header.Get("redelivered"), "true")
	b.awaitMessages(1)
}

func TestFullDestinationSlowsNoOther(t *testing.T) {
	b := newNode(t).start(func(c *config.Config) {
		policy := broker.DefaultPolicy()
		policy.Pattern, policy.InMemory, policy.MemoryLimit = message.NewQueue("full"), true, 1
		c.Broker.Policies, c.Broker.WhenFull.Fail = []broker.Policy{policy}, true
	})
	a := newNode(t).start(linkTo(b, func(c *network.Connector) { c.Window = 2 }))
	slow, quick, producer := b.STOMP(), b.STOMP(), a.STOMP()
	slow.Subscribe("/queue/full")
	quick.Subscribe(orders)
	bodies := []string{"1", "2", "3", "4", "5"}
	for _, body := range bodies {
		producer.Send("/queue/full", body)
	}
	b.Await("a blocked link", func(s broker.Stats) bool { return s.BlockedProducers == 1 })
	producer.Send(orders, "flows")
	consume(t, quick, "flows")
	consume(t, slow, bodies...)
}

func TestExcludedAndUnlistedDestinationsStay(t *testing.T) {
	b := newNode(t).start()
	a := newNode(t).start(linkTo(b, func(c *network.Connector) {
		c.Filter.Included = []message.Destination{message.NewQueue("shared.>")}
		c.Filter.Excluded = []message.Destination{message.NewQueue("shared.secret")}
	}))
	consumer, producer := b.STOMP(), a.STOMP()
	consumer.Subscribe("/queue/>")
	for _, name := range []string{"private", "shared.secret", "shared.orders"} {
		producer.Send("/queue/"+name, name)
	}
	consume(t, consumer, "shared.orders")
	a.awaitMessages(2)
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestReplyCrossesBackToATemporaryQueue(t *testing.T) {
	b := newNode(t).start()
	a := newNode(t).start(linkTo(b, duplex))
	client, service := a.STOMP(), b.STOMP()
	client.Subscribe("/temp-queue/replies")
	service.Subscribe(orders)
	client.Send(orders, "ping", "reply-to", "/temp-queue/replies")
	service.Send(service.Receive().Header.Get("reply-to"), "pong")
	consume(t, client, "pong")
}

func TestVirtualTopicQueueGetsOneCopy(t *testing.T) {
	assertOneVirtualTopicCopy(t, "/queue/Consumer.billing.VirtualTopic.sales")
}

func TestWildcardVirtualTopicConsumerGetsOneCopy(t *testing.T) {
	assertOneVirtualTopicCopy(t, "/queue/Consumer.audit.VirtualTopic.>")
}

func assertOneVirtualTopicCopy(t *testing.T, consumerQueue string) {
	b := newNode(t).start()
	a := newNode(t).start(linkTo(b))
	worker, listener := b.STOMP(), b.STOMP()
	worker.Subscribe(consumerQueue)
	listener.Subscribe("/topic/VirtualTopic.sales")
	a.awaitDemand(2)
	a.STOMP().Send("/topic/VirtualTopic.sales", "sale")
	consume(t, worker, "sale")
	consume(t, listener, "sale")
	a.awaitMessages(0)
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestPinnedMessagesReturnWhenThePeerHasLostItsStore(t *testing.T) {
	b := newNode(t).start(func(c *config.Config) { c.Broker.StoreLimit = 0 })
	a := newNode(t).start(linkTo(b))
	b.STOMP().Subscribe(orders)
	a.STOMP().Send(orders, "in doubt")
	a.Await("a pin", func(s broker.Stats) bool { return s.Transfers == 1 })
	b.Stop()
	a.restart()
	local := a.STOMP()
	local.Subscribe(orders)
	local.Send(orders, "free")
	consume(t, local, "free")

	b.start()
	consume(t, local, "in doubt")
}
