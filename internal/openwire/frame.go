// Package openwire is a codec for ActiveMQ's own wire protocol, and a small client built on it.
//
// It speaks versions 10 to 12, which encode a client's commands alike, and always negotiates the loose
// encoding with no cache and no stack traces. A frame is then its size, a type byte and the fields of
// that type, big-endian and untagged.
//
// Decoding is safe on any input: memory follows the bytes that have arrived, nesting is bounded, and
// a class name from the wire is only ever text.
package openwire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const sizeBytes = 4

// ErrMalformed marks bytes that are not OpenWire, or that pass one of the codec's limits.
var ErrMalformed = errors.New("bad OpenWire data")

// An Encoder turns commands into frames. The zero value is ready to use.
type Encoder struct{ coder coder }

// Append appends the command's frame to out. It fails, leaving out as it was, if a text field is
// longer than MaxFieldBytes.
func (e *Encoder) Append(out []byte, command Command) ([]byte, error) {
	c := &e.coder
	*c = coder{data: append(out, 0, 0, 0, 0, command.kind())}
	command.code(c)
	frame := c.data
	c.data = nil
	if c.err != nil {
		return out, c.err
	}
	binary.BigEndian.PutUint32(frame[len(out):], uint32(len(frame)-len(out)-sizeBytes))
	return frame, nil
}

// A Decoder reads commands from a stream.
type Decoder struct {
	// MaxFrameBytes may be changed between calls of Next.
	MaxFrameBytes int
	// ReadLarge, if set, reads a frame that does not fit the input's buffer, and so decides its memory.
	ReadLarge func(size int) ([]byte, error)

	in    *bufio.Reader
	coder coder
	names names
	// The commands that come once for each message are decoded in place.
	message  Message
	dispatch MessageDispatch
	ack      MessageAck
	response Response
}

// NewDecoder returns a decoder that refuses frames of more than maxFrameBytes.
func NewDecoder(in *bufio.Reader, maxFrameBytes int) *Decoder {
	return &Decoder{in: in, MaxFrameBytes: maxFrameBytes}
}

// Next returns the next command. The following call may overwrite it, but not the strings and slices
// that it holds. After an error the stream cannot be read further.
func (d *Decoder) Next() (Command, error) {
	for {
		frame, borrowed, err := d.readFrame()
		if err != nil {
			return nil, err
		}
		if frame[0] == kindNull {
			continue
		}
		command := d.blank(frame[0])
		if command == nil {
			return nil, fmt.Errorf("%w: type %d is not a command", ErrMalformed, frame[0])
		}
		c := &d.coder
		*c = coder{reading: true, borrowed: borrowed, data: frame[1:], names: &d.names}
		command.code(c)
		if err := c.finish(); err != nil {
			return nil, fmt.Errorf("command of type %d: %w", frame[0], err)
		}
		return command, nil
	}
}

// readFrame returns a frame that is borrowed from the input buffer, if it fits there.
func (d *Decoder) readFrame() (frame []byte, borrowed bool, err error) {
	prefix, err := d.in.Peek(sizeBytes)
	if err != nil {
		return nil, false, err
	}
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	if size < 1 || size > d.MaxFrameBytes {
		return nil, false, fmt.Errorf("%w: a frame of %d bytes; the limit is %d", ErrMalformed, size, d.MaxFrameBytes)
	}
	_, _ = d.in.Discard(sizeBytes) // they are buffered
	if size <= d.in.Size() {
		if frame, err = d.in.Peek(size); err == nil {
			_, err = d.in.Discard(size)
		}
		return frame, true, err
	}
	if d.ReadLarge != nil {
		frame, err = d.ReadLarge(size)
		return frame, false, err
	}
	var whole bytes.Buffer // grows with what arrives, not with what was announced
	_, err = io.CopyN(&whole, d.in, int64(size))
	return whole.Bytes(), false, err
}

func (d *Decoder) blank(kind byte) Command {
	switch {
	case isMessage(kind):
		d.message = Message{Type: MessageType(kind)}
		return &d.message
	case kind == kindMessageDispatch:
		d.dispatch = MessageDispatch{}
		return &d.dispatch
	case kind == kindMessageAck:
		d.ack = MessageAck{}
		return &d.ack
	case kind == kindResponse:
		d.response = Response{}
		return &d.response
	}
	command, _ := newStructure(kind).(Command)
	return command
}
