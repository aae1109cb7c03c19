package transport

import (
	"slices"

	"github.com/mqchaos/mqchaos/internal/sockets"
)

// output is the socket as the writer sees it.
type output struct{ *Conn }

func (c output) Write(data []byte) (written int, err error) {
	if c.impatient {
		if len(c.unsent) == 0 {
			written = sockets.TryWrite(c.socket, data)
		}
		c.unsent = append(c.unsent, data[written:]...)
		return len(data), nil
	}
	if c.leaving.bytes == 0 {
		return c.socket.Write(data)
	}
	c.writing.Store(true)
	defer c.writing.Store(false)
	for piece := range slices.Chunk(data, paceBytes) {
		c.leaving.startClock()
		n, err := c.socket.Write(piece)
		c.leaving.stopClock(n)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *Conn) sendUnsent() (err error) {
	if len(c.unsent) > 0 {
		_, err = output{c}.Write(c.unsent)
		c.unsent = c.unsent[:0]
	}
	return err
}
