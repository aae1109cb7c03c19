package message

import (
	"encoding/binary"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
)

// The stored form of a message, in which numbers are varints and text has a length before it:
//
//	version flags priority bodyKind nativeProtocol
//	timestamp expiration groupSequence
//	destination originalDestination replyTo    each: kind name
//	id correlationID type userID groupID
//	properties                                 a map
//	native body
//	onward crossed flags                       only if it is forwarded
//
// A map is a count and then each name and value; a list is a count and then each value. A value is
// its type and then a number, a text or, for null, nothing.
const formatVersion = 1

const (
	flagPersistent = 1 << iota
	flagRewritten
	flagForwarded
)

// Append appends the message's stored form to out.
func (m *Message) Append(out []byte) []byte {
	return m.AppendAfterBody(append(m.AppendBeforeBody(out), m.Body...))
}

// AppendBeforeBody appends the stored form as far as the bytes of Body.
func (m *Message) AppendBeforeBody(out []byte) []byte {
	var flags byte
	if m.Persistent {
		flags |= flagPersistent
	}
	if m.Rewritten {
		flags |= flagRewritten
	}
	if m.Forwarding != nil {
		flags |= flagForwarded
	}
	out = append(out, formatVersion, flags, m.Priority, byte(m.BodyKind), byte(m.NativeProtocol))
	for _, number := range [...]int64{m.Timestamp, m.Expiration, int64(m.GroupSequence)} {
		out = binary.AppendVarint(out, number)
	}
	out = m.ReplyTo.Append(m.OriginalDestination.Append(m.Destination.Append(out)))
	for _, text := range [...]string{m.ID, m.CorrelationID, m.Type, m.UserID, m.GroupID} {
		out = fields.AppendText(out, text)
	}
	out = AppendMap(out, m.Properties)
	return binary.AppendUvarint(fields.AppendText(out, m.Native), uint64(len(m.Body)))
}

// AppendAfterBody appends what follows the bytes of Body in the stored form.
func (m *Message) AppendAfterBody(out []byte) []byte {
	if m.Forwarding != nil {
		out = m.Forwarding.append(out)
	}
	return out
}

// Decode reads a stored message. Its Body and Native point into data.
func Decode(data []byte) (*Message, error) {
	r := fields.NewReader(data)
	if version := r.Uint(); version != formatVersion {
		return nil, fmt.Errorf("message is stored in format %d; this broker reads format %d", version, formatVersion)
	}
	flags := r.Uint()
	m := &Message{
		Persistent:          flags&flagPersistent != 0,
		Rewritten:           flags&flagRewritten != 0,
		Priority:            uint8(r.UpTo(MaxPriority)),
		BodyKind:            BodyKind(r.UpTo(uint64(ObjectBody))),
		NativeProtocol:      Protocol(r.Uint()),
		Timestamp:           r.Int(),
		Expiration:          r.Int(),
		GroupSequence:       int32(r.Int()),
		Destination:         ReadDestination(&r),
		OriginalDestination: ReadDestination(&r),
		ReplyTo:             ReadDestination(&r),
		ID:                  r.Text(),
		CorrelationID:       r.Text(),
		Type:                r.Text(),
		UserID:              r.Text(),
		GroupID:             r.Text(),
		Properties:          readMap(&r),
		Native:              r.Bytes(),
		Body:                r.Bytes(),
	}
	if flags&flagForwarded != 0 {
		m.Forwarding = readForwarding(&r)
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("stored message: %w", err)
	}
	return m, nil
}

// Append appends the destination's stored form to out.
func (d Destination) Append(out []byte) []byte {
	return fields.AppendText(append(out, byte(d.Kind)), d.Name)
}

// ReadDestination reads what Destination.Append wrote.
func ReadDestination(r *fields.Reader) Destination {
	return Destination{Kind(r.UpTo(uint64(TempTopic))), r.Text()}
}

// AppendMap appends the encoding of a map body to out.
func AppendMap(out []byte, entries []Property) []byte {
	out = binary.AppendUvarint(out, uint64(len(entries)))
	for _, entry := range entries {
		out = appendValue(fields.AppendText(out, entry.Name), entry.Value)
	}
	return out
}

// AppendList appends the encoding of a stream body to out.
func AppendList(out []byte, items []Value) []byte {
	out = binary.AppendUvarint(out, uint64(len(items)))
	for _, item := range items {
		out = appendValue(out, item)
	}
	return out
}

// DecodeMap reads what AppendMap wrote.
func DecodeMap(data []byte) ([]Property, error) {
	r := fields.NewReader(data)
	entries := readMap(&r)
	return entries, r.Err()
}

// DecodeList reads what AppendList wrote.
func DecodeList(data []byte) ([]Value, error) {
	r := fields.NewReader(data)
	items := make([]Value, r.Count())
	for i := range items {
		items[i] = readValue(&r)
	}
	return items, r.Err()
}

func readMap(r *fields.Reader) []Property {
	count := r.Count()
	if count == 0 {
		return nil
	}
	entries := make([]Property, count)
	for i := range entries {
		entries[i] = Property{r.Text(), readValue(r)}
	}
	return entries
}

func appendValue(out []byte, v Value) []byte {
	out = append(out, byte(v.typ))
	switch {
	case v.typ >= StringType:
		return fields.AppendText(out, v.text)
	case v.typ != NullType:
		return binary.AppendVarint(out, v.number)
	}
	return out
}

func readValue(r *fields.Reader) Value {
	v := Value{typ: Type(r.UpTo(uint64(MapType)))}
	switch {
	case v.typ >= StringType:
		v.text = r.Text()
	case v.typ != NullType:
		v.number = r.Int()
	}
	return v
}
