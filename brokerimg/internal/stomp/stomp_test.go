package stomp_test

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
	"go.uber.org/goleak"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const orders = "/queue/orders"

func assertError(t *testing.T, f *frame.Frame, text string) {
	t.Helper()
	assert.Equal(t, f.Command, frame.ERROR)
	assert.Assert(t, is.Contains(f.Header.Get(frame.Message), text))
}

func assertHeaders(t *testing.T, f *frame.Frame, want ...string) {
	t.Helper()
	for i := 0; i < len(want); i += 2 {
		assert.Check(t, is.Equal(f.Header.Get(want[i]), want[i+1]), "header %s", want[i])
	}
}

func TestVersionIsTheHighestInCommon(t *testing.T) {
	b := servertest.Start(t)
	for offered, want := range map[string]string{"": "1.0", "1.0,1.1": "1.1", "1.2, 1.0, 2.0": "1.2"} {
		assertHeaders(t, b.STOMP(frame.AcceptVersion, offered).Connected, frame.Version, want)
	}
}

func TestHeadersAndBodiesSurviveARestart(t *testing.T) {
	b := servertest.Start(t)
	headers := []string{
		"correlation-id", "c", "type", "t", "reply-to", "/topic/replies", "priority", "7", "timestamp", "5",
		"expires", "99999999999999", "JMSXGroupID", "g", "JMSXGroupSeq", "2", "odd:name", "a:b\\c\nd\re",
	}
	producer := b.STOMP()
	producer.Send(orders, "text é", append(headers, "type", "ignored repeat")...)
	producer.Send(orders, "by\x00tes", "content-length", "6")
	producer.Send(orders, "gone", "persistent", "false")
	producer.Send(orders, `{"b":1,"a":[true]}`, "amq-msg-type", "map")
	b.Restart()

	consumer := b.STOMP()
	consumer.Subscribe(orders)
	text, bytes, mapped := consumer.Receive(), consumer.Receive(), consumer.Receive()
	assertHeaders(t, text, append(headers, "destination", orders, "persistent", "true", "content-length", "", "redelivered", "")...)
	assert.Equal(t, string(text.Body), "text é")
	assertHeaders(t, bytes, "content-length", "6", "amq-msg-type", "")
	assert.Equal(t, string(bytes.Body), "by\x00tes")
	assertHeaders(t, mapped, "amq-msg-type", "map")
	assert.Equal(t, string(mapped.Body), `{"b":1,"a":[true]}`)
}

func TestHeaderTextCannotForgeHeadersForAnOldClient(t *testing.T) {
	b := servertest.Start(t)
	b.STOMP().Send(orders, "body", "note", "x\nadmin:true", "subscription", "forged", "ack", "forged")
	consumer := b.STOMP(frame.AcceptVersion, "1.0")
	consumer.Subscribe(orders)
	assertHeaders(t, consumer.Receive(), "admin", "", "subscription", orders, "ack", "")
}

func TestAcknowledgementModes(t *testing.T) {
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		for mode, redelivered := range map[string]string{"auto": "", "client": "3", "client-individual": "13"} {
			t.Run(version+"/"+mode, func(t *testing.T) {
				b := servertest.Start(t)
				first := b.STOMP(frame.AcceptVersion, version)
				first.Subscribe(orders, frame.Ack, mode)
				var received []*frame.Frame
				for _, body := range []string{"1", "2", "3"} {
					first.Send(orders, body)
					received = append(received, first.Receive())
				}
				if mode != "auto" {
					first.Ack(received[1], frame.MessageId, received[1].Header.Get(frame.MessageId), frame.Subscription, orders)
				}
				first.Do(frame.DISCONNECT)
				first.AwaitClose()

				second := b.STOMP()
				second.Send(orders, "end")
				second.Subscribe(orders)
				got := ""
				for m := second.Receive(); string(m.Body) != "end"; m = second.Receive() {
					assertHeaders(t, m, "redelivered", "true")
					got += string(m.Body)
				}
				assert.Equal(t, got, redelivered)
			})
		}
	}
}

func TestNackDeadLettersOneMessage(t *testing.T) {
	c := servertest.Start(t).STOMP()
	c.Subscribe(orders, frame.Ack, "client")
	c.Send(orders, "good")
	c.Send(orders, "poison")
	good, poison := c.Receive(), c.Receive()
	c.Do(frame.NACK, frame.Id, poison.Header.Get(frame.Ack))
	c.Ack(good)
	c.Subscribe("/queue/ActiveMQ.DLQ")
	letter := c.Receive()
	assert.Equal(t, string(letter.Body), "poison")
	assertHeaders(t, letter, "original-destination", orders, "message-id", poison.Header.Get(frame.MessageId))
}

func TestAbortedAcknowledgementCanBeMadeAgain(t *testing.T) {
	b := servertest.Start(t)
	c := b.STOMP()
	c.Subscribe(orders)
	c.Send(orders, "request")
	request := c.Receive()
	for _, end := range []string{frame.ABORT, frame.COMMIT} {
		c.Do(frame.BEGIN, frame.Transaction, "tx")
		c.Ack(request, frame.Transaction, "tx")
		c.Send(orders, "after "+end, frame.Transaction, "tx")
		c.Do(end, frame.Transaction, "tx")
	}
	assert.Equal(t, string(c.Receive().Body), "after COMMIT")
	assert.Equal(t, b.Stats().Messages, int64(1))
}

func TestTransactionThatLostAFrameCannotCommit(t *testing.T) {
	b := servertest.Start(t)
	c := b.STOMP()
	c.Do(frame.BEGIN, frame.Transaction, "tx")
	c.Send(orders, "first half", frame.Transaction, "tx")
	assertError(t, c.Request(frame.SEND, "second half", frame.Destination, orders, "priority", "high", frame.Transaction, "tx"), "priority")
	assertError(t, c.Request(frame.COMMIT, "", frame.Transaction, "tx"), "rolled back")
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestRequestAndReplyOverATemporaryQueue(t *testing.T) {
	b := servertest.Start(t)
	client, service := b.STOMP(), b.STOMP()
	client.Subscribe("/temp-queue/replies")
	service.Subscribe(orders)
	client.Send(orders, "ping", "reply-to", "/temp-queue/replies")
	replyTo := service.Receive().Header.Get("reply-to")
	assertError(t, service.Request(frame.SUBSCRIBE, "", frame.Id, "x", frame.Destination, replyTo), "another connection")
	service.Send(replyTo, "pong")
	assertHeaders(t, client.Receive(), "destination", "/temp-queue/replies")

	client.Do(frame.DISCONNECT)
	assertError(t, service.Request(frame.SEND, "late", frame.Destination, replyTo), "does not exist")
}

func TestDurableSubscriptionLifeCycle(t *testing.T) {
	b := servertest.Start(t)
	const news, name = "/topic/news", "activemq.subscriptionName"
	c := b.STOMP("client-id", "reader")
	c.Subscribe(news, name, "all", "selector", "weight > 2")
	assertError(t, c.Request(frame.UNSUBSCRIBE, "", frame.Id, news, name, "all"), "in use")
	c.Do(frame.DISCONNECT)
	b.Restart()

	c = b.STOMP("client-id", "reader")
	c.Send(news, "light", "weight", "1")
	c.Send(news, "heavy", "weight", "10")
	c.Subscribe(news, name, "all", "selector", "weight > 2")
	assert.Equal(t, string(c.Receive().Body), "heavy")
	c.Do(frame.UNSUBSCRIBE, frame.Id, news)
	c.Do(frame.UNSUBSCRIBE, frame.Id, news, name, "all")
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestBrowseEndsWithAMarker(t *testing.T) {
	b := servertest.Start(t)
	c := b.STOMP()
	c.Send("/queue/a,/queue/b", "both")
	c.Subscribe("/queue/*", "browser", "true", frame.Ack, "auto")
	for range 2 {
		assertHeaders(t, c.Receive(), "original-destination", "/queue/a,/queue/b")
	}
	assertHeaders(t, c.Receive(), "browser", "end")
	assert.Equal(t, b.Stats().Messages, int64(2))
}

func TestRefusalLeavesTheConnectionOpen(t *testing.T) {
	c := servertest.Start(t).STOMP()
	for want, request := range map[string][]string{
		"without a Destination":     {frame.SEND},
		"wildcards are for":         {frame.SEND, frame.Destination, "/queue/a.>"},
		"empty name":                {frame.SEND, frame.Destination, "/queue/a,/queue/"},
		"longer than 4096":          {frame.SEND, frame.Destination, strings.Repeat("q", 5000)},
		"Unsupported message type":  {frame.SEND, frame.Destination, orders, "amq-msg-type", "blob"},
		"must be a JSON object":     {frame.SEND, frame.Destination, orders, "amq-msg-type", "map"},
		"Invalid transaction id":    {frame.SEND, frame.Destination, orders, frame.Transaction, "none"},
		"without a subscription id": {frame.SUBSCRIBE, frame.Destination, orders},
		"ack must be":               {frame.SUBSCRIBE, frame.Id, "1", frame.Destination, orders, frame.Ack, "clint"},
		"selector":                  {frame.SUBSCRIBE, frame.Id, "1", frame.Destination, orders, "selector", "a ="},
		"needs a client id":         {frame.SUBSCRIBE, frame.Id, "1", frame.Destination, "/topic/t", "activemq.subscriptionName", "n"},
		"No subscription matched":   {frame.UNSUBSCRIBE, frame.Id, "1"},
		"Unexpected ACK":            {frame.ACK, frame.Id, "1"},
		"without a transaction":     {frame.COMMIT},
	} {
		assertError(t, c.Request(request[0], "", request[1:]...), want)
	}
	c.Send(orders, "still served")
}

func TestUnreadableFrameEndsOnlyItsOwnConnection(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.MaxMessageBytes = 1000 })
	bystander := b.STOMP()
	for _, c := range []struct{ want, input string }{
		{"Unknown STOMP action", "GET / HTTP/1.1\r\n"},
		{"Already connected", "CONNECT\n\n\x00"},
		{"Unable to parse header", "SEND\nno colon\n\n\x00"},
		{"maximum header length", "SEND\na:" + strings.Repeat("x", 100_000)},
		{"maximum number of headers", "SEND\n" + strings.Repeat("a:b\n", 1001)},
		{"not a valid length", "SEND\ncontent-length:-1\n\n\x00"},
		{"no trailing null", "SEND\ncontent-length:1\n\nab\x00"},
		{"maximum data length", "SEND\ncontent-length:1001\n\n"},
		{"maximum data length", "SEND\n\n" + strings.Repeat("x", 1_000_000)},
	} {
		client := b.STOMP()
		client.WriteRaw(c.input)
		assertError(t, client.Read(), c.want)
		client.AwaitClose()
	}
	bystander.Send(orders, strings.Repeat("x", 1000))
}

func TestFailedConnect(t *testing.T) {
	b := servertest.Start(t)
	b.STOMP("client-id", "taken")
	for want, input := range map[string]string{
		"Not connected":            "SEND\ndestination:a\n\n\x00",
		"Invalid Protocol version": "CONNECT\naccept-version:2.0\n\n\x00",
		"Invalid heart-beat":       "CONNECT\nheart-beat:soon\n\n\x00",
		"already connected":        "STOMP\r\nclient-id:taken\r\n\r\n\x00",
	} {
		c := b.Dial()
		c.WriteRaw(input)
		assertError(t, c.Read(), want)
		c.AwaitClose()
	}
}

func TestSilentClientsAreDropped(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.ConnectTimeout = time.Second })
	stranger, beating := b.Dial(), b.STOMP(frame.HeartBeat, "100,60")
	assertHeaders(t, beating.Connected, frame.HeartBeat, "60,100")

	beat := make([]byte, 1)
	_, err := beating.Socket.Read(beat)
	assert.NilError(t, err)
	assert.Equal(t, string(beat), "\n")
	beating.AwaitClose()
	stranger.AwaitClose()
}

func TestClientThatHalfClosesGetsItsReceipts(t *testing.T) {
	c := servertest.Start(t).STOMP()
	const count = 500
	for i := range count {
		c.Write(frame.SEND, "x", frame.Destination, orders, frame.Receipt, strconv.Itoa(i))
	}
	assert.NilError(t, c.Socket.(*net.TCPConn).CloseWrite())
	for i := range count {
		assertHeaders(t, c.Read(), frame.ReceiptId, strconv.Itoa(i))
	}
}

func TestConsumerOnTheSameConnectionFreesABlockedProducer(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) {
		policy := broker.DefaultPolicy()
		policy.Pattern.Name, policy.InMemory, policy.MemoryLimit = "orders", true, 1
		c.Broker.Policies = []broker.Policy{policy}
	})
	c := b.STOMP()
	c.Send(orders, "fills")
	c.Write(frame.SEND, "waits", frame.Destination, orders, frame.Receipt, "blocked")
	c.Send("/queue/other", "flows")
	assert.Equal(t, b.Stats().BlockedProducers, 1)

	c.Subscribe(orders)
	c.Write(frame.ACK, "", frame.Id, c.Receive().Header.Get(frame.Ack))
	assertHeaders(t, c.Reply(), frame.ReceiptId, "blocked")
	assert.Equal(t, string(c.Receive().Body), "waits")
}

// Each send waits for the delivery of the last, so the connection's reader writes the receipts itself,
// until the socket is full.
func TestReceiptsLeftUnreadBlockNothingAndKeepTheirOrder(t *testing.T) {
	b := servertest.Start(t)
	producer, consumer := b.STOMP(), b.STOMP()
	consumer.Subscribe("/queue/q", "ack", "auto")
	const sends = 3000
	receipt := func(i int) string { return strconv.Itoa(i) + strings.Repeat(".", 4000) }

	for i := range sends {
		producer.Write("SEND", "", "destination", "/queue/q", "persistent", "false", "receipt", receipt(i))
		consumer.Receive()
	}

	for i := range sends {
		assert.Assert(t, producer.Read().Header.Get("receipt-id") == receipt(i), "receipt %d", i)
	}
}
