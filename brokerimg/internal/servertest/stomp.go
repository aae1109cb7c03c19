package servertest

import (
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"
)

// STOMP is a client that fails the test on anything unexpected. It uses go-stomp's codec, which is
// independent of the broker's. Headers are given as names and values in turn.
type STOMP struct {
	Socket net.Conn
	// Connected is the broker's answer to CONNECT.
	Connected *frame.Frame

	t        testing.TB
	reader   *frame.Reader
	writer   *frame.Writer
	receipts int
	early    []*frame.Frame // messages that came while a reply was awaited
}

// Dial opens a socket and sends nothing.
func (b *Broker) Dial() *STOMP {
	b.t.Helper()
	socket, err := net.Dial("tcp", b.Addr)
	assert.NilError(b.t, err)
	b.t.Cleanup(func() { _ = socket.Close() })
	return &STOMP{Socket: socket, t: b.t, reader: frame.NewReader(socket), writer: frame.NewWriter(socket)}
}

// STOMP connects with version 1.2, unless the headers say otherwise.
func (b *Broker) STOMP(headers ...string) *STOMP {
	b.t.Helper()
	c := b.Dial()
	c.Write(frame.CONNECT, "", append(headers, frame.AcceptVersion, "1.2")...)
	c.Connected = c.Read()
	assert.Equal(b.t, c.Connected.Command, frame.CONNECTED, c.Connected.Header.Get(frame.Message))
	return c
}

// Write sends a frame and waits for nothing.
func (c *STOMP) Write(command, body string, headers ...string) {
	c.t.Helper()
	f := frame.New(command, headers...)
	f.Body = []byte(body)
	assert.NilError(c.t, c.writer.Write(f))
}

// WriteRaw sends bytes as they are.
func (c *STOMP) WriteRaw(text string) {
	c.t.Helper()
	_, err := io.WriteString(c.Socket, text)
	assert.NilError(c.t, err)
}

// Read returns the next frame from the socket.
func (c *STOMP) Read() *frame.Frame {
	c.t.Helper()
	f, err := c.read()
	assert.NilError(c.t, err)
	return f
}

func (c *STOMP) read() (*frame.Frame, error) {
	_ = c.Socket.SetReadDeadline(time.Now().Add(Patience))
	for {
		if f, err := c.reader.Read(); f != nil || err != nil {
			return f, err
		}
	}
}

// Request sends a frame with a receipt header, and returns the RECEIPT or ERROR.
func (c *STOMP) Request(command, body string, headers ...string) *frame.Frame {
	c.t.Helper()
	c.receipts++
	receipt := strconv.Itoa(c.receipts)
	c.Write(command, body, append(headers, frame.Receipt, receipt)...)
	reply := c.Reply()
	assert.Equal(c.t, reply.Header.Get(frame.ReceiptId), receipt, reply.Header.Get(frame.Message))
	return reply
}

// Reply returns the next frame that is not a MESSAGE.
func (c *STOMP) Reply() *frame.Frame {
	c.t.Helper()
	for {
		f := c.Read()
		if f.Command != frame.MESSAGE {
			return f
		}
		c.early = append(c.early, f)
	}
}

// Do sends a frame with no body, and waits for its receipt.
func (c *STOMP) Do(command string, headers ...string) {
	c.t.Helper()
	c.assertReceipt(c.Request(command, "", headers...))
}

// Send sends a text message, and waits for its receipt.
func (c *STOMP) Send(destination, body string, headers ...string) {
	c.t.Helper()
	c.assertReceipt(c.Request(frame.SEND, body, append(headers, frame.Destination, destination)...))
}

func (c *STOMP) assertReceipt(reply *frame.Frame) {
	c.t.Helper()
	assert.Equal(c.t, reply.Command, frame.RECEIPT, reply.Header.Get(frame.Message))
}

// Subscribe subscribes in client-individual mode, with the destination as the id, unless the headers
// say otherwise.
func (c *STOMP) Subscribe(destination string, headers ...string) {
	c.t.Helper()
	c.Do(frame.SUBSCRIBE, append(headers, frame.Destination, destination, frame.Id, destination, frame.Ack, frame.AckClientIndividual)...)
}

// Receive returns the next MESSAGE.
func (c *STOMP) Receive() *frame.Frame {
	c.t.Helper()
	if len(c.early) > 0 {
		f := c.early[0]
		c.early = c.early[1:]
		return f
	}
	f := c.Read()
	assert.Equal(c.t, f.Command, frame.MESSAGE, f.Header.Get(frame.Message))
	return f
}

// Ack acknowledges a MESSAGE as STOMP 1.2 does, and waits for the receipt.
func (c *STOMP) Ack(m *frame.Frame, headers ...string) {
	c.t.Helper()
	c.Do(frame.ACK, append(headers, frame.Id, m.Header.Get(frame.Ack))...)
}

// AwaitClose fails unless the broker closes the connection with nothing more to say.
func (c *STOMP) AwaitClose() {
	c.t.Helper()
	f, err := c.read()
	assert.ErrorIs(c.t, err, io.EOF, "got %v", f)
}
