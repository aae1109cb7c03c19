package network

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Each end opens with the preamble, whose last byte is the protocol's version. Frames follow: a
// big-endian uint32 length, a type, and the type's fields in the encoding of package fields.
//
//	hello     dialer, first      storeID brokerName and the connector's Terms
//	welcome   acceptor, first    storeID brokerName
//	goodbye   either, last       reason
//	ping      either
//	resume    source             epoch serial pinnedNumbers
//	demand    target             all that it wants now
//	transfer  source             number message
//	answer    target             number code text; code 0 is success
//	forget    source             number
const preamble = "MQLINK\x00\x01"

type frameType byte

const (
	pingFrame frameType = iota
	helloFrame
	welcomeFrame
	goodbyeFrame
	resumeFrame
	demandFrame
	transferFrame
	answerFrame
	forgetFrame
)

const (
	// maxGreetingBytes bounds a frame before the link is open.
	maxGreetingBytes = 60 << 10
	// maxFrameBytes has room for any message that a client can send, with what a protocol keeps beside it.
	maxFrameBytes = 256 << 20
)

var errNotMQBroker = errors.New("links join mqbrokers only")

func readPreamble(in *bufio.Reader) error {
	opening, err := in.Peek(len(preamble))
	const versionAt = len(preamble) - 1
	switch {
	case err != nil:
		return fmt.Errorf("no greeting: %w", err)
	case string(opening) == preamble:
		_, err = in.Discard(len(preamble))
		return err
	case string(opening[:versionAt]) == preamble[:versionAt]:
		return fmt.Errorf("the peer speaks link protocol %d, and this broker %d", opening[versionAt], preamble[versionAt])
	case bytes.HasSuffix(opening, []byte("\x01Act")): // the start of OpenWire's greeting
		return fmt.Errorf("the peer is an ActiveMQ broker, and %w", errNotMQBroker)
	}
	return fmt.Errorf("the peer answered %q, not as an mqbroker's tcp:// connector does: %w", opening, errNotMQBroker)
}

// readFrame returns a frame's type and fields. They stay valid only for a transfer, whose message
// keeps them; other frames are read in place.
func readFrame(conn *transport.Conn, limit int) (frameType, fields.Reader, error) {
	const headBytes = 5
	conn.Handled()
	in := conn.In
	head, err := in.Peek(headBytes)
	if err != nil {
		return 0, fields.Reader{}, err
	}
	length, kind := int(binary.BigEndian.Uint32(head)), frameType(head[4])
	if length > limit {
		return 0, fields.Reader{}, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, limit)
	}
	_, _ = in.Discard(headBytes)
	var body []byte
	if kind == transferFrame || length > in.Size() {
		body, err = conn.ReadBytes(length)
	} else if body, err = in.Peek(length); err == nil {
		_, err = in.Discard(length)
	}
	return kind, fields.NewReader(body), err
}

func writeFrame(out *bufio.Writer, kind frameType, body []byte) error {
	_, _ = out.Write(append(binary.BigEndian.AppendUint32(out.AvailableBuffer(), uint32(len(body))), byte(kind)))
	_, err := out.Write(body)
	return err
}
