package mapping

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const (
	objectContentType = "application/x-java-serialized-object"
	bytesContentType  = "application/octet-stream"
)

// jmsTypes are the values of the type annotation.
var jmsTypes = [...]int64{
	message.NoBody: 0, message.ObjectBody: 1, message.MapBody: 2,
	message.BytesBody: 3, message.StreamBody: 4, message.TextBody: 5,
}

// readBody sets the kind of the body. It sets a body that it has to convert, and otherwise appends the
// spans that hold it. A body that JMS has no form for becomes bytes: its own AMQP encoding.
func (c *decoding) readBody(cuts []span, encoded []byte, s *sections) ([]span, error) {
	r := valueReader{Decoder: wire.NewDecoder(encoded[s.body.start:s.body.end])}
	var items []message.Value
	ok := true
	if s.bodyKind == wire.Absent {
		c.setEmptyBody(message.NoBody)
	}
	for ok && len(r.Rest()) > 0 {
		r.Descriptor()
		switch code := r.Peek(); {
		case s.bodyKind == wire.DataSection && code != wire.Binary && code != wire.Null:
			r.Fail("a data section holds something other than binary")
		case s.bodyKind == wire.SequenceSection, code == wire.List:
			c.BodyKind = message.StreamBody
			items, ok = r.appendItems(items, 0)
		case s.bodyKind == wire.DataSection, code == wire.Binary, code == wire.String:
			length := len(r.Bytes())
			end := s.body.end - len(r.Rest())
			cuts = append(cuts, span{end - length, end})
			if c.BodyKind = message.BytesBody; code == wire.String {
				c.BodyKind = message.TextBody
			}
		case code == wire.Map:
			var entries []message.Property
			entries, ok = r.entries(0)
			c.BodyKind, c.Body = message.MapBody, message.AppendMap(nil, entries)
		case code == wire.Null:
			r.Skip(1)
			c.setEmptyBody(message.TextBody)
		default:
			ok = false
		}
	}
	switch {
	case r.Err() != nil:
		return nil, r.Err()
	case !ok:
		c.BodyKind = message.BytesBody
		return append(cuts, s.body), nil
	case c.BodyKind == message.StreamBody:
		c.Body = message.AppendList(nil, items)
	case c.BodyKind == message.BytesBody:
		c.BodyKind = c.kindOfBytes(encoded, cuts)
	}
	return cuts, nil
}

// declaredKind returns what the type annotation says.
func (c *decoding) declaredKind() (kind message.BodyKind, found bool) {
	i := slices.Index(jmsTypes[:], c.jmsType.Int64())
	return message.BodyKind(i), c.jmsType.IsInteger() && i >= 0
}

func (c *decoding) setEmptyBody(otherwise message.BodyKind) {
	kind, declared := c.declaredKind()
	switch {
	case declared:
	case c.contentType == objectContentType:
		kind = message.ObjectBody
	case c.contentType == bytesContentType:
		kind = message.BytesBody
	case isTextual(c.contentType):
		kind = message.TextBody
	default:
		kind = otherwise
	}
	if c.BodyKind = kind; kind == message.MapBody {
		c.Body = message.AppendMap(nil, nil)
	}
}

func (c *decoding) kindOfBytes(encoded []byte, cuts []span) message.BodyKind {
	kind, declared := c.declaredKind()
	notText := func(cut span) bool { return !utf8.Valid(encoded[cut.start:cut.end]) }
	switch {
	case declared && kind == message.BytesBody:
	case c.contentType == objectContentType:
		return message.ObjectBody
	case (declared && kind == message.TextBody || isTextual(c.contentType)) && !slices.ContainsFunc(cuts, notText):
		return message.TextBody
	}
	return message.BytesBody
}

func isTextual(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	major, minor, _ := strings.Cut(strings.TrimSpace(mediaType), "/")
	if major != "application" {
		return major == "text"
	}
	return slices.Contains([]string{"xml", "json", "javascript", "ecmascript", "xml-dtd"}, minor) ||
		strings.HasSuffix(minor, "+xml") || strings.HasSuffix(minor, "+json")
}

// writeBody writes the body of a message from another protocol, up to the bytes that it returns. Even
// no body gets a section, since AMQP requires one.
func writeBody(e *wire.Encoder, m *message.Message) (rest []byte) {
	switch m.BodyKind {
	case message.NoBody:
		e.Describe(wire.ValueSection).Null()
	case message.MapBody:
		writeMap(e.Describe(wire.ValueSection), m.Body, 0)
	case message.StreamBody:
		writeList(e.Describe(wire.ValueSection), m.Body, 0)
	case message.TextBody:
		e.Describe(wire.ValueSection).Announce(wire.String, len(m.Body))
		return m.Body
	default:
		e.Describe(wire.DataSection).Announce(wire.Binary, len(m.Body))
		return m.Body
	}
	return nil
}
