// Package convert translates between OpenWire's messages and the broker's, for the OpenWire server and
// for the bridge, which is an OpenWire client.
package convert

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// ErrBlob refuses a message whose body is only an address.
var ErrBlob = errors.New("blob messages are not supported: send the content as a BytesMessage")

var messageTypes = [...]openwire.MessageType{
	message.NoBody:     openwire.PlainMessage,
	message.TextBody:   openwire.TextMessage,
	message.BytesBody:  openwire.BytesMessage,
	message.MapBody:    openwire.MapMessage,
	message.StreamBody: openwire.StreamMessage,
	message.ObjectBody: openwire.ObjectMessage,
}

// nullText is the Native of a text message whose text is null, which others see as empty.
var nullText = []byte{1}

// usualProperties is how many properties are converted with no allocation on the way.
const usualProperties = 8

// Destination returns the broker's form of a destination.
func Destination(d openwire.Destination) message.Destination {
	if d.Kind == 0 {
		return message.Destination{}
	}
	return message.Destination{Kind: message.Kind(d.Kind - openwire.Queue), Name: d.Name}
}

// WireDestination is the reverse of Destination.
func WireDestination(d message.Destination) openwire.Destination {
	if d.IsZero() {
		return openwire.Destination{}
	}
	return openwire.Destination{Kind: openwire.Queue + openwire.DestinationKind(d.Kind), Name: d.Name}
}

// Message returns the broker's form of a message, whose body may share the content. A compressed body
// is inflated, to at most maxBodyBytes.
func Message(wire *openwire.Message, maxBodyBytes int) (*message.Message, error) {
	kind := slices.Index(messageTypes[:], wire.Type)
	if kind < 0 {
		return nil, ErrBlob
	}
	var room [usualProperties]openwire.Entry
	properties, err := openwire.DecodeMap(room[:0], wire.Properties)
	if err != nil {
		return nil, fmt.Errorf("message properties: %w", err)
	}
	body, err := wire.Body(maxBodyBytes)
	if err != nil {
		return nil, fmt.Errorf("message body: %w", err)
	}
	m := &message.Message{
		ID:                  wire.ID.String(),
		Destination:         Destination(wire.Destination),
		OriginalDestination: Destination(wire.OriginalDestination),
		ReplyTo:             Destination(wire.ReplyTo),
		CorrelationID:       wire.CorrelationID,
		Type:                wire.JMSType,
		UserID:              wire.UserID,
		GroupID:             wire.GroupID,
		GroupSequence:       wire.GroupSequence,
		Persistent:          wire.Persistent,
		Priority:            uint8(min(max(int8(wire.Priority), 0), message.MaxPriority)),
		Timestamp:           wire.Timestamp,
		Expiration:          wire.Expiration,
		Properties:          namedValues(properties),
		BodyKind:            message.BodyKind(kind),
		Body:                body.Data,
	}
	switch {
	case m.BodyKind == message.MapBody:
		m.Body = message.AppendMap(nil, namedValues(body.Entries))
	case m.BodyKind == message.StreamBody:
		m.Body = message.AppendList(nil, values(body.Entries))
	case m.BodyKind == message.TextBody && body.Data == nil:
		m.NativeProtocol, m.Native = message.OpenWire, nullText
	}
	return m, nil
}

// Scratch is memory that one call of WireMessage after another can use.
type Scratch struct{ properties, content []byte }

// maxScratchBytes keeps one large message from pinning its memory.
const maxScratchBytes = 64 << 10

// WireMessage is the reverse of Message, but leaves the id to the caller. The result is good until the
// next call.
func (s *Scratch) WireMessage(m *message.Message) (wire openwire.Message, err error) {
	wire = openwire.Message{
		Type:                messageTypes[m.BodyKind],
		Destination:         WireDestination(m.Destination),
		OriginalDestination: WireDestination(m.OriginalDestination),
		ReplyTo:             WireDestination(m.ReplyTo),
		CorrelationID:       m.CorrelationID,
		JMSType:             m.Type,
		UserID:              m.UserID,
		GroupID:             m.GroupID,
		GroupSequence:       m.GroupSequence,
		Persistent:          m.Persistent,
		Priority:            m.Priority,
		Timestamp:           m.Timestamp,
		Expiration:          m.Expiration,
	}
	if len(m.Properties) > 0 {
		var room [usualProperties]openwire.Entry
		if wire.Properties, err = openwire.AppendMap(s.properties[:0], appendEntries(room[:0], m.Properties, 0)); err != nil {
			return wire, err
		}
		keep(&s.properties, wire.Properties)
	}
	err = wire.SetBody(wireBody(m), s.content)
	if m.BodyKind == message.TextBody { // any other content may be the message's own body
		keep(&s.content, wire.Content)
	}
	return wire, err
}

func keep(scratch *[]byte, used []byte) {
	if cap(used) <= maxScratchBytes {
		*scratch = used
	}
}

func wireBody(m *message.Message) openwire.Body {
	switch {
	case m.BodyKind == message.MapBody:
		return openwire.Body{Entries: mapEntries(m.Body, 0)}
	case m.BodyKind == message.StreamBody:
		return openwire.Body{Entries: listEntries(m.Body, 0)}
	case len(m.Body) > 0:
		return openwire.Body{Data: m.Body}
	case m.NativeProtocol == message.OpenWire:
		return openwire.Body{}
	}
	return openwire.Body{Data: []byte{}}
}
