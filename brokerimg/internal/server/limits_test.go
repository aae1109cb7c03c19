package server_test

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/keys"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

// large is more than the memory of a tight broker, and more than a socket's buffers take.
var large = make([]byte, 10<<20)

func tight(c *config.Config) { c.Broker.MemoryLimit = 1 << 20 }

// assertServed passes a small and a large message through the broker.
func assertServed(t *testing.T, b *servertest.Broker, over protocol) {
	t.Helper()
	c, _ := connect(t, b, over)
	lengths := make(chan int, 10)
	assert.NilError(t, c.subscribe("news", lengths))
	for _, body := range [][]byte{{1}, large} {
		assert.NilError(t, c.send("news", body, nil))
		select {
		case length := <-lengths:
			assert.Equal(t, length, len(body))
		case <-time.After(servertest.Patience):
			t.Fatalf("a message of %d bytes did not arrive", len(body))
		}
	}
}

func awaitConnections(b *servertest.Broker, count int) {
	b.Await(strconv.Itoa(count)+" connections", func(s broker.Stats) bool { return s.OpenConnections == count })
}

func TestProducerThatStopsHalfWayGivesWay(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, over protocol) {
		for _, trickle := range []<-chan time.Time{nil, time.Tick(50 * time.Millisecond)} {
			b := servertest.Start(t, tight)
			slow, socket := connect(t, b, over)
			socket.trickle = trickle
			socket.unwritten.Store(int64(len(large)) - 1000)
			go func() { _ = slow.send("news", large, nil) }()
			<-socket.stuck
			assertServed(t, b, over)
			awaitConnections(b, 1)
		}
	})
}

func TestSubscriberThatNeverReadsGivesWay(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, over protocol) {
		b := servertest.Start(t, tight)
		deaf, socket := connect(t, b, over)
		assert.NilError(t, deaf.subscribe("other", make(chan int, 10)))
		socket.deaf.Store(true)
		producer, _ := connect(t, b, over)
		assert.NilError(t, producer.send("other", large, nil))
		<-socket.stuck
		assertServed(t, b, over)
		awaitConnections(b, 2)
		b.Await("its backlog to go", func(s broker.Stats) bool { return s.Messages <= 2 })
	})
}

func TestStalledSubscriberIsKeptWhileItHoldsUpNobody(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, over protocol) {
		b := servertest.Start(t)
		deaf, socket := connect(t, b, over)
		assert.NilError(t, deaf.subscribe("news", make(chan int, 10)))
		socket.deaf.Store(true)
		assertServed(t, b, over)
		assertServed(t, b, over)
		assert.Equal(t, b.Stats().OpenConnections, 3)
	})
}

func TestLargeMessagesTakeTurnsAndNoneIsRefused(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, over protocol) {
		b := servertest.Start(t, tight)
		var producers errgroup.Group
		for range 8 {
			c, _ := connect(t, b, over)
			producers.Go(func() error { return c.send("news", large[:2<<20], nil) })
		}
		assert.NilError(t, producers.Wait())
	})
}

func TestHeadersHaveOneLimit(t *testing.T) {
	properties := func(count, bytes int) map[string]string {
		all := map[string]string{}
		for i := range count {
			all["p"+strconv.Itoa(i)] = strings.Repeat("x", bytes)
		}
		return all
	}
	overEachProtocol(t, func(t *testing.T, over protocol) {
		b := servertest.Start(t)
		send := func(properties map[string]string) error {
			c, _ := connect(t, b, over)
			return c.send("news", nil, properties)
		}
		assert.ErrorContains(t, send(properties(message.MaxProperties+1, 1)), "1000")
		assert.ErrorContains(t, send(properties(22, 50_000)), "1048576")
		assert.NilError(t, send(properties(990, 1000)))
	})
}

func TestClientPastTheConnectionLimitIsRefused(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, over protocol) {
		b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.MaxConnections = 1 })
		first, _ := connect(t, b, over)
		_, err := over(t.Context(), b.Dial().Socket)
		assert.Assert(t, err != nil)
		assert.Check(t, cmp.Regexp("its limit of 1 connections|OpenWire handshake: EOF", err.Error()))
		assert.NilError(t, first.send("news", nil, nil))
	})
}

func TestUnfinishedGreetingsEndAtTheConnectTimeout(t *testing.T) {
	t.Parallel()
	self := newParty(t)
	secure := start(t, "ssl://127.0.0.1:0?transport.connectAttemptTimeout=2000", sslContext(self, self, "pem"))
	plain := start(t, "tcp://127.0.0.1:0?transport.connectAttemptTimeout=2000", "")
	var strangers errgroup.Group
	for _, opening := range []struct {
		to   *servertest.Broker
		text string
	}{
		{plain, "CONNECT\nlogin:"}, {plain, "AMQP\x00\x01\x00\x00\x00\x00\x30\x00\x02\x00\x00\x00"}, {plain, "\x00\x00\x30\x00\x01"},
		{plain, "MQLINK\x00\x01\x00\x00\x30\x00\x01"}, {secure, "\x16\x03\x01\x30\x00\x01"},
	} {
		stranger := opening.to.Dial()
		stranger.WriteRaw(opening.text)
		assert.NilError(t, stranger.Socket.SetDeadline(time.Now().Add(servertest.Patience)))
		go func() { // a byte now and then must not extend the time
			for range time.Tick(50 * time.Millisecond) {
				if _, err := stranger.Socket.Write([]byte{'x'}); err != nil {
					return
				}
			}
		}()
		strangers.Go(func() error {
			if _, err := io.Copy(io.Discard, stranger.Socket); !errors.Is(err, syscall.ECONNRESET) {
				return err
			}
			return nil
		})
	}
	assert.NilError(t, sendOver(keys.Client("broker", true, self.pool, nil), secure.Addr, "", "q"))
	plain.STOMP().Send("q", "served meanwhile")
	assert.NilError(t, strangers.Wait())
}

func TestAutomaticConsumerThatIsSlowToReadKeepsItsMessage(t *testing.T) {
	t.Parallel()
	b := servertest.Start(t, tight)
	busy := b.STOMP()
	busy.Subscribe("/queue/scans", "ack", "auto")
	b.STOMP().Send("/queue/scans", strings.Repeat("x", len(large)))
	b.Await("the broker to let go of it", func(s broker.Stats) bool { return s.Messages == 0 })

	assertServed(t, b, overSTOMP)

	assert.Equal(t, len(busy.Receive().Body), len(large))
}
