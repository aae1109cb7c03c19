package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// BufferBytes is the size of a connection's input and output buffers.
const BufferBytes = 64 << 10

const (
	// farewell is how long a closing connection has to take its last frames.
	farewell = 2 * time.Second
	// hurriedFarewell applies when the broker is handing over, and its standby waits.
	hurriedFarewell = 100 * time.Millisecond
)

// ErrStopped is what reads return after StopReading, and when the broker shuts down.
var ErrStopped = errors.New("connection stopped")

// Dropped is what reads return when the broker ends a connection for the sake of others. The client
// should be told why.
type Dropped struct{ Cause error }

func (d Dropped) Error() string { return d.Cause.Error() }

// IsDropped reports whether err is a Dropped.
func IsDropped(err error) bool {
	_, dropped := errors.AsType[Dropped](err)
	return dropped
}

// IsEnding reports whether err means that the broker is ending the connection. A request that meets
// such an error has not failed: a client that fails over must repeat it.
func IsEnding(err error) bool { return errors.Is(err, ErrStopped) || IsDropped(err) }

// Conn is one client's socket and, after Connect, its session.
type Conn struct {
	Broker *broker.Broker
	Limits Limits
	Log    *slog.Logger
	// In belongs to the reader. Before it waits for the socket it flushes the session, so all the
	// frames that arrived together share one sync.
	In *bufio.Reader
	// Out belongs to the outbox's writer, once there is one.
	Out *bufio.Writer

	socket  net.Conn
	client  broker.Client
	session atomic.Pointer[broker.Session]
	stopped atomic.Pointer[error] // why
	hurried atomic.Bool
	writing atomic.Bool // a large message
	// heartBeat is nil until KeepAlive.
	heartBeat atomic.Pointer[heartBeat]
	// refusal, if set, is why the client may not log in.
	refusal error

	// The reader's.
	connectBy   time.Time
	idleTimeout time.Duration
	outbox      interface{ attend() error } // nil until the protocol has made one
	arriving    share

	// The writer's.
	owesFlush   bool // it has called the broker
	leaving     share
	parkedBytes int
	impatient   bool   // the reader has the writer's part, and must not wait for the socket
	unsent      []byte // what the socket did not take then
	skipping    bool   // the connection is ending, and no message may overtake one that was left out
}

func newConn(s *Server, socket net.Conn) *Conn {
	c := &Conn{Broker: s.Broker, Limits: s.Limits, Log: s.Log, socket: socket, connectBy: time.Now().Add(s.Limits.ConnectTimeout)}
	c.In = bufio.NewReaderSize(input{c}, BufferBytes)
	c.Out = bufio.NewWriterSize(output{c}, BufferBytes)
	c.arriving, c.leaving = share{budget: s.Budgets.in, conn: c}, share{budget: s.Budgets.out, conn: c}
	return c
}

// LogIn checks the client's credentials, and keeps them for Connect. A client that gives none is
// anonymous.
func (c *Conn) LogIn(user, password string) error {
	c.client.User, c.client.Password = user, password
	return c.Broker.Authenticate(user, password)
}

// Linger lifts the connect timeout, for a protocol whose clients may greet long before they log in.
// From now on the client may be silent for idleTimeout, or for ever if that is 0. It fails if the
// connector is full.
func (c *Conn) Linger(idleTimeout time.Duration) error {
	if c.refusal == nil {
		c.connectBy, c.idleTimeout = time.Time{}, idleTimeout
	}
	return c.refusal
}

// Connect opens the connection's session. It must come within the connect timeout; from then on, the
// client may be silent for idleTimeout, or for ever if that is 0. The caller closes the session.
func (c *Conn) Connect(clientID string, idleTimeout time.Duration) (*broker.Session, error) {
	return c.Resume(clientID, "", idleTimeout)
}

// Resume is Connect for a client that proves with a token who it is. If that client's last connection
// is still open, it is ended first.
func (c *Conn) Resume(clientID, token string, idleTimeout time.Duration) (*broker.Session, error) {
	if c.refusal != nil {
		return nil, c.refusal
	}
	c.client.ID, c.client.Token, c.client.Displaced, c.client.Drop = clientID, token, c.StopReading, c.drop
	session, err := c.Broker.Connect(c.client)
	if err != nil {
		return nil, err
	}
	c.session.Store(session)
	c.connectBy, c.idleTimeout = time.Time{}, idleTimeout
	return session, nil
}

// StopReading makes the reader's wait for input end in ErrStopped. A broker callback may call it.
func (c *Conn) StopReading() { c.stop(ErrStopped) }

func (c *Conn) stop(cause error) {
	c.stopped.CompareAndSwap(nil, &cause)
	_ = c.socket.SetReadDeadline(time.Now())
}

func (c *Conn) stopCause() error {
	if cause := c.stopped.Load(); cause != nil {
		return *cause
	}
	return nil
}

// drop gives the client time to hear why, unless it is its not reading that holds others up.
func (c *Conn) drop(cause error) {
	if c.writing.Load() {
		_ = c.socket.SetWriteDeadline(time.Now())
	} else if c.stopCause() == nil {
		_ = c.socket.SetWriteDeadline(c.farewellDeadline())
	}
	c.stop(Dropped{cause})
}

func (c *Conn) shutDown() {
	c.hurried.Store(true)
	c.StopReading()
	_ = c.socket.SetWriteDeadline(c.farewellDeadline())
}

func (c *Conn) farewellDeadline() time.Time {
	if c.hurried.Load() {
		return time.Now().Add(hurriedFarewell)
	}
	return time.Now().Add(farewell)
}

// close waits briefly for the client to close first. Closing a socket with unread input resets it,
// which can destroy the error frame that says what was wrong with that input.
func (c *Conn) close(ctx context.Context) {
	for _, s := range [...]*share{&c.arriving, &c.leaving} {
		s.keep(0)
		s.giveBack()
	}
	// TLS's own goodbye ignores deadlines, and would wait for seconds for a client that does not read.
	raw := c.socket
	if secure, ok := raw.(*tls.Conn); ok {
		raw = secure.NetConn()
	}
	cut := time.AfterFunc(time.Until(c.farewellDeadline()), func() { _ = raw.Close() })
	defer cut.Stop()
	defer context.AfterFunc(ctx, func() { cut.Reset(hurriedFarewell) })()
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.socket)
	}
	_ = c.socket.Close()
}

// Load is for the writer. It returns a delivery's message, or nil if the delivery is to be skipped. A
// large message may have to wait for memory, and heart-beats are written meanwhile: call it between frames.
func (c *Conn) Load(d *broker.Delivery) (*message.Message, error) {
	if c.skipping = c.skipping || !c.reserveOutput(d.Size()) || IsDropped(c.stopCause()); c.skipping {
		return nil, nil // the session's close returns it
	}
	m, err := d.Message()
	if errors.Is(err, broker.ErrWithdrawn) {
		c.Settle(d, broker.Released)
		return nil, nil
	}
	return m, err
}

// Settle is Delivery.Settle for the writer, which flushes the session when its outbox is empty.
func (c *Conn) Settle(d *broker.Delivery, outcome broker.Outcome) bool {
	c.FlushLater()
	if outcome == broker.Accepted && d.IsStored() {
		c.leaving.irreplaceable.Store(true)
	}
	return d.Settle(outcome, "")
}

// FlushLater is for a writer that has called the broker: the session is flushed after the current batch.
func (c *Conn) FlushLater() { c.owesFlush = true }

func (c *Conn) flushSession() {
	if session := c.session.Load(); session != nil {
		session.Flush()
	}
}

func (c *Conn) prepareToWait() {
	c.flushInput()
	c.arriving.startClock()
}

// input is the socket as the reader sees it.
type input struct{ *Conn }

func (c input) Read(into []byte) (int, error) {
	if c.outbox == nil {
		c.prepareToWait()
	} else if err := c.outbox.attend(); err != nil {
		return 0, err
	}
	deadline := c.connectBy
	if c.idleTimeout > 0 {
		deadline = time.Now().Add(c.idleTimeout)
	}
	// The cause is read after the deadline is set, so that this cannot undo StopReading.
	_ = c.socket.SetReadDeadline(deadline)
	if cause := c.stopCause(); cause != nil {
		return 0, cause
	}
	n, err := c.socket.Read(into)
	c.arriving.stopClock(n)
	switch {
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return n, err
	case c.stopCause() != nil:
		return n, c.stopCause()
	case c.idleTimeout > 0:
		return n, fmt.Errorf("the client sent nothing for %v: %w", c.idleTimeout, os.ErrDeadlineExceeded)
	default:
		return n, fmt.Errorf("the client did not log in within %v: %w", c.Limits.ConnectTimeout, os.ErrDeadlineExceeded)
	}
}
