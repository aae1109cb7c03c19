package mapping

import (
	"encoding/binary"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Message.Native holds the encoded message with the bytes that are in Message.Body cut out, so that
// they are stored once:
//
//	version (kept cut)...
//
// kept is a length and so many bytes of the message; cut is how many bytes of Body come next.
const nativeVersion = 1

// keepNative records encoded in m. If there are cuts, their bytes become m.Body.
func keepNative(m *message.Message, encoded []byte, cuts []span) {
	const numberBytes = binary.MaxVarintLen32
	out := append(make([]byte, 0, 1+len(encoded)+2*numberBytes*(len(cuts)+1)), nativeVersion)
	at := 0
	for _, cut := range cuts {
		out = binary.AppendUvarint(fields.AppendText(out, encoded[at:cut.start]), uint64(cut.end-cut.start))
		at = cut.end
	}
	if at < len(encoded) {
		out = append(fields.AppendText(out, encoded[at:]), 0)
	}
	end := len(out)
	m.NativeProtocol, m.Native = message.AMQP, out[:end:end]
	for _, cut := range cuts {
		out = append(out, encoded[cut.start:cut.end]...)
		m.Body = out[end:]
	}
}

// appendOriginal appends the pieces that make up the message as it came.
func appendOriginal(pieces [][]byte, m *message.Message) ([][]byte, error) {
	r, body := fields.NewReader(m.Native), m.Body
	if version := r.Uint(); version != nativeVersion {
		return nil, fmt.Errorf("AMQP message %q is stored in format %d; this broker reads format %d", m.ID, version, nativeVersion)
	}
	for len(r.Rest()) > 0 {
		kept, cut := r.Bytes(), r.UpTo(uint64(len(body)))
		pieces, body = append(pieces, kept, body[:cut]), body[cut:]
	}
	return pieces, r.Err()
}
