package message

import (
	"encoding/base64"
	"math"
	"strconv"
)

// Type is the type of a Value. The values are stored in the journal.
type Type uint8

// The JMS types, and the lists and maps that may nest in a map or stream body.
const (
	NullType Type = iota
	BoolType
	ByteType
	ShortType
	IntType
	LongType
	CharType
	FloatType
	DoubleType
	StringType
	BytesType
	ListType
	MapType
)

// Value is an immutable typed value, comparable with ==. The zero value is null.
type Value struct {
	typ    Type
	number int64  // an integer, or the bits of a float64
	text   string // a string, bytes, or an encoded list or map
}

// Bool returns a boolean value.
func Bool(v bool) Value {
	if v {
		return Value{typ: BoolType, number: 1}
	}
	return Value{typ: BoolType}
}

// Byte returns an 8-bit integer.
func Byte(v int8) Value { return Value{typ: ByteType, number: int64(v)} }

// Short returns a 16-bit integer.
func Short(v int16) Value { return Value{typ: ShortType, number: int64(v)} }

// Int returns a 32-bit integer.
func Int(v int32) Value { return Value{typ: IntType, number: int64(v)} }

// Long returns a 64-bit integer.
func Long(v int64) Value { return Value{typ: LongType, number: v} }

// Char returns a character.
func Char(v rune) Value { return Value{typ: CharType, number: int64(v)} }

// Float returns a 32-bit floating-point number.
func Float(v float32) Value {
	return Value{typ: FloatType, number: int64(math.Float64bits(float64(v)))}
}

// Double returns a 64-bit floating-point number.
func Double(v float64) Value { return Value{typ: DoubleType, number: int64(math.Float64bits(v))} }

// String returns a string value.
func String(v string) Value { return Value{typ: StringType, text: v} }

// Bytes returns a copy of v as a value.
func Bytes(v []byte) Value { return Value{typ: BytesType, text: string(v)} }

// List returns a nested list.
func List(items []Value) Value { return Value{typ: ListType, text: string(AppendList(nil, items))} }

// Map returns a nested map.
func Map(entries []Property) Value { return Value{typ: MapType, text: string(AppendMap(nil, entries))} }

// Type returns the value's type.
func (v Value) Type() Type { return v.typ }

// IsInteger reports whether v is a byte, short, int or long.
func (v Value) IsInteger() bool { return v.typ >= ByteType && v.typ <= LongType }

// IsFloating reports whether v is a float or double.
func (v Value) IsFloating() bool { return v.typ == FloatType || v.typ == DoubleType }

// Bool returns the content of a boolean.
func (v Value) Bool() bool { return v.number != 0 }

// Int64 returns the content of an integer or a character.
func (v Value) Int64() int64 { return v.number }

// Float64 returns the content of a float or double.
func (v Value) Float64() float64 { return math.Float64frombits(uint64(v.number)) }

// Bytes returns a copy of the content of a bytes value. For a list or map it returns the encoding,
// which DecodeList and DecodeMap read.
func (v Value) Bytes() []byte { return []byte(v.text) }

// String returns the value as a text protocol shows it. Bytes are in base 64, lists and maps in JSON,
// and null is empty.
func (v Value) String() string {
	switch v.typ {
	case NullType, StringType:
		return v.text
	case BoolType:
		return strconv.FormatBool(v.Bool())
	case CharType:
		return string(rune(v.number))
	case FloatType:
		return strconv.FormatFloat(v.Float64(), 'g', -1, 32)
	case DoubleType:
		return strconv.FormatFloat(v.Float64(), 'g', -1, 64)
	case BytesType:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case ListType, MapType:
		return string(v.appendJSON(nil, 0))
	default:
		return strconv.FormatInt(v.number, 10)
	}
}
