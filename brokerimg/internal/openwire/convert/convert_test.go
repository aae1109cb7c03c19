package convert

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

func TestMessagesSurviveConversion(t *testing.T) {
	items := []message.Value{
		{}, message.Bool(true), message.Byte(-1), message.Short(-2), message.Int(-3), message.Long(-4), message.Char('€'),
		message.Float(0.1), message.Double(0.1), message.String("é😀\x00"), message.Bytes([]byte{0, 0xff}),
		message.List([]message.Value{message.Map([]message.Property{{Name: "deep", Value: message.Int(1)}})}),
	}
	var properties []message.Property
	for i, item := range items {
		properties = append(properties, message.Property{Name: string(rune('a' + i)), Value: item})
	}
	var scratch Scratch
	for _, m := range []message.Message{
		{BodyKind: message.NoBody},
		{BodyKind: message.TextBody, Body: []byte("é😀\x00")},
		{BodyKind: message.TextBody},
		{BodyKind: message.TextBody, NativeProtocol: message.OpenWire, Native: nullText},
		{BodyKind: message.BytesBody, Body: []byte{0, 0xff}},
		{BodyKind: message.ObjectBody, Body: []byte{0xac, 0xed}},
		{BodyKind: message.MapBody, Body: message.AppendMap(nil, properties)},
		{BodyKind: message.StreamBody, Body: message.AppendList(nil, items)},
	} {
		m.ID, m.CorrelationID, m.Type, m.UserID, m.GroupID = "id", "correlation", "type", "user", "group"
		m.Destination, m.OriginalDestination = message.NewQueue("q"), message.NewTopic("t")
		m.ReplyTo = message.Destination{Kind: message.TempTopic, Name: "r"}
		m.GroupSequence, m.Persistent, m.Priority, m.Timestamp, m.Expiration, m.Properties = -1, true, 9, 1, 2, properties
		wire, err := scratch.WireMessage(&m)
		assert.NilError(t, err)
		wire.ID.Text = m.ID
		back, err := Message(&wire, 0)
		assert.NilError(t, err)
		assert.DeepEqual(t, back.Append(nil), m.Append(nil))
	}
}

func TestBlobIsRefused(t *testing.T) {
	_, err := Message(&openwire.Message{Type: openwire.BlobMessage}, 0)
	assert.ErrorIs(t, err, ErrBlob)
}
