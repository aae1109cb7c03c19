package openwire_test

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// These tests send what the Java client sends only by mishap, or never. The scenarios run that client.

const connection = "ID:test"

var (
	orders   = wire.Destination{Kind: wire.Queue, Name: "orders"}
	producer = wire.ProducerID{Connection: connection, Session: 1, Value: 1}
	consumer = wire.ConsumerID{Connection: connection, Session: 1, Value: 1}
)

// peer writes commands as they are given.
type peer struct {
	t       *testing.T
	socket  net.Conn
	decoder *wire.Decoder
	early   []wire.Message // dispatched while a response was awaited
}

func dial(t *testing.T, b *servertest.Broker, offer wire.WireFormatInfo) *peer {
	socket, err := net.Dial("tcp", b.Addr)
	assert.NilError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	assert.NilError(t, socket.SetDeadline(time.Now().Add(servertest.Patience)))
	p := &peer{t: t, socket: socket, decoder: wire.NewDecoder(bufio.NewReader(socket), 1<<20)}
	offer.Version = wire.MinVersion
	p.write(&offer)
	return p
}

func logIn(t *testing.T, b *servertest.Broker) *peer {
	p := dial(t, b, wire.WireFormatInfo{})
	assert.NilError(t, p.ask(&wire.ConnectionInfo{ID: connection, FaultTolerant: true}))
	return p
}

func (p *peer) write(command wire.Command) {
	frame, err := new(wire.Encoder).Append(nil, command)
	assert.NilError(p.t, err)
	_, err = p.socket.Write(frame)
	assert.NilError(p.t, err)
}

// read returns at a response, an exception, the end of the socket or, if it is wanted, a dispatch.
func (p *peer) read(wantDispatch bool) error {
	for !wantDispatch || len(p.early) == 0 {
		command, err := p.decoder.Next()
		switch command := command.(type) {
		case nil, *wire.Response:
			return err
		case *wire.ExceptionResponse:
			return command.Exception
		case *wire.ConnectionError:
			return command.Exception
		case *wire.MessageDispatch:
			p.early = append(p.early, command.Message)
		}
	}
	return nil
}

func (p *peer) ask(command wire.Command) error {
	command.Head().ResponseRequired = true
	p.write(command)
	return p.read(false)
}

func (p *peer) receive() (m wire.Message) {
	assert.NilError(p.t, p.read(true))
	m, p.early = p.early[0], p.early[1:]
	return m
}

func numbered(sequence int64) *wire.Message {
	return &wire.Message{
		Type: wire.BytesMessage, Producer: producer, ID: wire.MessageID{Producer: producer, Sequence: sequence},
		Destination: orders, Persistent: true,
	}
}

// exchange sends the numbered messages, subscribes, and returns the ids of the first count to arrive.
func (p *peer) exchange(count int, numbers ...int64) (ids []wire.MessageID) {
	for _, number := range numbers {
		assert.NilError(p.t, p.ask(numbered(number)))
	}
	assert.NilError(p.t, p.ask(&wire.ConsumerInfo{ID: consumer, Destination: orders, Prefetch: 10}))
	for range count {
		ids = append(ids, p.receive().ID)
	}
	return ids
}

func ackRange(first, last wire.MessageID, count int32) *wire.MessageAck {
	return &wire.MessageAck{Type: wire.StandardAck, Consumer: consumer, First: first, Last: last, Count: count}
}

func TestResendToTheNextMasterIsDropped(t *testing.T) {
	b := servertest.Start(t)
	assert.NilError(t, logIn(t, b).ask(numbered(2)))
	b.Restart()
	ids := logIn(t, b).exchange(2, 2, 1)
	assert.DeepEqual(t, []int64{ids[0].Sequence, ids[1].Sequence, b.Stats().Messages}, []int64{2, 1, 2})
}

func TestRecoveredMessageIsTriedWhateverTheRedeliveryLimit(t *testing.T) {
	b := servertest.Start(t)
	logIn(t, b).exchange(1, 1)
	b.Restart()
	p := logIn(t, b)
	p.exchange(0)
	m := p.receive()
	assert.Equal(t, m.Redeliveries, int32(1))
	assert.Assert(t, strings.Contains(string(m.Properties), "redeliveryDelay"))
}

func TestReconnectTakesOverAndMayAcknowledgeByAnOldID(t *testing.T) {
	b := servertest.Start(t)
	old := logIn(t, b)
	before := old.exchange(3, 1, 2, 3)
	p := logIn(t, b)
	assert.ErrorIs(t, old.read(false), io.EOF)
	p.exchange(3)

	assert.ErrorContains(t, p.ask(ackRange(before[0], before[1], 2)), "Unmatched acknowledge")
	assert.NilError(t, p.ask(ackRange(before[1], before[1], 1)))
	assert.Equal(t, b.Stats().Messages, int64(2))
}

func TestAcknowledgementNeverCoversMoreThanItCounts(t *testing.T) {
	b := servertest.Start(t)
	p := logIn(t, b)
	ids := p.exchange(3, 1, 2, 3)
	assert.ErrorContains(t, p.ask(ackRange(ids[0], ids[2], 2)), "more messages than it counts")
	assert.Equal(t, b.Stats().Messages, int64(3))
	assert.NilError(t, p.ask(ackRange(wire.MessageID{}, ids[2], 3)))
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestFailedSendKeepsItsTransactionFromCommitting(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.MaxMessageBytes = 100 })
	p, tx := logIn(t, b), wire.TransactionID{Connection: connection, Value: 1}
	assert.NilError(t, p.ask(&wire.TransactionInfo{ID: tx, Step: wire.Begin}))
	m := numbered(1)
	m.Transaction, m.Content = tx, make([]byte, 100)
	assert.NilError(t, p.ask(m))
	m.ID.Sequence, m.Content = 2, make([]byte, 101)
	assert.ErrorContains(t, p.ask(m), "larger than the limit of 100")
	commit := &wire.TransactionInfo{ID: tx, Step: wire.Commit}
	assert.ErrorContains(t, p.ask(commit), "javax.jms.TransactionRolledBackException")
	assert.ErrorContains(t, p.ask(commit), "javax.jms.JMSException: Transaction 'TX:ID:test:1' has not been started")
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestRefusals(t *testing.T) {
	b := servertest.Start(t)
	p := dial(t, b, wire.WireFormatInfo{ProviderVersion: "6.0.0"})
	assert.ErrorContains(t, p.ask(numbered(1)), "not logged in")
	assert.NilError(t, p.ask(&wire.ConnectionInfo{ID: "ID:other"}))
	assert.ErrorContains(t, p.ask(numbered(1)), "belongs to another connection")
	assert.ErrorContains(t, p.ask(&wire.ConsumerInfo{ID: wire.ConsumerID{Connection: "ID:other"}, Destination: orders, Selector: "a =="}),
		"jakarta.jms.InvalidSelectorException")
	assert.ErrorContains(t, p.ask(&wire.DestinationInfo{Destination: wire.Destination{Kind: wire.TempQueue, Name: "ID:test:1"}}), "must start with")
	assert.ErrorContains(t, p.ask(&wire.MessageDispatch{}), "a client cannot send")
	assert.ErrorIs(t, p.read(false), io.EOF)

	assert.ErrorContains(t, dial(t, b, wire.WireFormatInfo{}).ask(&wire.BrokerInfo{Name: "activemq"}), "network bridge cannot connect")
	assert.ErrorContains(t, dial(t, b, wire.WireFormatInfo{}).ask(&wire.ConnectionInfo{User: strings.Repeat("x", 20_000)}), "the limit is 16384")
}

func TestSilentClientIsDropped(t *testing.T) {
	b := servertest.Start(t)
	p := dial(t, b, wire.WireFormatInfo{MaxInactivity: time.Millisecond})
	assert.NilError(t, p.ask(&wire.ConnectionInfo{ID: connection}))
	assert.ErrorIs(t, p.read(false), io.EOF)
	b.Await("no connection", func(s broker.Stats) bool { return s.OpenConnections == 0 })
}

// A pooled Java connection greets at once, and logs in when it is first used.
func TestGreetedClientMayLogInLate(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.ConnectTimeout = 500 * time.Millisecond })
	pooled := dial(t, b, wire.WireFormatInfo{MaxInactivity: time.Minute})
	dead := dial(t, b, wire.WireFormatInfo{MaxInactivity: 400 * time.Millisecond})
	b.Dial().AwaitClose() // the connect timeout has passed
	assert.ErrorIs(t, dead.read(false), io.EOF)
	assert.NilError(t, pooled.ask(&wire.ConnectionInfo{ID: connection}))
}

func TestCompressedBodyIsBounded(t *testing.T) {
	const limit = 2 << 20
	b := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Limits.MaxMessageBytes = limit })
	p := logIn(t, b)
	deflated := func(size int) *wire.Message {
		var content bytes.Buffer
		deflater := zlib.NewWriter(&content)
		_, err := deflater.Write(make([]byte, size))
		assert.NilError(t, errors.Join(err, deflater.Close()))
		m := numbered(int64(size))
		m.Type, m.Compressed, m.Content = wire.ObjectMessage, true, content.Bytes()
		return m
	}
	assert.ErrorContains(t, p.ask(deflated(limit+1)), "inflates to more than the limit of 2097152 bytes")
	assert.NilError(t, p.ask(deflated(limit)))
	assert.Assert(t, b.Stats().StoreBytes > limit)
}
