package openwire

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Body is a message's content, decoded. The message's type says which field is set.
type Body struct {
	// Data is the UTF-8 of a text message, which is nil for null text; the bytes of a bytes message; or
	// the serialised form of an object message, which is never read.
	Data []byte
	// Entries is the content of a map message, or with no names, of a stream message.
	Entries []Entry
}

// ErrInflated marks a compressed body that is too large.
var ErrInflated = errors.New("it inflates to more than the limit")

// Inflate replaces compressed content with its plain form, of at most maxBytes.
func (m *Message) Inflate(maxBytes int) error {
	content, err := m.plainContent(maxBytes)
	if err == nil {
		m.Content, m.Compressed = content, false
	}
	return err
}

func (m *Message) plainContent(maxBytes int) ([]byte, error) {
	if !m.Compressed || len(m.Content) == 0 {
		return m.Content, nil
	}
	var content bytes.Buffer
	if _, err := m.InflateTo(&content, maxBytes); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// InflateTo writes out the plain form of compressed content, and returns its size.
func (m *Message) InflateTo(out io.Writer, maxBytes int) (int, error) {
	inflate := inflateStream
	if m.Type == BytesMessage {
		inflate = inflateWithLengthPrefix
	}
	size, err := inflate(out, m.Content, int64(maxBytes))
	if err != nil {
		return 0, fmt.Errorf("%w: compressed body: %w", ErrMalformed, err)
	}
	return int(size), nil
}

// inflateStream inflates a whole zlib stream.
func inflateStream(out io.Writer, content []byte, maxBytes int64) (int64, error) {
	size, err := inflateAtMost(out, content, maxBytes+1)
	if size > maxBytes {
		return 0, fmt.Errorf("%w of %d bytes", ErrInflated, maxBytes)
	}
	return size, err
}

// inflateWithLengthPrefix inflates as many bytes as the prefix declares. The stream usually holds more:
// ActiveMQBytesMessage.doCompress deflates its whole buffer, including the unused capacity.
func inflateWithLengthPrefix(out io.Writer, content []byte, maxBytes int64) (int64, error) {
	if len(content) < sizeBytes {
		return 0, fmt.Errorf("%d bytes are too few for the %d-byte length prefix", len(content), sizeBytes)
	}
	length := int64(binary.BigEndian.Uint32(content))
	if length > maxBytes {
		return 0, fmt.Errorf("%w of %d bytes", ErrInflated, maxBytes)
	}
	size, err := inflateAtMost(out, content[sizeBytes:], length)
	if err == nil && size < length {
		err = fmt.Errorf("the length prefix is %d, but the stream inflates to %d bytes", length, size)
	}
	return size, err
}

func inflateAtMost(out io.Writer, stream []byte, byteCount int64) (int64, error) {
	reader, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		return 0, err
	}
	return io.Copy(out, io.LimitReader(reader, byteCount))
}

// Body decodes the content, which if compressed may inflate to at most maxBytes. Data may point into
// the content. As in the Java client, bytes after a text's length or a map's entry count are ignored.
func (m *Message) Body(maxBytes int) (body Body, err error) {
	content, err := m.plainContent(maxBytes)
	if len(content) == 0 {
		return body, err
	}
	c := coder{reading: true, data: content}
	switch m.Type {
	case TextMessage:
		body.Data = c.takeBigText()
	case MapMessage:
		body.Entries = c.takeEntries(Map, nil)
	case StreamMessage:
		for len(c.data) > 0 {
			body.Entries = append(body.Entries, Entry{Value: c.takeValue()})
		}
	default:
		body.Data = c.take(len(content))
	}
	return body, c.err
}

// SetBody encodes the content for the message's type, uncompressed. The content is Data itself where
// that needs no encoding; otherwise it is built in scratch, which may be nil.
func (m *Message) SetBody(body Body, scratch []byte) error {
	c := coder{data: scratch[:0]}
	switch {
	case m.Type == TextMessage && body.Data != nil:
		c.data = appendBigText(c.data, body.Data)
	case m.Type == MapMessage:
		c.putEntries(Map, body.Entries)
	case m.Type == StreamMessage:
		for i := range body.Entries {
			c.putValue(&body.Entries[i].Value)
		}
	default:
		c.data = body.Data
	}
	m.Content, m.Compressed = c.data, false
	if len(m.Content) == 0 {
		m.Content = nil
	}
	return c.err
}
