package mapping

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

const now = 1_000_000

var queue = message.NewQueue("q")

func marshal(t testing.TB, m *amqp.Message) []byte {
	t.Helper()
	encoded, err := m.MarshalBinary()
	assert.NilError(t, err)
	return encoded
}

func decode(t *testing.T, encoded []byte) *message.Message {
	t.Helper()
	m, err := Decode(encoded, queue, now)
	assert.NilError(t, err)
	return m
}

func encode(t *testing.T, m *message.Message, deliveryCount uint32) []byte {
	t.Helper()
	pieces, err := new(Encoder).Encode(m, deliveryCount, now)
	assert.NilError(t, err)
	return bytes.Join(pieces, nil)
}

func TestEveryJMSTypeMakesTheRoundTrip(t *testing.T) {
	values := []message.Value{
		{}, message.Bool(true), message.Byte(-1), message.Short(-300), message.Int(-70000), message.Long(-1 << 40),
		message.Char('€'), message.Float(1.5), message.Double(2.25), message.String("s"), message.Bytes([]byte{0}),
	}
	var properties []message.Property
	for i, v := range values {
		properties = append(properties, message.Property{Name: string(rune('a' + i)), Value: v})
	}
	for kind, body := range map[message.BodyKind][]byte{
		message.NoBody: nil, message.TextBody: []byte("text"), message.BytesBody: {0xff}, message.ObjectBody: {0xac},
		message.MapBody:    message.AppendMap(nil, properties),
		message.StreamBody: message.AppendList(nil, append(values, message.Map(properties))),
	} {
		sent := &message.Message{ID: "AMQP_STRING:AMQP_ULONG:1", Destination: queue, BodyKind: kind, Body: body, Properties: properties}
		got := decode(t, encode(t, sent, 0))
		assert.Equal(t, got.ID, sent.ID)
		assert.Equal(t, got.BodyKind, kind)
		assert.DeepEqual(t, got.Body, body)
		for _, p := range properties {
			assert.Equal(t, got.Property(p.Name), p.Value)
		}
	}
}

func TestBodyIsStoredOnce(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, sent := range []*amqp.Message{{Value: long}, {Data: [][]byte{[]byte(long[:10]), []byte(long[10:])}}} {
		m := decode(t, marshal(t, sent))
		assert.Equal(t, string(m.Body), long)
		assert.Assert(t, len(m.Native) < 30)
	}
}

func TestTimesBecomeExpirationAndSchedule(t *testing.T) {
	m := decode(t, marshal(t, &amqp.Message{
		Header:      &amqp.MessageHeader{TTL: 5e9},
		Annotations: amqp.Annotations{"x-opt-delivery-time": int64(now + 70), "x-opt-delivery-repeat": int32(0), "x-opt-delivery-cron": "* * * * *"},
	}))
	assert.Equal(t, m.Expiration, int64(now+5000))
	assert.Equal(t, len(m.Properties), 2)
	assert.Equal(t, m.Property("AMQ_SCHEDULED_DELAY"), message.Long(70))
	assert.Equal(t, m.Property("AMQ_SCHEDULED_CRON"), message.String("* * * * *"))
	past := decode(t, marshal(t, &amqp.Message{Annotations: amqp.Annotations{"x-opt-delivery-time": int64(now - 1)}}))
	assert.Equal(t, len(past.Properties), 0)
}

const billionsOfNulls = "\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40"

func TestBodyPastABoundIsCarriedAsBytes(t *testing.T) {
	var deep wire.Encoder
	deep.Describe(wire.ValueSection)
	var lists []wire.Mark
	for range 10_000 {
		lists = append(lists, deep.List())
	}
	for i := range lists {
		deep.End(lists[len(lists)-1-i])
	}
	for _, encoded := range [][]byte{deep.Encoded(), []byte("\x00\x53\x77\xc0\x0b\x01" + billionsOfNulls)} {
		m := decode(t, encoded)
		assert.Equal(t, m.BodyKind, message.BytesBody)
		assert.Assert(t, bytes.Equal(m.Body, encoded))
	}
}

func TestMalformedMessageNamesItsFault(t *testing.T) {
	for encoded, fault := range map[string]string{
		"\x40":                             "other than a section",
		"\x00\x53\x77\x40\x00\x53\x70\x45": "out of order",
		"\x00\x53\x77\x40\x00\x53\x77\x40": "repeated",
		"\x00\x53\x75\xa1\x00":             "other than binary",
		"\x00\x53\x75\xb0\xff\xff\xff\xff": "cut short",
		"\x00\x53\x70\xc0\x03\x01\xa1\x00": "expected a boolean",
		"\x00\x53\x74\xc1\x03\x01\xa1\x00": "key without a value",

		"\x00\x53\x74\xc1\x0e\x02\xa1\x01k" + billionsOfNulls: "more than 100000 values",
	} {
		_, err := Decode([]byte(encoded), queue, now)
		assert.ErrorContains(t, err, fault)
	}
}

// FuzzDecode checks that whatever is accepted can be delivered in each of the three ways.
func FuzzDecode(f *testing.F) {
	for _, body := range []any{nil, "text", []byte{1}, []any{1.5, []int32{1}}, map[string]any{"k": amqp.UUID{}}} {
		f.Add(marshal(f, &amqp.Message{
			Header: &amqp.MessageHeader{Durable: true}, Annotations: amqp.Annotations{typeAnnotation: int8(2)},
			Properties:            &amqp.MessageProperties{MessageID: uint64(1), ContentType: new("text/plain")},
			ApplicationProperties: map[string]any{"k": body}, Value: body, Footer: amqp.Annotations{"f": true},
		}))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var m *message.Message
		var err error
		// The values of an array may take no space at all.
		fuzztest.AssertFrugal(t, len(encoded), 512*maxValues, func() { m, err = Decode(encoded, queue, now) })
		if err != nil {
			refusal, told := errors.AsType[*wire.Error](err)
			assert.Assert(t, told && refusal.Description != "", err)
			return
		}
		h, _ := cutHeader(encoded)
		assert.Assert(t, bytes.Equal(encode(t, m, h.deliveryCount), encoded))
		foreign := *m
		foreign.NativeProtocol = message.NoProtocol
		for _, form := range []*message.Message{m, m.Clone(), &foreign} {
			assert.Assert(t, bytes.Equal(decode(t, encode(t, form, h.deliveryCount+1)).Body, m.Body))
		}
	})
}

func BenchmarkDecodeAndEncode(b *testing.B) {
	encoded := marshal(b, &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true}, ApplicationProperties: map[string]any{"id": "p1-4107"}, Data: [][]byte{make([]byte, 1024)},
	})
	var encoder Encoder
	b.ReportAllocs()
	for b.Loop() {
		m, err := Decode(encoded, queue, now)
		if err == nil {
			_, err = encoder.Encode(m, 0, now)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
