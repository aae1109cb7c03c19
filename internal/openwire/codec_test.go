package openwire

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"pgregory.net/rapid"

	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

func examples() []Command {
	const connection = ConnectionID("ID:host-1")
	header := Header{CommandID: 7, ResponseRequired: true}
	producer, consumer := ProducerID{connection, 1, 2}, ConsumerID{connection, 3, 4}
	orders, transaction := Destination{Queue, "orders"}, TransactionID{Connection: connection, Value: 5}
	id, failure := MessageID{"foreign", producer, 8, 9}, Exception{"java.lang.Exception", "ré😀\x00"}
	m := Message{
		Header: header, Type: TextMessage, Producer: producer, Destination: orders, Transaction: transaction,
		OriginalDestination: Destination{Topic, "t"}, ID: id, GroupID: "g", GroupSequence: -1, CorrelationID: "c",
		Persistent: true, Expiration: 10, Priority: 9, ReplyTo: Destination{TempTopic, "r"}, Timestamp: 11, JMSType: "j",
		Content: []byte("\x00\x00\x00\x02hi"), Properties: []byte("\x00\x00\x00\x01\x00\x01a\x02\xff"), Redeliveries: 2, UserID: "u",
		FirstInGroup: true, Advisory: &DestinationInfo{Connection: connection, Destination: orders, Remove: true},
	}
	return []Command{
		&WireFormatInfo{Version: 12, MaxInactivity: time.Minute, MaxFrameBytes: 99, ProviderName: "p", ProviderVersion: "1"},
		&BrokerInfo{header, "b", "name"},
		&ConnectionInfo{header, connection, "client", "secret", "user", true, true},
		&SessionInfo{header, SessionID{connection, 1}},
		&ConsumerInfo{header, consumer, true, orders, 10, true, "a = 1", "durable", true, true, true, 5},
		&ProducerInfo{header, producer, orders, 1024},
		&TransactionInfo{header, connection, TransactionID{XA: true}, Commit},
		&RemoveSubscriptionInfo{header, connection, "durable", "client"},
		&RemoveInfo{header, &consumer, UnknownDelivered},
		&KeepAliveInfo{header}, &ShutdownInfo{header}, &ConnectionControl{header},
		&ConnectionError{header, failure, connection},
		&ConsumerControl{header, orders, true, consumer, 3},
		&ProducerAck{header, producer, 1030},
		&MessagePull{header, consumer, orders, -1},
		&MessageDispatch{header, consumer, orders, m, 2},
		&MessageDispatch{Consumer: consumer},
		&MessageAck{header, orders, transaction, consumer, PoisonAck, id, id, 1, failure},
		&ExceptionResponse{Response{header, 6}, failure},
		&Response{header, 6},
		&m,
		&Message{Type: BytesMessage, Content: bytes.Repeat([]byte("larger than the buffer"), 1000)},
	}
}

func encode(t testing.TB, command Command) []byte {
	t.Helper()
	frame, err := new(Encoder).Append(nil, command)
	assert.NilError(t, err)
	return frame
}

func decode(frame []byte) (Command, error) {
	return NewDecoder(bufio.NewReader(bytes.NewReader(frame)), 1<<20).Next()
}

func TestCommandsSurviveTheWire(t *testing.T) {
	for _, command := range examples() {
		decoded, err := decode(encode(t, command))
		assert.NilError(t, err)
		assert.DeepEqual(t, decoded, command)
	}
}

func TestProducerIDHasItsValueBeforeItsSession(t *testing.T) {
	frame := encode(t, &ProducerAck{Header{1, true}, ProducerID{Connection: "c", Session: 2, Value: 3}, 4})
	assert.Equal(t, string(frame), "\x00\x00\x00\x20\x13\x00\x00\x00\x01\x01"+"\x01\x7b\x01\x00\x01c"+
		"\x00\x00\x00\x00\x00\x00\x00\x03"+"\x00\x00\x00\x00\x00\x00\x00\x02"+"\x00\x00\x00\x04")
}

func TestBadFramesAreRefused(t *testing.T) {
	var deep Structure = &KeepAliveInfo{}
	for range MaxNesting - 1 {
		deep = &RemoveInfo{ID: deep}
	}
	deepest := encode(t, &RemoveInfo{ID: deep})
	_, err := decode(deepest)
	assert.NilError(t, err)
	framed := func(body string) string { return string([]byte{0, 0, byte(len(body) >> 8), byte(len(body))}) + body }
	const header = "\x00\x00\x00\x01\x00"
	for frame, want := range map[string]string{
		"\xff\xff\xff\xff":                   "a frame of -1 bytes",
		"\x00\x10\x00\x01":                   "the limit is 1048576",
		framed("\x78\x00"):                   "type 120 is not a command",
		framed("\x0a\x00"):                   "a field of 4 bytes does not fit",
		framed("\x0a" + header + "x"):        "1 bytes follow",
		framed("\x04" + header + "\x01\x7a"): "cannot hold type 122",
		framed("\x0c" + header + "\x01\x32"): "cannot hold type 50",
		framed("\x01PassiveQ"):               "signature",
		framed("\x0c" + header + "\x01" + string(deepest[4:]) + "12345678"): "nesting is deeper than 32",
	} {
		_, err := decode([]byte(frame))
		assert.ErrorIs(t, err, ErrMalformed)
		assert.ErrorContains(t, err, want)
	}
}

func TestOverlongFieldLeavesTheOutputAlone(t *testing.T) {
	m := &Message{Type: PlainMessage, CorrelationID: strings.Repeat("x", MaxFieldBytes)}
	encode(t, m)
	m.CorrelationID += "x"
	out, err := new(Encoder).Append([]byte("before"), m)
	assert.ErrorContains(t, err, "65536 bytes is too long")
	assert.Equal(t, string(out), "before")
}

func TestModifiedUTF8(t *testing.T) {
	for text, modified := range map[string]string{
		"plain ASCII, and é€":  "plain ASCII, and é€",
		"0123456789\x00abcdef": "0123456789\xc0\x80abcdef",
		"😀":                    "\xed\xa0\xbd\xed\xb8\x80",
		"lone \xed\xa0\xbd 한":  "lone \xed\xa0\xbd 한",
	} {
		assert.Equal(t, string(appendModifiedUTF8(nil, text)), modified)
		assert.Equal(t, string(fromModifiedUTF8([]byte(modified))), text)
	}
	assert.Equal(t, string(appendModifiedUTF8(nil, "a\xffb")), "a\uFFFDb")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		assert.Equal(t, string(fromModifiedUTF8(appendModifiedUTF8(nil, text))), text)
	})
}

func TestBodiesSurviveCompression(t *testing.T) {
	var named, unnamed []Entry
	for _, value := range []Value{
		{}, {Type: Bool, Integer: 1}, {Type: Byte, Integer: -128}, {Type: Char, Integer: 0xffff}, {Type: Short, Integer: -2},
		{Type: Int, Integer: -3}, {Type: Long, Integer: -1 << 63}, {Type: Double, Real: 0.1}, {Type: Float, Real: 0.5},
		{Type: String}, {Type: String, Text: strings.Repeat("😀", 20000)}, {Type: Bytes, Text: "\x00\xff"},
		{Type: Map, Entries: []Entry{{"list", Value{Type: List, Entries: []Entry{{}}}}}},
	} {
		named, unnamed = append(named, Entry{"name", value}), append(unnamed, Entry{Value: value})
	}
	for typ, body := range map[MessageType]Body{
		TextMessage: {Data: []byte("é😀")}, BytesMessage: {Data: []byte{0, 1}}, ObjectMessage: {Data: []byte{0xac, 0xed}},
		MapMessage: {Entries: named}, StreamMessage: {Entries: unnamed},
	} {
		m := Message{Type: typ}
		assert.NilError(t, m.SetBody(body, nil))
		size := len(m.Content)
		for _, m := range []Message{m, compressed(m)} {
			got, err := m.Body(size)
			assert.NilError(t, err)
			assert.DeepEqual(t, got, body)
		}
		m = compressed(m)
		_, err := m.Body(size - 1)
		assert.ErrorContains(t, err, "inflates to more than")
	}
}

func compressed(m Message) Message {
	var out bytes.Buffer
	if m.Type == BytesMessage {
		out.Write(binary.BigEndian.AppendUint32(nil, uint32(len(m.Content))))
	}
	writer := zlib.NewWriter(&out)
	_, _ = writer.Write(m.Content)
	_ = writer.Close()
	m.Content, m.Compressed = out.Bytes(), true
	return m
}

func TestValuesAreBounded(t *testing.T) {
	m := Message{Type: StreamMessage, Content: make([]byte, MaxValues+1)}
	_, err := m.Body(0)
	assert.ErrorContains(t, err, "more than 1048576 values")
	_, err = DecodeMap(nil, []byte("\x7f\xff\xff\xff"))
	assert.ErrorContains(t, err, "2147483647 values do not fit")
}

func TestMessageIDAsText(t *testing.T) {
	id := MessageID{Producer: ProducerID{"ID:host-1:1", 2, 3}, Sequence: 4}
	assert.Equal(t, id.String(), "ID:host-1:1:2:3:4")
	parsed, ok := ParseMessageID(id.String())
	assert.Assert(t, ok && parsed == id)
	for _, foreign := range []string{"", "1:2:3", ":1:2:3", "a:b:2:3"} {
		_, ok := ParseMessageID(foreign)
		assert.Assert(t, !ok, foreign)
	}
}

// endless repeats a frame.
type endless []byte

func (e endless) Read(into []byte) (int, error) {
	if len(into) < len(e) {
		return 0, io.ErrShortBuffer
	}
	return copy(into, e), nil
}

func TestOnlyTheContentIsAllocated(t *testing.T) {
	producer := ProducerID{Connection: "ID:host-1"}
	m := &Message{Type: BytesMessage, Producer: producer, ID: MessageID{Producer: producer}, Destination: Destination{Queue, "q"}, Content: []byte("x")}
	frame := encode(t, m)
	decoder, encoder := NewDecoder(bufio.NewReader(endless(bytes.Clone(frame))), 1<<20), new(Encoder)
	assert.Equal(t, 1.0, testing.AllocsPerRun(100, func() {
		command, _ := decoder.Next()
		frame, _ = encoder.Append(frame[:0], command)
	}))
}

func FuzzDecoder(f *testing.F) {
	for _, command := range examples() {
		if frame := encode(f, command); len(frame) < 1000 {
			f.Add(frame)
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		var command Command
		var err error
		fuzztest.AssertFrugal(t, len(frame), 0, func() { command, err = decode(frame) })
		if err != nil {
			assert.Assert(t, errors.Is(err, ErrMalformed) || errors.Is(err, io.EOF), err)
			return
		}
		again, err := new(Encoder).Append(nil, command)
		if err == nil { // invalid text grows when it is replaced
			command, err = decode(again)
			assert.NilError(t, err)
			assert.Assert(t, bytes.Equal(encode(t, command), again))
		}
	})
}
