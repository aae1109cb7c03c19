package mapping

import (
	"bytes"
	"math"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// originalDestinationProperty tells where the producer sent a message that the broker moved.
const originalDestinationProperty = "originalDestination"

// Encoder encodes messages, reusing its buffers. The zero value is ready to use.
type Encoder struct {
	head   wire.Encoder
	pieces [][]byte
}

// Encode returns the pieces that make up m's encoding at the Unix millisecond now, so that a large
// body is not copied. They are valid until Reset.
func (c *Encoder) Encode(m *message.Message, deliveryCount uint32, now int64) (pieces [][]byte, err error) {
	c.Reset()
	e := &c.head
	if m.NativeProtocol != message.AMQP {
		writeHead(e, m, &sections{}, deliveryCount, now)
		rest := writeBody(e, m)
		c.pieces = append(c.pieces, e.Encoded(), rest)
		return c.pieces, nil
	}
	// The first piece is for whatever is written afresh.
	if c.pieces, err = appendOriginal(append(c.pieces, nil), m); err != nil {
		return nil, err
	}
	if m.Rewritten {
		original := bytes.Join(c.pieces, nil)
		s, err := split(original)
		if err != nil {
			return nil, err
		}
		writeHead(e, m, &s, deliveryCount, now)
		return [][]byte{e.Encoded(), original[s.body.start:]}, nil
	}
	if len(c.pieces) == 1 {
		c.pieces = append(c.pieces, nil) // the message has no sections at all
	}
	if h, rest := cutHeader(c.pieces[1]); h.deliveryCount != deliveryCount {
		h.deliveryCount = deliveryCount
		h.write(e)
		c.pieces[0], c.pieces[1] = e.Encoded(), rest
	}
	return c.pieces, nil
}

// Reset lets go of the last message.
func (c *Encoder) Reset() {
	c.head.Reset()
	clear(c.pieces)
	c.pieces = c.pieces[:0]
}

// writeHead writes the sections before the body from m's fields, and keeps what else original has.
func writeHead(e *wire.Encoder, m *message.Message, original *sections, deliveryCount uint32, now int64) {
	h := header{durable: m.Persistent, priority: wire.Some(uint32(m.Priority)), deliveryCount: deliveryCount}
	if left := max(m.Expiration-now, 1); m.Expiration > 0 && left <= math.MaxUint32 {
		h.ttl = wire.Some(uint32(left))
	}
	h.write(e)
	if original.deliveryAnnotations != nil {
		e.Describe(wire.DeliveryAnnotations).Raw(original.deliveryAnnotations)
	}
	writeAnnotations(e, m, original.annotations)
	writeProperties(e, m)
	writeApplicationProperties(e, m, original.applicationProperties)
}

func writeAnnotations(e *wire.Encoder, m *message.Message, original []byte) {
	defer e.End(e.Describe(wire.MessageAnnotations).Map())
	annotate := func(key string, value int64) {
		e.Text(wire.Symbol, key)
		e.Signed(wire.Byte, value)
	}
	annotate(destinationAnnotation, int64(m.Destination.Kind))
	if !m.ReplyTo.IsZero() {
		annotate(replyToAnnotation, int64(m.ReplyTo.Kind))
	}
	if m.NativeProtocol != message.AMQP {
		annotate(typeAnnotation, jmsTypes[m.BodyKind])
	}
	d := open(original)
	for d.EnterMap(); d.More(); {
		ahead := d
		name, key, value := string(annotationKey(&ahead)), d.Raw(), d.Raw()
		if name != destinationAnnotation && name != replyToAnnotation {
			e.Raw(key)
			e.Raw(value)
		}
	}
}

func writeProperties(e *wire.Encoder, m *message.Message) {
	defer e.End(e.Describe(wire.PropertiesSection).List())
	writeID(e, m.ID)
	e.TextOrNull(wire.Binary, m.UserID)
	writeAddress(e, m.Destination)
	writeStringOrNull(e, m.Type)
	writeAddress(e, m.ReplyTo)
	writeID(e, m.CorrelationID)
	if m.BodyKind == message.ObjectBody && m.NativeProtocol != message.AMQP {
		e.Text(wire.Symbol, objectContentType)
	} else {
		writeSymbol(e, m.Property(contentTypeProperty))
	}
	writeSymbol(e, m.Property(contentEncodingProperty))
	writeTime(e, m.Expiration)
	writeTime(e, m.Timestamp)
	writeStringOrNull(e, m.GroupID)
	e.Optional(wire.Optional{Value: uint32(m.GroupSequence), Set: m.GroupSequence != 0})
	writeStringOrNull(e, m.Property(replyToGroupProperty).String())
}

func writeAddress(e *wire.Encoder, d message.Destination) {
	if d.IsZero() {
		e.Null()
	} else {
		writeString(e, d.String())
	}
}

func writeSymbol(e *wire.Encoder, v message.Value) {
	e.TextOrNull(wire.Symbol, strings.ToValidUTF8(v.String(), "?"))
}

func writeTime(e *wire.Encoder, millis int64) {
	if millis == 0 {
		e.Null()
	} else {
		e.Signed(wire.Timestamp, millis)
	}
}

// writeApplicationProperties gives a property its original AMQP type unless the broker has changed it.
func writeApplicationProperties(e *wire.Encoder, m *message.Message, original []byte) {
	if len(m.Properties) == 0 && original == nil && m.OriginalDestination.IsZero() {
		return
	}
	defer e.End(e.Describe(wire.ApplicationProperties).Map())
	moved := !m.OriginalDestination.IsZero()
	if moved {
		writeString(e, originalDestinationProperty)
		writeAddress(e, m.OriginalDestination)
	}
	written := copyUnchanged(e, m, original, moved)
	for _, p := range m.Properties {
		switch p.Name {
		case contentTypeProperty, contentEncodingProperty, replyToGroupProperty:
		default:
			if !written[p.Name] && (!moved || p.Name != originalDestinationProperty) {
				writeString(e, p.Name)
				writeValue(e, p.Value, 0)
			}
		}
	}
}

// copyUnchanged copies the original properties that m still has, and those that it never could have.
func copyUnchanged(e *wire.Encoder, m *message.Message, original []byte, moved bool) (written map[string]bool) {
	if original == nil {
		return nil
	}
	current := make(map[message.Property]bool, len(m.Properties))
	for _, p := range m.Properties {
		current[p] = true
	}
	written = map[string]bool{originalDestinationProperty: moved}
	r := valueReader{Decoder: open(original)}
	for r.EnterMap(); r.More(); {
		name, ahead := r.Text(), r.Decoder
		value, converted := r.value(0)
		if !written[name] && (!converted || current[message.Property{Name: name, Value: value}]) {
			writeString(e, name)
			e.Raw(ahead.Raw())
			written[name] = true
		}
	}
	return written
}
