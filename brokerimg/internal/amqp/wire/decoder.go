package wire

import (
	"math"
	"unicode/utf8"
)

// maxSymbols bounds a list of capabilities.
const maxSymbols = 256

// Decoder is a cursor over encoded values. Past the end of a list every value reads as null, as the
// fields that a peer left off should; null reads as zero. After a failure everything reads as null,
// so a caller checks Err once, at the end. The slices that it returns point into its input.
type Decoder struct {
	Scope
	err *Error
}

// Scope is a position within one list, map or array, or at the top level.
type Scope struct {
	rest    []byte
	left    int  // values; at the top level, more than there can be
	element Code // in an array, the code that all values share
}

// NewDecoder returns a cursor at the start of data.
func NewDecoder(data []byte) Decoder { return Decoder{rest: data, left: math.MaxInt} }

// Err returns the first failure, as an *Error.
func (d *Decoder) Err() error {
	if d.err == nil {
		return nil
	}
	return d.err
}

// Fail records that the input is malformed, unless an earlier failure is known.
func (d *Decoder) Fail(format string, args ...any) {
	if d.err == nil {
		d.err = Errorf(DecodeError, format, args...)
	}
	d.Scope = Scope{}
}

// Rest returns what is unread in the current scope.
func (d *Decoder) Rest() []byte { return d.rest }

// More reports whether the current list, map or array has another value.
func (d *Decoder) More() bool { return d.left > 0 }

// Left returns how many more values it claims to have.
func (d *Decoder) Left() int { return d.left }

// Peek returns the type of the next value.
func (d *Decoder) Peek() Code { return d.code().Type() }

func (d *Decoder) code() Code {
	switch {
	case d.left == 0:
		return Null
	case d.element != Described:
		return d.element
	case len(d.rest) == 0:
		d.Fail("the data ends where a value should start")
		return Null
	}
	return Code(d.rest[0])
}

func (d *Decoder) take(length uint64) []byte {
	if length > uint64(len(d.rest)) {
		d.Fail("a value of %d bytes is cut short after %d", length, len(d.rest))
		return nil
	}
	data := d.rest[:length:length]
	d.rest = d.rest[length:]
	return data
}

// next consumes a value that has no descriptor, and returns its content.
func (d *Decoder) next() (Code, []byte) {
	code := d.code()
	if d.left == 0 {
		return Null, nil
	}
	if d.left--; d.element == Described {
		d.rest = d.rest[1:]
	}
	var length uint64
	switch category := code >> 4; {
	case category < 0x4:
		d.Fail("unexpected format code %#02x", byte(code))
	case category == 0x4:
	case category <= 0x9:
		length = 1 << (category - 0x5)
	default:
		length = unsigned(d.take(code.sizeWidth()))
	}
	data := d.take(length)
	if d.err != nil {
		return Null, nil
	}
	return code, data
}

// sizeWidth is the width of the size, and of any count, of a value whose width varies.
func (c Code) sizeWidth() uint64 { return 1 + 3*uint64(c>>4&1) }

func unsigned(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

// expect consumes a value that must be null or of the given type.
func (d *Decoder) expect(want Code, name string) (Code, []byte) {
	code, data := d.next()
	if code != Null && code.Type() != want {
		d.mismatch(name, code)
		return Null, nil
	}
	return code, data
}

func (d *Decoder) mismatch(want string, found Code) {
	d.Fail("expected %s, found format code %#02x", want, byte(found))
}

// Raw consumes a value of any type without looking inside, and returns its encoding.
func (d *Decoder) Raw() []byte {
	start := d.rest
	for d.code() == Described {
		d.descriptor()
	}
	if d.next(); d.err != nil {
		return nil
	}
	return start[:len(start)-len(d.rest)]
}

// Skip consumes so many values.
func (d *Decoder) Skip(count int) {
	for range count {
		d.Raw()
	}
}

// Descriptor consumes a descriptor, which leaves the cursor at the value that it describes. If the
// next value is null, it consumes that and returns Absent.
func (d *Decoder) Descriptor() Descriptor {
	if d.code() != Described {
		d.expect(Null, "a described value")
		return Absent
	}
	return d.descriptor()
}

func (d *Decoder) descriptor() Descriptor {
	d.rest = d.rest[1:]
	left := d.left
	code, data := d.next()
	if d.err != nil {
		return Absent
	}
	d.left = left
	var found Descriptor
	switch code.Type() {
	case Ulong:
		found = Descriptor(unsigned(data))
	case Symbol:
		found = descriptorNames[string(data)]
	}
	if found == Absent {
		return Unknown
	}
	return found
}

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	code, data := d.expect(Boolean, "a boolean")
	return code == True || unsigned(data) != 0
}

// Unsigned reads an unsigned integer of any width.
func (d *Decoder) Unsigned() uint64 {
	switch code, data := d.next(); code.Type() {
	case Null, Ubyte, Ushort, Uint, Ulong:
		return unsigned(data)
	default:
		d.mismatch("an unsigned integer", code)
		return 0
	}
}

// Uint reads an unsigned integer that fits 32 bits.
func (d *Decoder) Uint() uint32 {
	n := d.Unsigned()
	if n > math.MaxUint32 {
		d.Fail("%d is too large for its field", n)
	}
	return uint32(n)
}

// Optional is Uint for a field that may be null.
func (d *Decoder) Optional() Optional {
	set := d.code() != Null
	return Optional{d.Uint(), set}
}

// Require fails if the next value, a mandatory field, is null.
func (d *Decoder) Require(field string) *Decoder {
	if d.code() == Null {
		d.Fail("the mandatory field %s is missing", field)
	}
	return d
}

// Signed reads a signed integer of any width, a timestamp or a character.
func (d *Decoder) Signed() int64 {
	switch code, data := d.next(); code.Type() {
	case Null, Byte, Short, Int, Long, Timestamp, Char:
		unused := 64 - 8*len(data)
		return int64(unsigned(data)) << unused >> unused
	default:
		d.mismatch("a signed integer", code)
		return 0
	}
}

// Floating reads a float or a double.
func (d *Decoder) Floating() float64 {
	if d.code() == Float {
		_, data := d.next()
		return float64(math.Float32frombits(uint32(unsigned(data))))
	}
	_, data := d.expect(Double, "a floating-point number")
	return math.Float64frombits(unsigned(data))
}

// Bytes reads the content of a binary, string, symbol or UUID. Text must be UTF-8.
func (d *Decoder) Bytes() []byte {
	switch code, data := d.next(); code.Type() {
	case Null, Binary, UUID:
		return data
	case String, Symbol:
		if utf8.Valid(data) {
			return data
		}
		d.Fail("a string is not UTF-8")
	default:
		d.mismatch("a string or binary", code)
	}
	return nil
}

// Text is Bytes, copied.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// Symbols reads one symbol, or an array of them.
func (d *Decoder) Symbols() (symbols []string) {
	if d.Peek() != Array {
		if symbol := d.Text(); symbol != "" {
			return []string{symbol}
		}
		return nil
	}
	outer, _ := d.EnterArray()
	if d.left > maxSymbols {
		d.Fail("an array has more than %d symbols", maxSymbols)
	}
	for d.More() {
		symbols = append(symbols, d.Text())
	}
	d.Leave(outer)
	return symbols
}

// EnterList moves the cursor into a list, and returns what Leave needs to go on after it.
func (d *Decoder) EnterList() Scope { return d.enter(d.expect(List, "a list")) }

// EnterMap is EnterList for a map, whose keys and values come in turn.
func (d *Decoder) EnterMap() Scope {
	outer := d.enter(d.expect(Map, "a map"))
	if d.left%2 != 0 {
		d.Fail("a map has a key without a value")
	}
	return outer
}

// EnterArray is EnterList for an array. Its values may take no space, so the caller must bound how
// many it reads. An array of described values is not plain, and reads as empty.
func (d *Decoder) EnterArray() (outer Scope, plain bool) {
	outer = d.enter(d.expect(Array, "an array"))
	if d.left == 0 {
		return outer, true
	}
	if d.element = Code(unsigned(d.take(1))); d.element == Described {
		d.left = 0
	}
	return outer, d.element != Described
}

func (d *Decoder) enter(code Code, content []byte) Scope {
	outer := d.Scope
	d.Scope = Scope{rest: content}
	if code != Null && code != List0 {
		d.left = int(min(unsigned(d.take(code.sizeWidth())), math.MaxInt32-1))
	}
	return outer
}

// Leave skips what is left of the current list, map or array.
func (d *Decoder) Leave(outer Scope) {
	if d.err == nil {
		d.Scope = outer
	}
}
