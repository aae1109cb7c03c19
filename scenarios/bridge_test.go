package scenarios

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// The bridge moves messages from a master/slave pair to RabbitMQ. RabbitMQ is slow
// to start, so the stories share a stack; each has its own queues and can run alone.
func TestBridgeDelivery(t *testing.T) {
	t.Parallel()
	stack := upBridge(t, withImage(t, "CARBON_IMAGE", carbonImage))
	for _, story := range []struct {
		name string
		tell func(*testing.T, *bridged)
	}{
		{"keeps id, timestamp, properties and persistence", bridgeKeepsMessages},
		{"counts reach the log and carbon", bridgeCounts},
		{"what cannot be published is dead-lettered", bridgeDeadLetters},
		{"an unroutable message waits", bridgeAwaitsRoute},
		{"the harness's client", amqp091Client},
		{"memory alarm", bridgeUnderAlarm},
		{"every party is killed", bridgeSurvivesKills},
	} {
		t.Run(story.name, func(t *testing.T) {
			b := newBridged(t, stack.For(t))
			story.tell(t, b)
			assert.Assert(t, !strings.Contains(b.bridge.Log(), "-secret"), "a password is in the bridge's log")
		})
	}
}

// RabbitMQ, the bridge and the master die in turn, under a queue and a topic. RabbitMQ
// freezes first, so that it surely dies with publishes that it has not confirmed.
func bridgeSurvivesKills(t *testing.T, b *bridged) {
	load := []harness.TrafficOption{harness.Rate(500), harness.InFlight(8)}
	orders := b.traffic(harness.Queue("orders"), load...)
	prices := b.traffic(harness.Topic("prices"), harness.Rate(100))

	for _, victim := range []*harness.Node{b.rabbitmq, b.bridge, b.pair.Active()} {
		orders.AwaitConsumed(200)
		prices.AwaitConsumed(20)
		if victim == b.rabbitmq {
			victim.Pause()
			orders.AwaitConfirmed(200)
		}
		victim.Kill()
		orders.AwaitConfirmed(200)
		prices.AwaitConfirmed(20)
		victim.Start()
		b.bridge.AwaitLog("msg=subscribed source=queue://orders")
	}

	orders.Verify(check.AtLeastOnce(), check.InOrder())
	prices.Verify(check.AtLeastOnce(), check.InOrder())
	assert.Assert(t, strings.Contains(b.bridge.Log(), "connection lost"), "the bridge did not feel the master's death")
}

// RabbitMQ stops reading, and the messages are large enough to fill the socket. The
// bridge waits, stops when it is told to, and has lost nothing when the alarm ends.
func bridgeUnderAlarm(t *testing.T, b *bridged) {
	scans := b.traffic(harness.Queue("scans"), harness.BodySize(64<<10), harness.InFlight(4))
	scans.AwaitConsumed(20)

	b.rabbitmq.Exec("rabbitmqctl", "set_vm_memory_high_watermark", "0")
	b.bridge.AwaitLog("RabbitMQ has blocked publishers: low on memory")
	scans.AwaitConfirmed(200)
	b.bridge.Stop()
	assert.Assert(t, strings.Contains(b.bridge.Log(), "msg=stopped"), "SIGTERM did not end the bridge")

	b.bridge.Start()
	b.bridge.AwaitLog("RabbitMQ has blocked publishers")
	b.rabbitmq.Exec("rabbitmqctl", "set_vm_memory_high_watermark", "0.4")
	b.bridge.AwaitLog("unblocked")

	scans.Verify(check.AtLeastOnce(), check.InOrder())
}

func bridgeKeepsMessages(t *testing.T, b *bridged) {
	letters := b.bind("amq.topic", "letters")
	properties, err := openwire.AppendMap(nil, []openwire.Entry{
		{Name: "pages", Value: openwire.Value{Type: openwire.Int, Integer: 3}},
		{Name: "CC", Value: openwire.Value{Type: openwire.String, Text: "Zoë"}},
	})
	assert.NilError(t, err)
	written := time.Unix(1700000000, 0)

	for persistent, mode := range map[bool]uint8{true: amqp.Persistent, false: amqp.Transient} {
		letter := &openwire.Message{Persistent: persistent, Timestamp: written.UnixMilli(), Properties: properties, CorrelationID: "re: 7"}
		b.send("letters", letter, []byte("\x00\xff"))

		got := nextOf(t, letters)
		assert.Equal(t, got.MessageId, letter.ID.String())
		assert.Equal(t, got.CorrelationId, "re: 7")
		assert.Assert(t, got.Timestamp.Equal(written), got.Timestamp)
		assert.Equal(t, got.DeliveryMode, mode)
		assert.DeepEqual(t, got.Headers, amqp.Table{"pages": int32(3), "JMS_CC": "Zoë"})
		assert.Equal(t, string(got.Body), "\x00\xff")
		assert.Equal(t, got.Expiration, "")
	}

	b.send("letters", &openwire.Message{Expiration: time.Now().Add(time.Hour).UnixMilli()}, nil)
	ttl, err := time.ParseDuration(nextOf(t, letters).Expiration + "ms")
	assert.NilError(t, err)
	assert.Assert(t, ttl > 50*time.Minute && ttl <= time.Hour, "the remaining TTL is %v", ttl)
}

func bridgeCounts(t *testing.T, b *bridged) {
	const visits = 42
	carbons := []*harness.Node{b.Node("carbon"), b.Node("carbon-named")}
	for _, carbon := range carbons {
		carbon.AwaitLog("consuming from RabbitMQ")
	}
	b.bind("amq.topic", "visits")
	for range visits {
		b.sendBodies("visits", "hello")
	}

	awaitTotal := func(where, pattern string, read func() string) {
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			text, total := read(), 0
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
				count, _ := strconv.Atoi(match[1])
				total += count
			}
			if total != visits {
				return poll.Continue("%s has counted %d of %d:\n%s", where, total, visits, text)
			}
			return poll.Success()
		}, poll.WithTimeout(bridgePatience), poll.WithDelay(250*time.Millisecond))
	}
	awaitTotal("the log", `label=visits count=(\d+)`, b.bridge.Log)
	for _, carbon := range carbons {
		awaitTotal(carbon.Name(), `\t(\d+)\.0`, func() string {
			return carbon.Exec("sh", "-c", "whisper-fetch --drop=nulls /var/lib/graphite/whisper/site/visits.wsp 2>&1 || true")
		})
		assert.Assert(t, !strings.Contains(carbon.Log(), "invalid message line"), carbon.Log())
	}
	assert.Assert(t, !strings.Contains(b.bridge.Log(), "label=crowds"), "a count below min was logged")
}

// One body is not gzip, and one unpacks to more than this RabbitMQ takes.
func bridgeDeadLetters(t *testing.T, b *bridged) {
	pack := func(body string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, body)
		assert.NilError(t, w.Close())
		return packed.String()
	}
	archives, huge := b.bind("amq.topic", "archives"), pack(strings.Repeat("x", 2<<20))
	b.sendBodies("archives", pack("first"), "not gzip", huge, pack("last"))

	assert.Equal(t, string(nextOf(t, archives).Body), "first")
	assert.Equal(t, string(nextOf(t, archives).Body), "last")
	dead := b.subscribe("ActiveMQ.DLQ")
	assert.Equal(t, string(nextOf(t, dead).Content), "not gzip")
	assert.Equal(t, string(nextOf(t, dead).Content), huge)
}

// First the exchange is missing, and then the binding.
func bridgeAwaitsRoute(t *testing.T, b *bridged) {
	b.sendBodies("strays", "1", "2", "3")
	b.bridge.AwaitLog("no exchange 'lost-and-found'")
	assert.NilError(t, b.channel().ExchangeDeclare("lost-and-found", "direct", true, false, false, false, nil))
	b.bridge.AwaitLog("unroutable")
	assert.Assert(t, strings.Contains(b.bridge.Exec("/mqbroker", "health"), "waiting: source queue://strays"))

	strays := b.bind("lost-and-found", "strays")
	b.sendBodies("strays", "4")
	for _, want := range []string{"1", "2", "3", "4"} {
		assert.Equal(t, string(nextOf(t, strays).Body), want)
	}
}
