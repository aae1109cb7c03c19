package amqp_test

import (
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

const objectType = "application/x-java-serialized-object"

func typed(contentType string, data ...[]byte) *amqp.Message {
	return &amqp.Message{Properties: &amqp.MessageProperties{ContentType: &contentType}, Data: data}
}

func TestBodiesReachSTOMP(t *testing.T) {
	b := servertest.Start(t)
	c, in := connect(t, b), b.STOMP()
	in.Subscribe("/queue/q")
	for _, test := range []struct {
		sent       *amqp.Message
		kind, body string
	}{
		{text("héllo"), "text", "héllo"},
		{typed("application/ld+json", []byte("{}")), "text", "{}"},
		{typed("text/plain", []byte("\xff")), "bytes", "\xff"},
		{&amqp.Message{Data: [][]byte{[]byte("one "), []byte("two")}}, "bytes", "one two"},
		{&amqp.Message{Value: []byte("binary")}, "bytes", "binary"},
		{typed(objectType, []byte("\xac\xed")), "object", "\xac\xed"},
		{&amqp.Message{Value: map[string]any{"a": []any{int32(1), nil}}}, "map", `{"a":[1,null]}`},
		{&amqp.Message{Value: []any{"a", []int64{1, 2}}}, "stream", `["a",[1,2]]`},
		{&amqp.Message{Sequence: [][]any{{true}, {1.5}}}, "stream", `[true,1.5]`},
		{&amqp.Message{Value: true}, "bytes", "\x00\x53\x77\x41"},
	} {
		c.send("q", test.sent)
		f := in.Receive()
		kind, named := f.Header.Contains("amq-msg-type")
		if _, sized := f.Header.Contains("content-length"); !named {
			kind = map[bool]string{true: "bytes", false: "text"}[sized]
		}
		assert.Equal(t, string(f.Body), test.body)
		assert.Equal(t, kind, test.kind, test.body)
	}
}

func TestBodiesComeFromSTOMP(t *testing.T) {
	b := servertest.Start(t)
	c, out := connect(t, b), b.STOMP()
	in := c.receiver("q", &amqp.ReceiverOptions{Credit: 10})
	for kind, test := range map[string]struct {
		body    string
		jmsType int8
		value   any
		data    []byte
	}{
		"object": {"\xac\xed", 1, nil, []byte("\xac\xed")},
		"map":    {`{"a":[1,null]}`, 2, map[string]any{"a": []any{int64(1), nil}}, nil},
		"bytes":  {"\xff", 3, nil, []byte("\xff")},
		"stream": {`["a",1.5,true]`, 4, []any{"a", 1.5, true}, nil},
		"text":   {"héllo", 5, "héllo", nil},
	} {
		out.Send("/queue/q", test.body, "amq-msg-type", kind)
		m := c.receive(in)
		assert.Equal(t, m.Annotations["x-opt-jms-msg-type"], test.jmsType)
		assert.DeepEqual(t, m.Value, test.value)
		assert.DeepEqual(t, m.GetData(), test.data)
		assert.Equal(t, m.Properties.ContentType != nil && *m.Properties.ContentType == objectType, kind == "object")
	}
}

func elaborate() *amqp.Message {
	return &amqp.Message{
		Header:              &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour},
		DeliveryAnnotations: amqp.Annotations{"x-opt-hop": "1"},
		Annotations:         amqp.Annotations{"x-opt-jms-reply-to": int8(1), "x-opt-trace": "abc"},
		Properties: &amqp.MessageProperties{
			MessageID: uint64(7), CorrelationID: amqp.UUID{15: 1}, Subject: new("order"), ReplyTo: new("replies"),
			GroupID: new("g"), GroupSequence: new(uint32(2)), ContentType: new("image/png"),
			CreationTime: new(time.UnixMilli(1000)), AbsoluteExpiryTime: new(time.UnixMilli(1 << 50)),
		},
		ApplicationProperties: map[string]any{
			"bool": true, "byte": int8(-1), "short": int16(-300), "int": int32(-5), "long": int64(-1 << 40),
			"float": float32(1.5), "double": 2.25, "string": "s", "binary": []byte{1}, "ubyte": uint8(200),
			"ushort": uint16(60000), "uint": uint32(1 << 31), "ulong": uint64(1 << 63),
			"time": time.UnixMilli(5), "uuid": amqp.UUID{0: 0xab},
		},
		Data:   [][]byte{[]byte("one"), []byte("two")},
		Footer: amqp.Annotations{"x-opt-sum": int64(9)},
	}
}

func TestFieldsAndPropertiesReachSTOMP(t *testing.T) {
	b := servertest.Start(t)
	connect(t, b).send("q", elaborate())
	in := b.STOMP()
	in.Subscribe("/queue/q")
	f := in.Receive()
	for name, want := range map[string]string{
		"persistent": "true", "priority": "7", "expires": "1125899906842624", "timestamp": "1000", "type": "order",
		"message-id": "AMQP_ULONG:7", "correlation-id": "AMQP_UUID:00000000-0000-0000-0000-000000000001",
		"reply-to": "/topic/replies", "JMSXGroupID": "g", "JMSXGroupSeq": "2", "JMS_AMQP_ContentType": "image/png",
		"bool": "true", "byte": "-1", "short": "-300", "int": "-5", "long": "-1099511627776", "float": "1.5",
		"double": "2.25", "string": "s", "binary": "AQ==", "ubyte": "200", "ushort": "60000", "uint": "2147483648",
		"ulong": "9223372036854775808", "time": "5", "uuid": "ab000000-0000-0000-0000-000000000000",
	} {
		assert.Equal(t, f.Header.Get(name), want, name)
	}
}

func TestFieldsAndPropertiesComeFromSTOMP(t *testing.T) {
	b := servertest.Start(t)
	b.STOMP().Send("/queue/q", "1", "priority", "7", "correlation-id", "AMQP_BINARY:0AFF", "reply-to", "/topic/replies",
		"type", "order", "expires", "1125899906842624", "colour", "r\xffd")
	c := connect(t, b)
	m := c.receive(c.receiver("q", nil))
	assert.DeepEqual(t, m.Header, &amqp.MessageHeader{Durable: true, Priority: 7})
	assert.DeepEqual(t, m.Annotations, amqp.Annotations{"x-opt-jms-dest": int8(0), "x-opt-jms-reply-to": int8(1), "x-opt-jms-msg-type": int8(5)})
	assert.DeepEqual(t, m.ApplicationProperties, map[string]any{"colour": "r\uFFFDd"})
	p := m.Properties
	assert.DeepEqual(t, []any{*p.To, *p.ReplyTo, *p.Subject, p.CorrelationID, p.AbsoluteExpiryTime.UnixMilli()},
		[]any{"queue://q", "topic://replies", "order", []byte{0x0a, 0xff}, int64(1 << 50)})
}

func TestAMQPMessageIsUnchangedButForItsDeliveryCount(t *testing.T) {
	b := servertest.Start(t)
	r := openRaw(t, b, "")
	sent := r.encode(elaborate())
	r.producer(0, wire.Terminus{Address: "q"})
	r.request(0, wire.State{}, sent)
	r.consumer(1, wire.Terminus{Address: "q"}, 1)
	_, first := r.receiveEncoded()
	assert.DeepEqual(t, first, sent)

	b.Restart()
	r = openRaw(t, b, "")
	r.consumer(0, wire.Terminus{Address: "q"}, 1)
	_, second := r.receiveEncoded()
	afterHeader := func(encoded []byte) []byte {
		d := wire.NewDecoder(encoded)
		d.Skip(1)
		return d.Rest()
	}
	assert.DeepEqual(t, afterHeader(second), afterHeader(sent))
	var m amqp.Message
	assert.NilError(t, m.UnmarshalBinary(second))
	assert.DeepEqual(t, m.Header, &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour, DeliveryCount: 1})
}

func TestDeadLetterKeepsWhatTheBrokerDidNotChange(t *testing.T) {
	c := connect(t, servertest.Start(t))
	advisories := c.receiver("topic://ActiveMQ.Advisory.MessageDLQd.Queue.q", nil)
	c.send("q", elaborate())
	in := c.receiver("q", nil)
	assert.NilError(t, in.RejectMessage(c.ctx, c.receive(in), nil))
	got, want := c.receive(c.receiver("ActiveMQ.DLQ", nil)), elaborate()

	want.Header.TTL, want.Properties.AbsoluteExpiryTime = 0, nil
	want.Properties.To, want.Properties.ReplyTo = new("queue://ActiveMQ.DLQ"), new("topic://replies")
	want.Annotations["x-opt-jms-dest"] = int8(0)
	want.ApplicationProperties["originalDestination"] = "queue://q"
	want.ApplicationProperties["originalExpiration"] = int64(1 << 50)
	want.ApplicationProperties["dlqDeliveryFailureCause"] = "Rejected by the consumer"
	sections := func(m *amqp.Message) []any {
		return []any{m.Header, m.DeliveryAnnotations, m.Annotations, m.Properties, m.ApplicationProperties, m.Data, m.Footer}
	}
	assert.DeepEqual(t, sections(got), sections(want))
	advised := c.receive(advisories).Value.(map[string]any)["Message"].(map[string]any)
	assert.Equal(t, advised["messageId"], "AMQP_ULONG:7")
}
