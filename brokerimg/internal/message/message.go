// Package message defines the protocol-neutral message and destination, and the encoding in which a
// message is stored. Every protocol translates to and from these types, so a conversion between two
// protocols is never written.
package message

import "slices"

// BodyKind is the JMS type of a message. The values are stored in the journal.
type BodyKind uint8

// The kinds of body.
const (
	NoBody     BodyKind = iota
	TextBody            // UTF-8
	BytesBody           // opaque
	MapBody             // the result of AppendMap
	StreamBody          // the result of AppendList
	ObjectBody          // a serialised Java object, carried and never read
)

// Protocol identifies the owner of a message's Native bytes. The values are stored in the journal.
type Protocol uint8

// The protocols that keep native bytes.
const (
	NoProtocol Protocol = iota
	AMQP
	OpenWire
)

// Priorities run from 0 to MaxPriority, the most urgent.
const (
	DefaultPriority = 4
	MaxPriority     = 9
)

// The limits on what a client may put beside the body, in every protocol.
const (
	MaxProperties  = 1000
	MaxHeaderBytes = 1 << 20
)

// Message is one message. Once handed to the broker it is shared between goroutines and must not be
// changed: use Clone.
type Message struct {
	ID          string // the broker assigns one if the producer did not
	Destination Destination
	// OriginalDestination is where the producer sent a message that the broker then moved.
	OriginalDestination Destination
	ReplyTo             Destination
	CorrelationID       string
	Type                string
	UserID              string
	GroupID             string
	GroupSequence       int32 // negative closes the group
	Persistent          bool
	Priority            uint8
	Timestamp           int64 // Unix milliseconds; the broker fills in 0
	Expiration          int64 // Unix milliseconds; 0 is never
	Properties          []Property
	BodyKind            BodyKind
	Body                []byte

	// Forwarding is nil unless the message came over a link, or waits for one.
	Forwarding *Forwarding

	// Native is whatever the receiving protocol needs, beyond the fields above, to hand the message
	// to its own consumers exactly as it came. Other protocols ignore it.
	Native         []byte
	NativeProtocol Protocol
	// Rewritten says that the broker changed the fields above after Native was recorded, as it does
	// for a dead letter, so they win over what Native says.
	Rewritten bool
}

// Property is a named value: an application property, or an entry of a map body.
type Property struct {
	Name  string
	Value Value
}

// Property returns the named property, which is null if it is absent.
func (m *Message) Property(name string) Value {
	if i := m.propertyIndex(name); i >= 0 {
		return m.Properties[i].Value
	}
	return Value{}
}

// SetProperty adds or replaces a property.
func (m *Message) SetProperty(name string, value Value) {
	if i := m.propertyIndex(name); i >= 0 {
		m.Properties[i].Value = value
		return
	}
	m.Properties = append(m.Properties, Property{name, value})
}

func (m *Message) propertyIndex(name string) int {
	return slices.IndexFunc(m.Properties, func(p Property) bool { return p.Name == name })
}

// Clone returns a copy, marked Rewritten, whose fields and properties may be changed. It shares the
// body, and has travelled nowhere.
func (m *Message) Clone() *Message {
	clone := *m
	clone.Properties = slices.Clone(m.Properties)
	clone.Rewritten, clone.Forwarding = true, nil
	return &clone
}

// Size is what the message counts for against memory limits. As in ActiveMQ, that is 1 KiB plus its
// content, so that a limit carried over from there holds as many messages.
func (m *Message) Size() int {
	const overhead, propertyOverhead = 1024, 16
	size := overhead + len(m.Body) + len(m.Native) + len(m.ID) + len(m.CorrelationID) + len(m.Type) +
		len(m.UserID) + len(m.GroupID) + len(m.ReplyTo.Name) + len(m.OriginalDestination.Name)
	for _, p := range m.Properties {
		size += propertyOverhead + len(p.Name) + len(p.Value.text)
	}
	return size
}
