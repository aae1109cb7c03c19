package openwire

import (
	"encoding/binary"
	"testing"

	"gotest.tools/v3/assert"
)

// javaBufferBytes is the initial capacity of the buffer that the Java client deflates whole.
const javaBufferBytes = 1028

func newCompressedBytesMessage(lengthPrefix uint32, buffer []byte) Message {
	m := compressed(Message{Type: BytesMessage, Content: buffer})
	binary.BigEndian.PutUint32(m.Content, lengthPrefix)
	return m
}

func TestLengthPrefixDelimitsCompressedBytes(t *testing.T) {
	buffer := make([]byte, javaBufferBytes)
	copy(buffer, "payload")
	// Zeros within the declared length are part of the body. Padding does not count toward the limit.
	for _, length := range []int{0, 7, 9, javaBufferBytes} {
		m := newCompressedBytesMessage(uint32(length), buffer)
		body, err := m.Body(length)
		assert.NilError(t, err)
		assert.Equal(t, string(body.Data), string(buffer[:length]))
	}
}

func TestInvalidCompressedBytesAreRefused(t *testing.T) {
	buffer := make([]byte, javaBufferBytes)
	truncated := newCompressedBytesMessage(javaBufferBytes, buffer)
	truncated.Content = truncated.Content[:sizeBytes+3]
	for expected, m := range map[string]Message{
		"the length prefix is 1029, but the stream inflates to 1028 bytes": newCompressedBytesMessage(javaBufferBytes+1, buffer),
		"inflates to more than the limit of 2000 bytes":                    newCompressedBytesMessage(1<<31, buffer),
		"3 bytes are too few for the 4-byte length prefix":                 {Type: BytesMessage, Compressed: true, Content: buffer[:3]},
		"unexpected EOF": truncated,
	} {
		_, err := m.Body(2000)
		assert.ErrorIs(t, err, ErrMalformed)
		assert.ErrorContains(t, err, expected)
	}
}

func TestDeclaredSizeDelimitsTextAndMap(t *testing.T) {
	for messageType, expected := range map[MessageType]Body{
		TextMessage: {Data: []byte("text\x00")},
		MapMessage:  {Entries: []Entry{{"name", Value{Type: Int}}}},
	} {
		m := Message{Type: messageType}
		assert.NilError(t, m.SetBody(expected, nil))
		truncated := compressed(Message{Type: messageType, Content: m.Content[:len(m.Content)-1]})
		_, err := truncated.Body(javaBufferBytes)
		assert.ErrorIs(t, err, ErrMalformed)

		m.Content = append(m.Content, 0, 0, 0)
		for _, padded := range []Message{m, compressed(m)} {
			body, err := padded.Body(javaBufferBytes)
			assert.NilError(t, err)
			assert.DeepEqual(t, body, expected)
		}
	}
}
