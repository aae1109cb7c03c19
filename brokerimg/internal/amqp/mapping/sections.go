// Package mapping converts between AMQP 1.0 messages and the broker's own, by the JMS mapping.
//
// A message that came over AMQP leaves as it came, but for the delivery count in its header. If the
// broker has rewritten it, the broker's fields and properties replace the original ones, and all else
// is kept. A serialised Java object is never read.
package mapping

import "github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"

// maxValues bounds the body sections of a message, and the values that are converted from its
// properties or its body: each takes far more memory than the single byte that may encode it.
const maxValues = 100_000

// span is a range of bytes in an encoded message.
type span struct{ start, end int }

// sections are the parts of an encoded message.
type sections struct {
	// These have no descriptor. An absent one is nil.
	header, deliveryAnnotations, annotations, properties, applicationProperties []byte

	bodyKind wire.Descriptor
	// body covers the body's sections, with their descriptors. Only a footer can follow.
	body span
}

func split(encoded []byte) (s sections, err error) {
	d := wire.NewDecoder(encoded)
	offset := func() int { return len(encoded) - len(d.Rest()) }
	s.body = span{len(encoded), len(encoded)}
	for previous, count := wire.Absent, 0; len(d.Rest()) > 0; count++ {
		start, kind := offset(), d.Descriptor()
		switch {
		case kind < wire.HeaderSection || kind > wire.FooterSection:
			d.Fail("the message has something other than a section at byte %d", start)
		case !mayFollow(previous, kind):
			d.Fail("the message's section %#x is repeated or out of order", uint64(kind))
		case count >= maxValues:
			d.Fail("the message has more than %d sections", maxValues)
		}
		content := d.Raw()
		s.record(kind, content, span{start, offset()})
		previous = kind
	}
	return s, d.Err()
}

func isBody(kind wire.Descriptor) bool { return kind >= wire.DataSection && kind <= wire.ValueSection }

func mayFollow(previous, kind wire.Descriptor) bool {
	if isBody(previous) && isBody(kind) {
		return kind == previous && kind != wire.ValueSection
	}
	return kind > previous
}

func (s *sections) record(kind wire.Descriptor, content []byte, whole span) {
	switch kind {
	case wire.HeaderSection:
		s.header = content
	case wire.DeliveryAnnotations:
		s.deliveryAnnotations = content
	case wire.MessageAnnotations:
		s.annotations = content
	case wire.PropertiesSection:
		s.properties = content
	case wire.ApplicationProperties:
		s.applicationProperties = content
	case wire.FooterSection:
		if s.bodyKind == wire.Absent {
			s.body = span{whole.start, whole.start}
		}
	default:
		if s.bodyKind == wire.Absent {
			s.bodyKind, s.body.start = kind, whole.start
		}
		s.body.end = whole.end
	}
}

var null = []byte{byte(wire.Null)}

// open returns a cursor at a section, which reads as null if the section is absent.
func open(section []byte) wire.Decoder {
	if section == nil {
		section = null
	}
	return wire.NewDecoder(section)
}
