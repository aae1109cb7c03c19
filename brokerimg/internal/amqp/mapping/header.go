package mapping

import "github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"

// header is a message's header section.
type header struct {
	durable, firstAcquirer bool
	priority, ttl          wire.Optional
	deliveryCount          uint32
}

func readHeader(d *wire.Decoder) (h header) {
	defer d.Leave(d.EnterList())
	h.durable, h.priority, h.ttl = d.Bool(), d.Optional(), d.Optional()
	h.firstAcquirer, h.deliveryCount = d.Bool(), d.Uint()
	return h
}

// cutHeader splits the start of a valid message after its header, if it has one.
func cutHeader(start []byte) (h header, rest []byte) {
	d := wire.NewDecoder(start)
	if d.Descriptor() != wire.HeaderSection {
		return h, start
	}
	h = readHeader(&d)
	return h, d.Rest()
}

func (h *header) write(e *wire.Encoder) {
	defer e.End(e.Describe(wire.HeaderSection).List())
	e.Bool(h.durable)
	if h.priority.Set {
		e.Ubyte(uint8(h.priority.Value))
	} else {
		e.Null()
	}
	e.Optional(h.ttl)
	e.Bool(h.firstAcquirer)
	e.Uint(h.deliveryCount)
}
