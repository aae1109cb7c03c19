package bridge

import (
	"bytes"
	"compress/gzip"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

func translate(t *testing.T, o outlet, m message.Message) (amqp.Publishing, error) {
	wire, err := new(convert.Scratch).WireMessage(&m)
	assert.NilError(t, err)
	wire.ID = openwire.MessageID{Text: m.ID}
	return o.translate(&wire)
}

func gzipped(t *testing.T, body []byte) []byte {
	var compressed bytes.Buffer
	w, err := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	assert.NilError(t, err)
	_, err = w.Write(body)
	assert.NilError(t, err)
	assert.NilError(t, w.Close())
	return compressed.Bytes()
}

func TestTranslationKeepsTheMessage(t *testing.T) {
	long := strings.Repeat("c", 256)
	m := message.Message{
		ID: "ID:1", CorrelationID: long, Type: "order", Persistent: true, Priority: 7, Timestamp: 1700000000000,
		GroupID: "g", GroupSequence: 2, BodyKind: message.TextBody, Body: []byte("größe"),
	}
	want := amqp.Table{"JMSCorrelationID": long, "JMSXGroupID": "g", "JMSXGroupSeq": int32(2),
		"null": nil, "bool": true, "byte": int8(-1), "short": int16(-2), "int": int32(-3), "long": int64(-4),
		"float": float32(1.5), "double": 2.5, "nan": "NaN", "bytes": []byte{0}, "JMS_CC": "boss"}
	for name, value := range map[string]message.Value{
		"null": {}, "bool": message.Bool(true), "byte": message.Byte(-1), "short": message.Short(-2), "int": message.Int(-3),
		"long": message.Long(-4), "float": message.Float(1.5), "double": message.Double(2.5), "nan": message.Double(math.NaN()),
		"bytes": message.Bytes([]byte{0}), "CC": message.String("boss"),
	} {
		m.SetProperty(name, value)
	}

	got, err := translate(t, outlet{gzip: true}, m)
	assert.NilError(t, err)
	assert.DeepEqual(t, got, amqp.Publishing{
		MessageId: "ID:1", Type: "order", DeliveryMode: amqp.Persistent, Priority: 7, Timestamp: time.Unix(1700000000, 0),
		ContentType: "text/plain", Body: []byte("größe"), Headers: want,
	})
}

func TestExpirationBecomesRemainingTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now().UnixMilli()
		for expiration, expected := range map[int64]string{
			0: "", now + 1: "1", now + 60_000: "60000", now + maxTTLMillis: "315360000000", now + maxTTLMillis + 1: "", math.MaxInt64: "",
		} {
			publishing, err := translate(t, outlet{}, message.Message{Expiration: expiration})
			assert.NilError(t, err)
			assert.Equal(t, publishing.Expiration, expected)
		}
		_, err := translate(t, outlet{}, message.Message{Expiration: now})
		assert.ErrorContains(t, err, "expired 0 ms before it could be published")
	})
}

func TestMapBodyBecomesJSON(t *testing.T) {
	body := message.AppendMap(nil, []message.Property{{Name: "n", Value: message.Int(1)}})
	got, err := translate(t, outlet{}, message.Message{BodyKind: message.MapBody, Body: body})
	assert.NilError(t, err)
	assert.Equal(t, string(got.Body), `{"n":1}`)
	assert.Equal(t, got.DeliveryMode, amqp.Transient)
}

func TestGzipUpToTheLimit(t *testing.T) {
	unzip := func(body []byte) (int, error) {
		got, err := translate(t, outlet{gzip: true}, message.Message{BodyKind: message.BytesBody, Body: body})
		return len(got.Body), err
	}
	// Members of a gzip stream follow one another.
	full := bytes.Repeat(gzipped(t, make([]byte, 1<<20)), MaxInflatedBytes>>20)
	size, err := unzip(full)
	assert.NilError(t, err)
	assert.Equal(t, size, MaxInflatedBytes)

	_, err = unzip(append(full, gzipped(t, []byte{0})...))
	assert.ErrorContains(t, err, "inflates to more than")
	for _, damaged := range [][]byte{nil, []byte("not gzip at all"), full[:100]} {
		_, err = unzip(damaged)
		assert.ErrorContains(t, err, "cannot be decompressed")
	}
}

func TestPropertiesThatWouldBreakTheConnection(t *testing.T) {
	for want, property := range map[string]message.Property{
		"name is longer than 255": {Name: strings.Repeat("n", 256)},
		"properties take more":    {Name: "n", Value: message.String(strings.Repeat("v", MaxHeaderBytes))},
	} {
		_, err := translate(t, outlet{}, message.Message{Properties: []message.Property{property}})
		assert.ErrorContains(t, err, want)
	}
}
