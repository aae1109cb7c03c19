package server_test

import (
	"bufio"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler/redis"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// The sample is a store with every kind of record. Nothing in it falls due or expires for ninety years.

const (
	ninetyYears = 90 * 365 * 24 * time.Hour
	year2200    = 7258118400000
)

var (
	later = strconv.FormatInt(ninetyYears.Milliseconds(), 10)
	// largeBody needs a segment of its own, and compresses to almost nothing.
	largeBody = strings.Repeat("large ", 1500_000)
)

// writeSample returns a copy of the store as a kill would leave it.
func writeSample(t *testing.T) string {
	b := servertest.Start(t, func(c *config.Config) {
		c.Broker.Redelivery = &broker.Redelivery{Policies: []broker.RedeliveryPolicy{
			{Pattern: message.NewQueue("failed"), Maximum: 9},
			{Pattern: message.NewQueue("postponed"), Maximum: 9, InitialDelay: ninetyYears},
		}}
	})
	b.Restart() // The first epoch holds nothing, so the second records a floor and removes it.
	b.Await("a floor", func(s broker.Stats) bool { return s.Journal.Compactions == 1 })
	sendFromEachProtocol(t, b)
	sendToTopics(b)
	failDeliveries(b)
	scheduleJobs(b)

	b.Stop()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	b.Server.Config.Redis = &redis.Options{Address: "redis://" + silent.Addr().String()}
	b.Restart()
	c := b.STOMP()
	c.Write(frame.SEND, "fired", frame.Destination, "/queue/fired", "AMQ_SCHEDULED_DELAY", "1")
	b.Await("a job that Redis has yet to let go of", func(s broker.Stats) bool { return s.Jobs.Fired == 1 })
	sendNumbered(t, b, 1, 2, 4)
	transferBothWays(t, b)
	c.Subscribe("/queue/acknowledged")
	for _, body := range []string{"gone", "held"} {
		c.Send("/queue/acknowledged", body)
	}
	c.Ack(c.Receive())

	dir := t.TempDir()
	assert.NilError(t, os.CopyFS(dir, withoutSpares(t, b.Server.Config.StoreDir)))
	b.Stop()
	return dir
}

func amqpSample() *amqp.Message {
	return &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true, Priority: 4},
		Annotations:           amqp.Annotations{"x-opt-route": "north"},
		Properties:            &amqp.MessageProperties{MessageID: uint64(7), Subject: new("invoice"), ContentType: new("application/pdf")},
		ApplicationProperties: map[string]any{"pages": uint16(3), "id": amqp.UUID{1, 2, 3}},
		Data:                  [][]byte{{0, 1}, {255}},
	}
}

func openWireSample() []openwire.Entry {
	return []openwire.Entry{
		{Name: "null"},
		{Name: "bool", Value: openwire.Value{Type: openwire.Bool, Integer: 1}},
		{Name: "byte", Value: openwire.Value{Type: openwire.Byte, Integer: -8}},
		{Name: "char", Value: openwire.Value{Type: openwire.Char, Integer: 'é'}},
		{Name: "short", Value: openwire.Value{Type: openwire.Short, Integer: -16}},
		{Name: "int", Value: openwire.Value{Type: openwire.Int, Integer: -32}},
		{Name: "long", Value: openwire.Value{Type: openwire.Long, Integer: 1 << 40}},
		{Name: "float", Value: openwire.Value{Type: openwire.Float, Real: 0.5}},
		{Name: "double", Value: openwire.Value{Type: openwire.Double, Real: 0.1}},
		{Name: "string", Value: openwire.Value{Type: openwire.String, Text: "naïve"}},
		{Name: "bytes", Value: openwire.Value{Type: openwire.Bytes, Text: "\x00\xff"}},
		{Name: "list", Value: openwire.Value{Type: openwire.List, Entries: []openwire.Entry{{Value: openwire.Value{Type: openwire.Int, Integer: 1}}}}},
		{Name: "map", Value: openwire.Value{Type: openwire.Map, Entries: []openwire.Entry{{Name: "inner"}}}},
	}
}

func sendFromEachProtocol(t *testing.T, b *servertest.Broker) {
	c := b.STOMP()
	c.Send("/queue/stomp", "ordinary")
	c.Send("/queue/stomp", "héllo", "priority", "7", "expires", strconv.Itoa(year2200), "correlation-id", "c1", "reply-to", "/queue/replies",
		"type", "greeting", "JMSXGroupID", "g", "JMSXGroupSeq", "2", "color", "red")
	c.Send("/queue/large", largeBody)

	sender := must(amqpSession(t, b).NewSender(t.Context(), "amqp", nil))
	assert.NilError(t, sender.Send(t.Context(), amqpSample(), nil))

	client := must(openwire.Dial(t.Context(), b.Addr, openwire.Options{}))
	defer client.Close()
	m := &openwire.Message{
		Type: openwire.MapMessage, Destination: openwire.Destination{Kind: openwire.Queue, Name: "openwire"}, Persistent: true,
		Timestamp: 1234, Properties: must(openwire.AppendMap(nil, openWireSample()[1:3])),
	}
	assert.NilError(t, m.SetBody(openwire.Body{Entries: openWireSample()}, nil))
	assert.NilError(t, openwire.Await(func(done func(error)) error { return client.Send(m, done) }))
}

func amqpSession(t *testing.T, b *servertest.Broker) *amqp.Session {
	conn := must(amqp.Dial(t.Context(), "amqp://"+b.Addr, nil))
	t.Cleanup(func() { _ = conn.Close() })
	return must(conn.NewSession(t.Context(), nil))
}

func subscribeDurably(b *servertest.Broker, name, filter string) *servertest.STOMP {
	c := b.STOMP("client-id", name)
	c.Subscribe("/topic/news", "activemq.subscriptionName", "daily", "selector", filter)
	return c
}

func sendToTopics(b *servertest.Broker) {
	subscribeDurably(b, "all", "").Do(frame.DISCONNECT)
	subscribeDurably(b, "picky", "color = 'red'").Do(frame.DISCONNECT)
	c := b.STOMP()
	c.Do(frame.BEGIN, frame.Transaction, "t")
	for _, color := range []string{"red", "blue"} {
		c.Send("/topic/news", color, "color", color, frame.Transaction, "t")
	}
	c.Do(frame.COMMIT, frame.Transaction, "t")
}

func failDeliveries(b *servertest.Broker) {
	for _, queue := range []string{"/queue/failed", "/queue/postponed", "/queue/rejected"} {
		c := b.STOMP()
		c.Send(queue, "poison")
		c.Subscribe(queue)
		c.Do(frame.NACK, frame.Id, c.Receive().Header.Get(frame.Ack))
		c.Do(frame.DISCONNECT)
	}
}

func scheduleJobs(b *servertest.Broker) {
	c := b.STOMP()
	c.Send("/queue/jobs", "series", "AMQ_SCHEDULED_DELAY", "1", "AMQ_SCHEDULED_PERIOD", later, "AMQ_SCHEDULED_REPEAT", "2")
	b.Await("the first of a series", func(s broker.Stats) bool { return s.Jobs.Fired == 1 })
	c.Send("/queue/jobs", "once", "AMQ_SCHEDULED_DELAY", later)
	c.Send("/topic/jobs", "cron", "AMQ_SCHEDULED_DELAY", later, "AMQ_SCHEDULED_CRON", "0 0 1 1 *")
}

// sendNumbered sends as a failover client does, whose repeats the broker drops.
func sendNumbered(t *testing.T, b *servertest.Broker, numbers ...int64) {
	socket := must(net.Dial("tcp", b.Addr))
	t.Cleanup(func() { _ = socket.Close() })
	assert.NilError(t, socket.SetDeadline(time.Now().Add(servertest.Patience)))
	answers := openwire.NewDecoder(bufio.NewReader(socket), 1<<20)
	write := func(command openwire.Command) { must(socket.Write(must(new(openwire.Encoder).Append(nil, command)))) }
	ask := func(command openwire.Command) {
		command.Head().ResponseRequired = true
		write(command)
		for answered := false; !answered; {
			_, answered = must(answers.Next()).(*openwire.Response)
		}
	}
	write(&openwire.WireFormatInfo{Version: openwire.MinVersion})
	ask(&openwire.ConnectionInfo{ID: "ID:failover", FaultTolerant: true})
	producer := openwire.ProducerID{Connection: "ID:failover", Session: 1, Value: 1}
	for _, number := range numbers {
		ask(&openwire.Message{
			Type: openwire.BytesMessage, Producer: producer, ID: openwire.MessageID{Producer: producer, Sequence: number}, Persistent: true,
			Destination: openwire.Destination{Kind: openwire.Queue, Name: "numbered"}, Content: strconv.AppendInt(nil, number, 10),
		})
	}
}

// farBroker plays the other end of a duplex link, which never answers for a transfer.
type farBroker struct {
	t         *testing.T
	session   *broker.Session
	forwarder *broker.Forwarder
	receiver  *broker.Receiver
	transfers chan *broker.Transfer
}

func linkFrom(t *testing.T, b *servertest.Broker, epoch uint64) *farBroker {
	far := &farBroker{t: t, session: must(b.Server.Active().Connect(broker.Client{})), transfers: make(chan *broker.Transfer, 10)}
	id := broker.LinkID{Peer: "far", Name: "west"}
	far.forwarder = must(far.session.Forward(id, broker.ForwardOptions{
		Filter: broker.LinkFilter{Excluded: []message.Destination{message.NewQueue("local.>")}}, Reach: 1, Window: 1,
		Resume: func(broker.Generation, []uint64) {}, Forget: func(uint64) {},
		Transfer: func(transfer *broker.Transfer) { far.transfers <- transfer },
	}))
	far.receiver = must(far.session.Receive(id, broker.ReceiveOptions{
		Generation: broker.Generation{Epoch: epoch}, Pinned: []uint64{41}, DemandChanged: func(*broker.Receiver) {},
	}))
	far.session.Flush()
	return far
}

func (far *farBroker) transfer(number uint64, body string) {
	answer := make(chan error, 1)
	far.receiver.Take(number, &message.Message{
		Destination: message.NewQueue("inbound"), Persistent: true, BodyKind: message.TextBody, Body: []byte(body),
		Forwarding: &message.Forwarding{Crossed: []string{"far"}},
	}, func(err error) { answer <- err })
	far.session.Flush()
	assert.NilError(far.t, <-answer)
}

func transferBothWays(t *testing.T, b *servertest.Broker) {
	far := linkFrom(t, b, 1)
	far.forwarder.SetDemand([]broker.Demand{
		{Destination: message.NewQueue("outbound"), Path: []string{"far"}},
		{Destination: message.NewTopic("abroad"), Path: []string{"far"}, Durable: true, Selector: must(selector.Parse("color = 'red'", selector.Typed))},
	})
	far.transfer(41, "arrived")
	c := b.STOMP()
	c.Send("/queue/outbound", "pinned")
	c.Send("/queue/outbound", "free")
	<-far.transfers
	far.session.Close()
	c.Send("/topic/abroad", "collected", "color", "red")
}
