// Package fields writes and reads the varints and length-prefixed strings of which the broker's
// stored records are made.
package fields

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that a record ended early or held an impossible value.
var ErrMalformed = errors.New("malformed record")

// AppendText appends a length and then the text.
func AppendText[T string | []byte](out []byte, text T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// Reader reads fields in order. After the first failure every read gives zero, so a caller checks
// Err once, at the end.
type Reader struct {
	rest []byte
	err  error
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Err returns ErrMalformed if any read failed.
func (r *Reader) Err() error { return r.err }

// Fail marks the record as malformed.
func (r *Reader) Fail() { r.rest, r.err = nil, ErrMalformed }

// Rest returns all that is unread.
func (r *Reader) Rest() []byte { return r.rest }

// Uint reads what binary.AppendUvarint wrote.
func (r *Reader) Uint() uint64 {
	value, length := binary.Uvarint(r.rest)
	if length <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[length:]
	return value
}

// Int reads what binary.AppendVarint wrote.
func (r *Reader) Int() int64 {
	zigzag := r.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// UpTo reads an unsigned number that may not exceed limit.
func (r *Reader) UpTo(limit uint64) uint64 {
	value := r.Uint()
	if value > limit {
		r.Fail()
		return 0
	}
	return value
}

// Count reads the number of items or bytes that follow. It is never more than the bytes that are
// left, so it is safe to allocate for.
func (r *Reader) Count() int {
	count := r.Uint()
	if count > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(count)
}

// Bytes reads what AppendText wrote, without copying. Empty is nil.
func (r *Reader) Bytes() []byte {
	length := r.Count()
	if length == 0 {
		return nil
	}
	text := r.rest[:length:length]
	r.rest = r.rest[length:]
	return text
}

// Text reads what AppendText wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Bit returns 1 for true and 0 for false.
func Bit(on bool) uint64 {
	if on {
		return 1
	}
	return 0
}

// AppendUints appends each number, with no count.
func AppendUints(out []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		out = binary.AppendUvarint(out, number)
	}
	return out
}

// AppendList appends a count and then each item.
func AppendList[T any](out []byte, items []T, appendItem func(T, []byte) []byte) []byte {
	out = binary.AppendUvarint(out, uint64(len(items)))
	for _, item := range items {
		out = appendItem(item, out)
	}
	return out
}

// ReadList reads what AppendList wrote. Empty is nil.
func ReadList[T any](r *Reader, readItem func(*Reader) T) []T {
	var items []T
	for left := r.Count(); left > 0 && r.err == nil; left-- {
		items = append(items, readItem(r))
	}
	return items
}

// AppendTexts appends a list of texts.
func AppendTexts(out []byte, texts []string) []byte {
	return AppendList(out, texts, func(text string, out []byte) []byte { return AppendText(out, text) })
}

// Texts reads what AppendTexts wrote.
func (r *Reader) Texts() []string { return ReadList(r, (*Reader).Text) }
