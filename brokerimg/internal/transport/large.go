package transport

import (
	"io"
)

// These calls count a large message against the Budgets. A message that fits BufferBytes pays only
// for comparing its size.

// Reserve is for a reader that is about to allocate. It may wait for memory, which stays counted until
// Handled.
func (c *Conn) Reserve(bytes int) error {
	if bytes <= BufferBytes {
		return nil
	}
	return c.reserve(bytes)
}

func (c *Conn) reserve(bytes int) error {
	c.flushInput()
	return c.arriving.take(bytes, nil)
}

// ReserveValues is Reserve for decoding a map or a list, whose values may each be a single byte.
func (c *Conn) ReserveValues(encodedBytes int) error {
	const valueBytes, mostBytes = 128, 256 << 20
	if encodedBytes <= BufferBytes {
		return nil
	}
	return c.Reserve(min(encodedBytes*valueBytes, mostBytes))
}

// Handled says that the reader is done with all that it reserved.
func (c *Conn) Handled() { c.arriving.keep(0) }

// Keep is Handled for a reader that still holds so many bytes of unfinished messages. Those that were
// too small to count may be too many not to.
func (c *Conn) Keep(bytes int) error {
	c.arriving.keep(bytes)
	if bytes <= max(BufferBytes, c.arriving.bytes) {
		return nil
	}
	return c.reserve(bytes - c.arriving.bytes)
}

// flushInput gives memory back only after the flush, which waits while the disk is far behind: until
// then, the journal holds as much.
func (c *Conn) flushInput() {
	c.flushSession()
	c.arriving.giveBack()
}

// Append is append for the pieces of a message whose length is not known.
func (c *Conn) Append(message, piece []byte) ([]byte, error) {
	if length := len(message) + len(piece); length > cap(message) && length > BufferBytes {
		room := max(length, min(2*cap(message), c.Limits.MaxMessageBytes))
		if err := c.reserve(room - cap(message)); err != nil {
			return message, err
		}
		message = append(make([]byte, 0, room), message...)
	}
	return append(message, piece...), nil
}

// ReadBytes reads a length that the client has announced. Memory follows what has arrived, in steps
// that end at exactly that length, and so large that all of them copy only a third of it.
func (c *Conn) ReadBytes(length int) ([]byte, error) {
	const growth = 4
	var start []byte
	if length > BufferBytes {
		var err error
		if start, err = c.ReadBytes(length / growth); err == nil {
			err = c.reserve(length - len(start))
		}
		if err != nil {
			return nil, err
		}
	}
	whole := make([]byte, length)
	_, err := io.ReadFull(c.In, whole[copy(whole, start):])
	return whole, err
}

// Park says how many bytes of loaded messages the writer has set aside until the client allows more.
// They stay counted. Any other message has been written by the next Load, or the end of the batch.
func (c *Conn) Park(bytes int) { c.parkedBytes = bytes }

// reserveOutput is for a writer that is about to load a message. It fails if the connection is ending.
func (c *Conn) reserveOutput(bytes int) bool {
	if bytes <= BufferBytes {
		return true
	}
	c.releaseOutput()
	c.leaving.stopClock(0)
	if c.leaving.tryTake(bytes) == nil {
		return true
	}
	// What is done already must not wait with it.
	if c.Out.Flush() != nil {
		c.StopReading()
	}
	c.flushSession()
	return c.leaving.take(bytes, c.heartBeat.Load()) == nil
}

// outputFlushed ends the writer's batch.
func (c *Conn) outputFlushed() {
	if c.parkedBytes == 0 {
		c.leaving.irreplaceable.Store(false)
	}
	c.releaseOutput()
}

func (c *Conn) releaseOutput() {
	c.leaving.keep(c.parkedBytes)
	c.leaving.giveBack()
	c.leaving.startClock()
}
