package openwire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// DefaultTimeout is the default of Options.Timeout.
	DefaultTimeout = 30 * time.Second
	// MaxClientFrameBytes bounds a frame that a client accepts.
	MaxClientFrameBytes = 256 << 20
	clientBufferBytes   = 64 << 10
)

var (
	// ErrTimeout ends a connection whose broker went silent, or left a request unanswered.
	ErrTimeout = errors.New("no answer from the broker")
	// ErrClosed ends a connection that the caller closed.
	ErrClosed = errors.New("connection closed")
)

// Options configure a client.
type Options struct {
	User, Password string
	// ClientID owns the durable subscriptions. By default it is unique to the connection.
	ClientID string
	// TLS, if set, is for Dial to secure the socket with.
	TLS *tls.Config
	// Timeout bounds the handshake, the wait for each reply and the broker's silence. Exceeding it
	// ends the connection.
	Timeout time.Duration
	// PatientSends lets a send wait for its reply for as long as the broker is heard from, as suits
	// one that flow control holds back.
	PatientSends bool
}

// A Client is one connection to one broker, safe for concurrent use. It never reconnects or retries.
//
// A request is queued, and never blocks. It either returns an error, and then nothing was sent, or
// calls its done function exactly once: with nil, with the broker's Exception, or with the error that
// ended the connection. A nil done asks for no reply, and a failure then ends the connection.
//
// Callbacks run one at a time on the client's own goroutine, in the order of the broker's frames. They
// may make requests, but must neither block nor call Close.
type Client struct {
	id      ConnectionID
	socket  net.Conn
	timeout time.Duration
	patient bool
	filled  chan struct{} // there is output
	ended   chan struct{} // err is set
	done    chan struct{}

	mu        sync.Mutex
	encoder   Encoder
	output    []byte
	lastID    int32
	serial    int64 // numbers consumers and transactions
	sent      int64 // numbers messages
	awaited   map[int32]awaited
	consumers map[int64]func(*Delivery)
	err       error
}

type awaited struct {
	done    func(error)
	sent    time.Time
	patient bool
}

// Dial connects and logs in. ctx bounds only that, not the life of the connection.
func Dial(ctx context.Context, address string, options Options) (*Client, error) {
	dialer := &net.Dialer{Timeout: cmp.Or(options.Timeout, DefaultTimeout)}
	dial := dialer.DialContext
	if options.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: options.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { drop(socket) })()
	return Connect(socket, options)
}

// Connect logs in over an open socket, which it closes if it fails.
func Connect(socket net.Conn, options Options) (*Client, error) {
	c := &Client{
		id:        ConnectionID("ID:mqchaos-" + rand.Text()),
		socket:    socket,
		timeout:   cmp.Or(options.Timeout, DefaultTimeout),
		patient:   options.PatientSends,
		filled:    make(chan struct{}, 1),
		ended:     make(chan struct{}),
		done:      make(chan struct{}),
		awaited:   map[int32]awaited{},
		consumers: map[int64]func(*Delivery){},
	}
	decoder := NewDecoder(bufio.NewReaderSize(patientReader{c}, clientBufferBytes), MaxClientFrameBytes)
	silence, err := c.negotiate(decoder)
	if err != nil {
		drop(socket)
		return nil, fmt.Errorf("OpenWire handshake: %w", err)
	}
	go c.run(decoder, cmp.Or(silence, c.timeout))
	for _, command := range []Command{
		&ConnectionInfo{ID: c.id, ClientID: cmp.Or(options.ClientID, string(c.id)), User: options.User, Password: options.Password},
		&SessionInfo{ID: SessionID{c.id, onlySession}},
	} {
		if err := Await(func(done func(error)) error { return c.request(command, done) }); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *Client) negotiate(decoder *Decoder) (time.Duration, error) {
	offer := &WireFormatInfo{Version: MaxVersion, MaxInactivity: c.timeout, ProviderName: "mqchaos"}
	frame, _ := c.encoder.Append(nil, offer) // its text is short
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.timeout))
	if _, err := c.socket.Write(frame); err != nil {
		return 0, err
	}
	_ = c.socket.SetWriteDeadline(time.Time{})
	command, err := decoder.Next()
	if err != nil {
		return 0, err
	}
	peer, ok := command.(*WireFormatInfo)
	if !ok {
		return 0, fmt.Errorf("%w: the broker opened with type %d", ErrMalformed, command.kind())
	}
	return offer.Agree(peer)
}

// Await makes a request and waits for its answer. It must not be called from a callback.
func Await(request func(done func(error)) error) error {
	answer := make(chan error, 1)
	if err := request(func(err error) { answer <- err }); err != nil {
		return err
	}
	return <-answer
}

// Done is closed when the connection has ended and every callback has returned.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err says why the connection ended, and is nil until then.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close drops the connection and waits for Done.
func (c *Client) Close() {
	c.end(ErrClosed)
	<-c.done
}

// Disconnect is Close after the broker has confirmed that it dealt with every earlier request and let
// go of the client id.
func (c *Client) Disconnect() error {
	defer c.Close()
	return Await(func(done func(error)) error {
		return c.request(&RemoveInfo{ID: &c.id, LastDelivered: UnknownDelivered}, done)
	})
}

func (c *Client) end(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		close(c.ended)
		drop(c.socket)
	}
}

// drop closes a socket without the farewell of TLS, which can block.
func drop(socket net.Conn) {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	_ = socket.Close()
}

func (c *Client) request(command Command, done func(error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue(command, done)
}

// queue is request for a caller that holds the lock.
func (c *Client) queue(command Command, done func(error)) (err error) {
	if c.err != nil {
		return c.err
	}
	c.lastID++
	header := command.Head()
	header.CommandID, header.ResponseRequired = c.lastID, done != nil || command.kind() == kindKeepAliveInfo
	if c.output, err = c.encoder.Append(c.output, command); err != nil {
		return err
	}
	if done != nil {
		c.awaited[c.lastID] = awaited{done, time.Now(), c.patient && isMessage(command.kind())}
	}
	select {
	case c.filled <- struct{}{}:
	default:
	}
	return nil
}

func (c *Client) run(decoder *Decoder, silence time.Duration) {
	defer close(c.done)
	var helpers sync.WaitGroup
	helpers.Go(c.write)
	helpers.Go(func() { c.watch(silence) })
	c.end(c.read(decoder))
	helpers.Wait()
	// Nothing is added once the connection has ended.
	for _, id := range slices.Sorted(maps.Keys(c.awaited)) {
		c.awaited[id].done(c.err)
	}
}

func (c *Client) write() {
	var batch []byte
	for {
		select {
		case <-c.ended:
			return
		case <-c.filled:
		}
		c.mu.Lock()
		batch, c.output = c.output, batch[:0]
		c.mu.Unlock()
		if _, err := c.socket.Write(batch); err != nil {
			c.end(err)
		}
	}
}

// watch ends the connection when a reply is overdue. Its keep-alives ask for an answer, so that even
// a broker that sends none of its own is heard from.
func (c *Client) watch(silence time.Duration) {
	ticker := time.NewTicker(max(silence/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-c.ended:
			return
		case <-ticker.C:
		}
		if c.overdue() {
			c.end(ErrTimeout)
		}
		_ = c.request(&KeepAliveInfo{}, nil) // fails only once the connection has ended
	}
}

func (c *Client) overdue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := time.Now().Add(-c.timeout)
	for _, request := range c.awaited {
		if !request.patient && request.sent.Before(limit) {
			return true
		}
	}
	return false
}

// patientReader reads the socket, waiting no longer than the timeout for each piece.
type patientReader struct{ *Client }

func (r patientReader) Read(into []byte) (int, error) {
	_ = r.socket.SetReadDeadline(time.Now().Add(r.timeout))
	n, err := r.socket.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = ErrTimeout
	}
	return n, err
}
