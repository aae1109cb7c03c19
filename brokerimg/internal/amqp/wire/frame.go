package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// The protocol headers, one of which each side sends before the frames of a layer.
const (
	AMQPHeader = "AMQP\x00\x01\x00\x00"
	SASLHeader = "AMQP\x03\x01\x00\x00"
)

const (
	// FrameHeaderBytes is the size of a frame with no body.
	FrameHeaderBytes = 8
	// MinFrameBytes is the frame size that every peer must accept.
	MinFrameBytes = 512
)

// Layer is the type of a frame.
type Layer uint8

// The layers.
const (
	AMQPLayer Layer = iota
	SASLLayer
)

// Reader reads frames of bounded size.
type Reader struct {
	In       *bufio.Reader
	MaxBytes int
	large    bytes.Buffer // for frames that do not fit In's buffer
}

// Next returns the next frame that has a body, which is valid until the following call. A frame that
// breaks the rules gives an *Error.
func (r *Reader) Next(layer Layer) (channel uint16, body []byte, err error) {
	for len(body) == 0 {
		header, err := r.In.Peek(FrameHeaderBytes)
		if err != nil {
			return 0, nil, err
		}
		size, offset := int64(binary.BigEndian.Uint32(header)), 4*int64(header[4])
		channel = binary.BigEndian.Uint16(header[6:])
		switch {
		case size > int64(r.MaxBytes):
			return 0, nil, Errorf(FramingError, "a frame of %d bytes is over the limit of %d", size, r.MaxBytes)
		case offset < FrameHeaderBytes || offset > size:
			return 0, nil, Errorf(FramingError, "a frame of %d bytes says that its body starts at byte %d", size, offset)
		case Layer(header[5]) != layer:
			return 0, nil, Errorf(FramingError, "expected a frame of type %d, found type %d", layer, header[5])
		}
		frame, err := r.read(int(size))
		if err != nil {
			return 0, nil, err
		}
		body = frame[offset:]
	}
	return channel, body, nil
}

func (r *Reader) read(size int) ([]byte, error) {
	if size > r.In.Size() {
		r.large.Reset()
		_, err := io.CopyN(&r.large, r.In, int64(size)) // grows with what arrives, not with what was announced
		return r.large.Bytes(), err
	}
	frame, err := r.In.Peek(size)
	if err == nil {
		_, err = r.In.Discard(size)
	}
	return frame, err
}

// StartFrame empties the encoder and leaves room for a frame's header.
func (e *Encoder) StartFrame() *Encoder {
	e.Reset()
	e.buffer = binary.BigEndian.AppendUint64(e.buffer, 0)
	return e
}

// Frame completes the header and returns the frame, up to the payload that the caller sends after it.
func (e *Encoder) Frame(layer Layer, channel uint16, payloadBytes int) []byte {
	binary.BigEndian.PutUint32(e.buffer, uint32(len(e.buffer)+payloadBytes))
	e.buffer[4], e.buffer[5] = FrameHeaderBytes/4, byte(layer)
	binary.BigEndian.PutUint16(e.buffer[6:], channel)
	return e.buffer
}
