package openwire

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
)

// MaxValues bounds the values in one body or one set of properties, nested ones included.
const MaxValues = 1 << 20

// ValueType is the tag of a value.
type ValueType byte

// The types of value.
const (
	Null ValueType = iota
	Bool
	Byte
	Char
	Short
	Int
	Long
	Double
	Float
	String
	Bytes
	Map
	List
	bigString // a String with a 32-bit length
)

// maxShortString is the most bytes of UTF-8 that are sure to fit a 16-bit length when modified.
const maxShortString = MaxFieldBytes / 3

// Value is a property's value, or part of a map or stream body. Its type says which field is set.
type Value struct {
	Type    ValueType
	Integer int64   // Bool as 0 or 1, Byte, Char as a UTF-16 unit, Short, Int, Long
	Real    float64 // Double, Float
	Text    string  // String, Bytes
	Entries []Entry // Map, and List with no names
}

// Entry is a named value.
type Entry struct {
	Name  string
	Value Value
}

// String returns a number, boolean or string as text, and anything else as its Text.
func (v Value) String() string {
	switch v.Type {
	case Bool:
		return strconv.FormatBool(v.Integer != 0)
	case Char:
		return string(rune(v.Integer))
	case Byte, Short, Int, Long:
		return strconv.FormatInt(v.Integer, 10)
	case Double:
		return strconv.FormatFloat(v.Real, 'g', -1, 64)
	case Float:
		return strconv.FormatFloat(v.Real, 'g', -1, 32)
	}
	return v.Text
}

// AppendMap appends the encoding of a message's properties, or of a map body, to out.
func AppendMap(out []byte, entries []Entry) ([]byte, error) {
	c := coder{data: out}
	c.putEntries(Map, entries)
	return c.data, c.err
}

// DecodeMap appends the entries that data encodes to into. Empty data has none.
func DecodeMap(into []Entry, data []byte) ([]Entry, error) {
	if len(data) == 0 {
		return into, nil
	}
	c := coder{reading: true, data: data}
	into = c.takeEntries(Map, into)
	return into, c.finish()
}

func (c *coder) putEntries(container ValueType, entries []Entry) {
	c.length(len(entries))
	for i := range entries {
		if container == Map {
			c.text(&entries[i].Name)
		}
		c.putValue(&entries[i].Value)
	}
}

func (c *coder) takeEntries(container ValueType, into []Entry) []Entry {
	count := c.length(0) // negative for null
	if count > len(c.data) {
		c.failf("%d values do not fit", count)
	}
	const trusted = 16 // a larger count must prove itself
	into = slices.Grow(into, min(max(count, 0), trusted))
	for ; count > 0 && c.err == nil; count-- {
		var entry Entry
		if container == Map {
			c.text(&entry.Name)
		}
		entry.Value = c.takeValue()
		into = append(into, entry)
	}
	return into
}

// widths gives the size of each type that has a fixed one.
var widths = [...]int{Null: 0, Bool: 1, Byte: 1, Char: 2, Short: 2, Int: 4, Long: 8, Double: 8, Float: 4}

func (c *coder) putValue(v *Value) {
	tag, bits := v.Type, uint64(v.Integer)
	if tag == String && len(v.Text) > maxShortString {
		tag = bigString
	}
	c.data = append(c.data, byte(tag))
	switch tag {
	case String:
		c.text(&v.Text)
		return
	case bigString:
		c.data = appendBigText(c.data, v.Text)
		return
	case Bytes:
		c.length(len(v.Text))
		c.data = append(c.data, v.Text...)
		return
	case Map, List:
		if c.enter() {
			c.putEntries(tag, v.Entries)
			c.leave()
		}
		return
	case Double:
		bits = math.Float64bits(v.Real)
	case Float:
		bits = uint64(math.Float32bits(float32(v.Real)))
	}
	for i := widths[tag] - 1; i >= 0; i-- {
		c.data = append(c.data, byte(bits>>(8*i)))
	}
}

func (c *coder) takeValue() (v Value) {
	if c.values++; c.values > MaxValues {
		c.failf("there are more than %d values", MaxValues)
	}
	switch c.byte((*byte)(&v.Type)); v.Type {
	case Null, Bool, Byte, Char, Short, Int, Long, Double, Float:
		return c.takeNumber(v.Type)
	case String:
		c.text(&v.Text)
	case bigString:
		v.Type, v.Text = String, string(c.takeBigText())
	case Bytes:
		v.Text = string(c.take(c.length(0)))
	case Map, List:
		if c.enter() {
			v.Entries = c.takeEntries(v.Type, nil)
			c.leave()
		}
	default:
		c.failf("no value has type %d", int(v.Type))
	}
	return v
}

func (c *coder) takeNumber(typ ValueType) Value {
	var bits uint64
	for _, b := range c.take(widths[typ]) {
		bits = bits<<8 | uint64(b)
	}
	switch typ {
	case Double:
		return Value{Type: typ, Real: math.Float64frombits(bits)}
	case Float:
		return Value{Type: typ, Real: float64(math.Float32frombits(uint32(bits)))}
	case Null, Char:
		return Value{Type: typ, Integer: int64(bits)}
	}
	unused := 64 - 8*widths[typ]
	return Value{Type: typ, Integer: int64(bits<<unused) >> unused}
}

// appendBigText appends text after a 32-bit length.
func appendBigText[T string | []byte](out []byte, text T) []byte {
	start := len(out)
	out = appendModifiedUTF8(append(out, 0, 0, 0, 0), text)
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-sizeBytes))
	return out
}

func (c *coder) takeBigText() []byte {
	size := c.length(0)
	if size < 0 {
		return nil
	}
	return fromModifiedUTF8(c.take(size))
}
