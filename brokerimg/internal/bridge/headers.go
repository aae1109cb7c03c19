package bridge

import (
	"math"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// headers are a table, and how much room it needs.
type headers struct {
	table       amqp.Table
	bytes       int
	longestName int
}

// short returns text if it fits one of AMQP's own properties, and otherwise makes a header of it.
func (h *headers) short(name, text string) string {
	if len(text) <= rabbit.MaxNameBytes {
		return text
	}
	h.add(name, message.String(text))
	return ""
}

func (h *headers) add(name string, v message.Value) {
	if name == "CC" || name == "BCC" { // RabbitMQ would read them as more routing keys
		name = "JMS_" + name
	}
	const overhead = 1 + 1 + 8 // the name's length, a type, and a number or a length
	h.bytes += overhead + len(name)
	h.longestName = max(h.longestName, len(name))

	finite := v.IsFloating() && !math.IsNaN(v.Float64()) && !math.IsInf(v.Float64(), 0)
	switch typ := v.Type(); {
	case typ == message.NullType:
		h.table[name] = nil
	case typ == message.BoolType:
		h.table[name] = v.Bool()
	case typ == message.ByteType:
		h.table[name] = int8(v.Int64())
	case typ == message.ShortType:
		h.table[name] = int16(v.Int64())
	case typ == message.IntType:
		h.table[name] = int32(v.Int64())
	case typ == message.LongType:
		h.table[name] = v.Int64()
	case typ == message.FloatType && finite:
		h.table[name] = float32(v.Float64())
	case finite:
		h.table[name] = v.Float64()
	case typ == message.BytesType:
		content := v.Bytes()
		h.table[name], h.bytes = content, h.bytes+len(content)
	default: // Erlang has no NaN or infinity, so those are text too
		text := v.String()
		h.table[name], h.bytes = text, h.bytes+len(text)
	}
}
