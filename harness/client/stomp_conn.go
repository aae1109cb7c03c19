package client

import (
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

// stompConn matches receipts to requests.
type stompConn struct {
	*exchange
	dialect      stompDialect
	output       *batchedSocket
	transactions atomic.Uint64

	// Guarded by mu.
	encoder         *frame.Writer
	subscriptions   map[string]func(Delivery)
	deferredCommits map[string]*deferredCommit // By receipt id.
	lastHeard       time.Time
}

// startStompConn takes over a socket after the handshake. brokerBeat is how often the broker
// promised to send something, and clientBeat how often it expects to receive something. Zero is never.
func startStompConn(socket net.Conn, reader *frame.Reader, options Options, dialect stompDialect, brokerBeat, clientBeat time.Duration) *stompConn {
	c := &stompConn{
		exchange:        newExchange(socket, options),
		output:          &batchedSocket{Conn: socket},
		subscriptions:   map[string]func(Delivery){},
		dialect:         dialect,
		deferredCommits: map[string]*deferredCommit{},
		lastHeard:       time.Now(),
	}
	c.encoder = frame.NewWriter(c.output)
	c.run(func() error { return c.readLoop(reader) }, func() error { return c.exchangeBeats(brokerBeat, clientBeat) })
	return c
}

func (c *stompConn) request(f *frame.Frame, done func(error)) error {
	return c.begin(f.Command == frame.SEND, done, func(number uint64) error {
		if number != unanswered {
			f.Header.Set(frame.Receipt, strconv.FormatUint(number, 10))
			if len(c.pending) == 0 {
				return c.output.atOnce(func() error { return c.encoder.Write(f) })
			}
		}
		return c.encoder.Write(f)
	})
}

func (c *stompConn) readLoop(reader *frame.Reader) error {
	for {
		f, err := reader.Read()
		if err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
		c.mu.Lock()
		c.lastHeard = time.Now()
		c.mu.Unlock()
		if f == nil { // A heart-beat.
			continue
		}
		if err := c.handle(f); err != nil {
			return err
		}
	}
}

func (c *stompConn) handle(f *frame.Frame) error {
	switch f.Command {
	case frame.MESSAGE:
		id := f.Header.Get(frame.Subscription)
		c.mu.Lock()
		deliver := c.subscriptions[id]
		c.mu.Unlock()
		if deliver == nil {
			return fmt.Errorf("MESSAGE frame for the unknown subscription %q", id)
		}
		c.call(func() { deliver(stompDelivery(f)) })
	case frame.RECEIPT:
		if !c.answer(receiptID(f), nil) && !c.countDeferredReceipt(f.Header.Get(frame.ReceiptId)) {
			return fmt.Errorf("RECEIPT frame for the unknown request %q", f.Header.Get(frame.ReceiptId))
		}
	default:
		// An error says something certain only about the request that it names,
		// so the one that ends the connection must not read as a refusal.
		if err := classify(c.dialect.describeError(f), refusal, ErrRefused); !c.answer(receiptID(f), err) {
			return fmt.Errorf("connection failed: %s", err.Error())
		}
	}
	return nil
}

// receiptID returns 0, which no request has, if f names none.
func receiptID(f *frame.Frame) uint64 {
	number, _ := strconv.ParseUint(f.Header.Get(frame.ReceiptId), 10, 64)
	return number
}

// exchangeBeats sends heart-beats although CONNECT promised none, since Artemis closes a connection
// that is silent for its connection TTL regardless (StompFrameHandlerV11.HeartBeater).
func (c *stompConn) exchangeBeats(brokerBeat, clientBeat time.Duration) error {
	lastBeat := time.Now()
	return c.everyTick(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if brokerBeat > 0 && time.Since(c.lastHeard) > max(c.options.Timeout, 2*brokerBeat) {
			return c.timedOut()
		}
		if clientBeat > 0 && time.Since(lastBeat) > clientBeat/2 {
			lastBeat = time.Now()
			return c.encoder.Write(nil)
		}
		return nil
	})
}
