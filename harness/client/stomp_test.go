package client_test

import (
	"bufio"
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
	"go.uber.org/goleak"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness/client"
)

// These tests script a broker's misbehaviour frame by frame. The scenarios
// cover the adapter against real ones.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var orders = client.Destination{Kind: client.Queue, Name: "orders"}

const (
	patient   = time.Minute
	impatient = 200 * time.Millisecond
	connected = "CONNECTED\nversion:1.2\n\n\x00"
)

// peer is the broker's end of a connection.
type peer struct {
	t *testing.T
	net.Conn
	connect string
	frames  *frame.Reader
}

func (p *peer) read() *frame.Frame {
	p.t.Helper()
	f, err := p.frames.Read()
	assert.NilError(p.t, err)
	return f
}

func (p *peer) write(command string, headers ...string) {
	p.t.Helper()
	assert.NilError(p.t, frame.NewWriter(p).Write(frame.New(command, headers...)))
}

// dial connects to a peer that answers the handshake with greeting.
func dial(t *testing.T, greeting string, options client.Options) (client.Conn, *peer, error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer listener.Close()
	accepted := make(chan *peer, 1)
	go func() {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		t.Cleanup(func() { socket.Close() })
		input := bufio.NewReader(socket)
		connect, _ := input.ReadString(0)
		_, _ = socket.Write([]byte(greeting))
		accepted <- &peer{t, socket, connect, frame.NewReader(input)}
	}()
	conn, err := client.Dial(context.Background(), client.STOMP, listener.Addr().String(), options)
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(conn.Close)
	return conn, <-accepted, nil
}

func connect(t *testing.T, greeting string, timeout time.Duration) (client.Conn, *peer) {
	t.Helper()
	conn, broker, err := dial(t, greeting, client.Options{Timeout: timeout})
	assert.NilError(t, err)
	return conn, broker
}

func send(t *testing.T, conn client.Conn, body []byte) <-chan error {
	t.Helper()
	outcome := make(chan error, 1)
	assert.NilError(t, conn.Send(orders, client.Message{Body: body}, func(err error) { outcome <- err }))
	return outcome
}

func TestPipelinedSendsAreAnsweredByReceipt(t *testing.T) {
	conn, broker := connect(t, connected, patient)
	confirmed, refused, failed, unanswered := send(t, conn, nil), send(t, conn, nil), send(t, conn, nil), send(t, conn, nil)
	var receipts []string
	for range 4 {
		receipts = append(receipts, broker.read().Header.Get(frame.Receipt))
	}

	broker.write(frame.ERROR, frame.ReceiptId, receipts[2], frame.Message, "disk on fire")
	broker.write(frame.ERROR, frame.ReceiptId, receipts[1], frame.Message, "Stopping producer (1) to prevent flooding queue://orders.")
	broker.write(frame.RECEIPT, frame.ReceiptId, receipts[0])
	broker.Close()

	assert.NilError(t, <-confirmed)
	assert.ErrorIs(t, <-refused, client.ErrRefused)
	assertUnknown(t, <-failed, "disk on fire")
	assertUnknown(t, <-unanswered, "connection lost")
}

func assertUnknown(t *testing.T, outcome error, cause string) {
	t.Helper()
	assert.ErrorContains(t, outcome, cause)
	assert.Assert(t, !errors.Is(outcome, client.ErrRefused))
}

func TestRefusalThatNamesNoRequestRefusesNone(t *testing.T) {
	conn, broker := connect(t, connected, patient)
	outcome := send(t, conn, nil)
	broker.write(frame.ERROR, frame.Message, "User x is not authorized to write to: queue://other")
	assertUnknown(t, <-outcome, "not authorized")
}

func TestDeliveryIsAcknowledgedByItsTag(t *testing.T) {
	conn, broker := connect(t, connected, patient)
	deliveries, acked := make(chan client.Delivery, 1), make(chan error, 1)
	assert.NilError(t, conn.Subscribe(orders, 7, func(d client.Delivery) { deliveries <- d }, func(error) {}))
	subscribe := broker.read()
	assert.Equal(t, subscribe.Header.Get("activemq.prefetchSize"), "7")

	broker.write(frame.MESSAGE, frame.Subscription, subscribe.Header.Get(frame.Id), frame.Ack, "ID:a:1",
		"redelivered", "true", "colour", "red", "colour", "blue")
	delivery := <-deliveries
	assert.Assert(t, delivery.Redelivered && !delivery.Persistent)
	assert.Equal(t, delivery.Properties["colour"], "red")

	assert.NilError(t, conn.Ack(delivery, func(err error) { acked <- err }))
	ack := broker.read()
	assert.Equal(t, ack.Header.Get(frame.Id), "ID:a:1")
	assert.Equal(t, len(acked), 0, "an acknowledgement is confirmed only by the broker")
	broker.write(frame.RECEIPT, frame.ReceiptId, ack.Header.Get(frame.Receipt))
	assert.NilError(t, <-acked)
}

func TestNothingHangsOnAFrozenBroker(t *testing.T) {
	t.Run("handshake", func(t *testing.T) {
		_, _, err := dial(t, "", client.Options{Timeout: impatient})
		assert.ErrorIs(t, err, client.ErrTimeout)
	})
	t.Run("send that overfills the socket", func(t *testing.T) {
		conn, _ := connect(t, connected, time.Second)
		assert.ErrorIs(t, <-send(t, conn, make([]byte, 32<<20)), client.ErrTimeout)
		<-conn.Done()
		assert.ErrorIs(t, conn.Send(orders, client.Message{}, nil), client.ErrTimeout)
	})
	t.Run("idle consumer", func(t *testing.T) {
		conn, _ := connect(t, "CONNECTED\nversion:1.2\nheart-beat:50,0\n\n\x00", time.Second)
		<-conn.Done()
		assert.ErrorIs(t, conn.Err(), client.ErrTimeout)
	})
}

func TestHandshake(t *testing.T) {
	t.Run("credentials go unescaped", func(t *testing.T) {
		_, broker, err := dial(t, connected, client.Options{User: "app", Password: `a:b\c`, Timeout: patient})
		assert.NilError(t, err)
		assert.Assert(t, cmp.Contains(broker.connect, "\npasscode:a:b\\c\n"))
	})
	t.Run("credentials cannot add a header", func(t *testing.T) {
		_, _, err := dial(t, connected, client.Options{User: "app", Password: "secret\nhost:x", Timeout: patient})
		assert.ErrorIs(t, err, client.ErrLogin)
		assert.Assert(t, !strings.Contains(err.Error(), "secret"))
	})
	t.Run("wrong password", func(t *testing.T) {
		_, _, err := dial(t, "ERROR\nmessage:User name [app] or password is invalid.\n\n\x00", client.Options{Timeout: patient})
		assert.ErrorIs(t, err, client.ErrLogin)
	})
	t.Run("broker that is shutting down", func(t *testing.T) {
		_, _, err := dial(t, "ERROR\nmessage:Broker is being stopped\n\n\x00", client.Options{Timeout: patient})
		assert.ErrorContains(t, err, "being stopped")
		assert.Assert(t, !errors.Is(err, client.ErrLogin))
	})
	t.Run("old protocol", func(t *testing.T) {
		_, _, err := dial(t, "CONNECTED\n\n\x00", client.Options{Timeout: patient})
		assert.ErrorContains(t, err, "speaks STOMP 1.0")
	})
}

func TestSendTimeoutKeepsTheConnection(t *testing.T) {
	conn, broker, err := dial(t, connected, client.Options{Timeout: patient, SendTimeout: impatient})
	assert.NilError(t, err)
	assert.ErrorIs(t, <-send(t, conn, nil), client.ErrSendTimeout)
	broker.write(frame.RECEIPT, frame.ReceiptId, broker.read().Header.Get(frame.Receipt)) // Too late, and harmless.

	subscribed := make(chan error, 1)
	assert.NilError(t, conn.Subscribe(orders, 1, nil, func(err error) { subscribed <- err }))
	broker.write(frame.RECEIPT, frame.ReceiptId, broker.read().Header.Get(frame.Receipt))
	assert.NilError(t, <-subscribed)
}
