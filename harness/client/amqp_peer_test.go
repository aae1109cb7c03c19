package client_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

// These are descriptor codes of AMQP 1.0.
const (
	amqpOpen, amqpBegin, amqpAttach, amqpFlow, amqpTransfer, amqpDisposition, amqpDetach = 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16
	amqpAccepted, amqpSource, amqpSASLMechanisms, amqpSASLOutcome                        = 0x24, 0x28, 0x40, 0x44
)

var amqpNull, amqpTrue, amqpFalse = []byte{0x40}, []byte{0x41}, []byte{0x42}

// An amqpPeer is a scripted AMQP 1.0 broker for one connection with one session.
// It encodes frames itself, since go-amqp exports only the codec for messages.
type amqpPeer struct {
	product, version string
	// dropsFilters omits a subscription's filters from the attach reply.
	dropsFilters bool
	// statuses has the management node's status for each method.
	statuses map[string]string

	socket         net.Conn
	addresses      map[uint32]string // By link handle.
	responseHandle uint32
	responseCount  uint32

	mu sync.Mutex
	// requests has "send ADDRESS" or "receive ADDRESS" for each attach, and "METHOD PATH" for each management request.
	requests []string
}

func (p *amqpPeer) connect(t *testing.T, options client.Options) client.JMSConn {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	var server sync.WaitGroup
	t.Cleanup(func() { listener.Close(); server.Wait() })
	server.Go(func() {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		p.socket, p.addresses = socket, map[uint32]string{}
		p.serveConnection(t)
	})
	options.Timeout = testTimeout
	conn, err := client.Dial(t.Context(), client.AMQP, listener.Addr().String(), options)
	assert.NilError(t, err)
	t.Cleanup(conn.Close)
	return conn.(client.JMSConn)
}

func (p *amqpPeer) getRequests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *amqpPeer) recordRequest(request string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
}

func (p *amqpPeer) serveConnection(t *testing.T) {
	for header := make([]byte, 8); ; {
		if _, err := io.ReadFull(p.socket, header); err != nil {
			return
		}
		if bytes.HasPrefix(header, []byte("AMQP")) {
			_, _ = p.socket.Write(header)
			if header[4] == 3 { // The SASL layer.
				p.writeFrame(1, encodeList(amqpSASLMechanisms, encodeText(0xa3, "ANONYMOUS")))
			}
			continue
		}
		body := make([]byte, binary.BigEndian.Uint32(header)-8)
		if _, err := io.ReadFull(p.socket, body); err != nil {
			return
		}
		if header[5] == 1 {
			p.writeFrame(1, encodeList(amqpSASLOutcome, []byte{0x50, 0}))
		} else if len(body) > 0 {
			p.handlePerformative(t, body)
		}
	}
}

func (p *amqpPeer) handlePerformative(t *testing.T, body []byte) {
	fields, window := splitList(body), encodeUint(1000)
	switch body[2] {
	case amqpOpen:
		properties := encodeCompound(0xd1, encodeText(0xa3, "product"), encodeText(0xa1, p.product), encodeText(0xa3, "version"), encodeText(0xa1, p.version))
		p.writeFrame(0, encodeList(amqpOpen, slices.Concat([][]byte{encodeText(0xa1, "peer")}, slices.Repeat([][]byte{amqpNull}, 8), [][]byte{properties})...))
	case amqpBegin:
		p.writeFrame(0, encodeList(amqpBegin, []byte{0x60, 0, 0}, encodeUint(0), window, window))
	case amqpAttach:
		p.handleAttach(fields)
	case amqpDetach:
		p.writeFrame(0, body)
	case amqpTransfer:
		if p.addresses[decodeUint(fields[0])] != "/management" {
			p.writeFrame(0, encodeList(amqpDisposition, amqpTrue, fields[1], amqpNull, amqpTrue, encodeList(amqpAccepted)))
			return
		}
		p.handleManagementRequest(t, body[measureValue(body):])
	}
}

func (p *amqpPeer) handleAttach(fields [][]byte) {
	name, handle, source, target := fields[0], fields[1], fields[5], fields[6]
	clientReceives := bytes.Equal(fields[2], amqpTrue)
	verb, role, terminus := "send ", amqpTrue, target
	if clientReceives {
		verb, role, terminus = "receive ", amqpFalse, source
	}
	encodedAddress := splitList(terminus)[0]
	address := string(encodedAddress[2:])
	p.addresses[decodeUint(handle)] = address
	if address != "/management" {
		p.recordRequest(verb + address)
	} else if clientReceives {
		p.responseHandle = decodeUint(handle)
	}
	if clientReceives && p.dropsFilters {
		source = encodeList(amqpSource, encodedAddress)
	}
	p.writeFrame(0, encodeList(amqpAttach, name, handle, role, fields[3], fields[4], source, target, amqpNull, amqpNull, encodeUint(0)))
	if !clientReceives {
		window := encodeUint(1000)
		p.writeFrame(0, encodeList(amqpFlow, encodeUint(0), window, encodeUint(0), window, handle, encodeUint(0), window))
	}
}

func (p *amqpPeer) handleManagementRequest(t *testing.T, payload []byte) {
	var request goamqp.Message
	if !assert.Check(t, request.UnmarshalBinary(payload)) {
		return
	}
	assert.Check(t, *request.Properties.ReplyTo == "$me")
	method := *request.Properties.Subject
	p.recordRequest(method + " " + *request.Properties.To)
	response, err := (&goamqp.Message{Properties: &goamqp.MessageProperties{Subject: new(p.statuses[method])}, Value: "detail"}).MarshalBinary()
	assert.Check(t, err)
	transfer := encodeList(amqpTransfer, encodeUint(p.responseHandle), encodeUint(p.responseCount), encodeText(0xa0, ""), encodeUint(0), amqpTrue)
	p.responseCount++
	p.writeFrame(0, append(transfer, response...))
}

func (p *amqpPeer) writeFrame(frameType byte, body []byte) {
	header := append(binary.BigEndian.AppendUint32(nil, uint32(len(body)+8)), 2, frameType, 0, 0)
	_, _ = p.socket.Write(append(header, body...)) // After a failure, the next read fails too.
}

func encodeUint(value uint32) []byte { return binary.BigEndian.AppendUint32([]byte{0x70}, value) }

func decodeUint(encoded []byte) (value uint32) {
	for _, b := range encoded[1:] {
		value = value<<8 | uint32(b)
	}
	return value
}

func encodeText(typeCode byte, text string) []byte {
	return append([]byte{typeCode, byte(len(text))}, text...)
}

func encodeCompound(typeCode byte, elements ...[]byte) []byte {
	content := slices.Concat(elements...)
	encoded := binary.BigEndian.AppendUint32([]byte{typeCode}, uint32(len(content)+4))
	return append(binary.BigEndian.AppendUint32(encoded, uint32(len(elements))), content...)
}

func encodeList(descriptor byte, fields ...[]byte) []byte {
	return append([]byte{0, 0x53, descriptor}, encodeCompound(0xd0, fields...)...)
}

// splitList returns the encoded fields of a described list32, which is the only form that go-amqp writes.
func splitList(encoded []byte) (fields [][]byte) {
	const headerBytes = 12
	for rest := encoded[headerBytes:measureValue(encoded)]; len(rest) > 0; {
		size := measureValue(rest)
		fields, rest = append(fields, rest[:size]), rest[size:]
	}
	return fields
}

// measureValue returns the size of the first value in encoded, which the high nibble of its type code determines.
func measureValue(encoded []byte) int {
	switch category := encoded[0] >> 4; category {
	case 0:
		prefixBytes := 1 + measureValue(encoded[1:])
		return prefixBytes + measureValue(encoded[prefixBytes:])
	case 0xa, 0xc, 0xe:
		return 2 + int(encoded[1])
	case 0xb, 0xd, 0xf:
		return 5 + int(binary.BigEndian.Uint32(encoded[1:]))
	default:
		return 1 + [...]int{0, 1, 2, 4, 8, 16}[category-4]
	}
}
