package convert

import (
	"bytes"
	"compress/zlib"
	"errors"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// A message that is taken from one Java client can be given to another, and then changes no more.
func FuzzMessage(f *testing.F) {
	const maxBodyBytes = 1 << 12
	entries, err := openwire.AppendMap(nil, []openwire.Entry{
		{Name: "s", Value: openwire.Value{Type: openwire.String, Text: "é😀\x00"}},
		{Name: "l", Value: openwire.Value{Type: openwire.List, Entries: []openwire.Entry{{Value: openwire.Value{Type: openwire.Float, Real: 1}}}}},
	})
	assert.NilError(f, err)
	var bomb bytes.Buffer
	deflater := zlib.NewWriter(&bomb)
	_, err = deflater.Write(make([]byte, 8<<20))
	assert.NilError(f, errors.Join(err, deflater.Close()))
	f.Add(uint8(message.MapBody), false, entries, entries)
	f.Add(uint8(message.StreamBody), false, []byte{}, []byte("\x01\x01\x03\xd8\x00"))
	f.Add(uint8(message.TextBody), false, []byte{}, []byte("\x00\x00\x00\x02\xc0\x80"))
	f.Add(uint8(message.ObjectBody), true, []byte{}, bomb.Bytes())

	f.Fuzz(func(t *testing.T, kind uint8, compressed bool, properties, content []byte) {
		sent := openwire.Message{Type: messageTypes[int(kind)%len(messageTypes)], Compressed: compressed, Properties: properties, Content: content}
		var m *message.Message
		var err error
		inflated := len(content)
		if compressed {
			inflated = maxBodyBytes
		}
		fuzztest.AssertFrugal(t, len(properties)+inflated, 0, func() { m, err = Message(&sent, maxBodyBytes) })
		if err != nil {
			assert.ErrorIs(t, err, openwire.ErrMalformed)
			return
		}
		if len(properties)+inflated > openwire.MaxFieldBytes/3 {
			return // a name may outgrow its field, as invalid text is replaced
		}
		relay := func(m *message.Message) *message.Message {
			dispatched, err := new(Scratch).WireMessage(m)
			assert.NilError(t, err)
			back, err := Message(&dispatched, 0)
			assert.NilError(t, err)
			return back
		}
		once := relay(m)
		assert.Assert(t, once.BodyKind == m.BodyKind && len(once.Properties) == len(m.Properties))
		assert.DeepEqual(t, relay(once).Append(nil), once.Append(nil))
	})
}
