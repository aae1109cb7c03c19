package wire

import (
	"encoding/binary"
	"math"
)

// Encoder appends values to a buffer. The zero value is ready to use.
type Encoder struct {
	buffer []byte
	count  uint32 // of the values in the open list or map
}

// Mark is an open list or map.
type Mark struct {
	start int
	count uint32
}

// Encoded returns what has been written. It is valid until Reset.
func (e *Encoder) Encoded() []byte { return e.buffer }

// Reset empties the encoder, and keeps its buffer unless that has grown large.
func (e *Encoder) Reset() {
	const maxKeptBytes = 16 << 10
	if e.buffer = e.buffer[:0]; cap(e.buffer) > maxKeptBytes {
		e.buffer = nil
	}
}

// fixed writes the low width bytes of bits.
func (e *Encoder) fixed(code Code, width int, bits uint64) {
	e.count++
	e.buffer = append(e.buffer, byte(code))
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		e.buffer = append(e.buffer, byte(bits>>shift))
	}
}

// Raw writes a value that is already encoded, or null if it is empty.
func (e *Encoder) Raw(value []byte) {
	if len(value) == 0 {
		e.Null()
		return
	}
	e.count++
	e.buffer = append(e.buffer, value...)
}

// Null writes null.
func (e *Encoder) Null() { e.fixed(Null, 0, 0) }

// Bool writes a boolean.
func (e *Encoder) Bool(v bool) {
	if v {
		e.fixed(True, 0, 0)
	} else {
		e.fixed(False, 0, 0)
	}
}

// Ubyte writes an 8-bit unsigned integer.
func (e *Encoder) Ubyte(v uint8) { e.fixed(Ubyte, 1, uint64(v)) }

// Ushort writes a 16-bit unsigned integer.
func (e *Encoder) Ushort(v uint16) { e.fixed(Ushort, 2, uint64(v)) }

// Uint writes a 32-bit unsigned integer.
func (e *Encoder) Uint(v uint32) {
	if v <= math.MaxUint8 {
		e.fixed(SmallUint, 1, uint64(v))
	} else {
		e.fixed(Uint, 4, uint64(v))
	}
}

// Optional writes a 32-bit unsigned integer, or null.
func (e *Encoder) Optional(v Optional) {
	if v.Set {
		e.Uint(v.Value)
	} else {
		e.Null()
	}
}

// Ulong writes a 64-bit unsigned integer.
func (e *Encoder) Ulong(v uint64) {
	if v <= math.MaxUint8 {
		e.fixed(SmallUlong, 1, v)
	} else {
		e.fixed(Ulong, 8, v)
	}
}

// Signed writes v as a Byte, Short, Int, Long, Timestamp or Char.
func (e *Encoder) Signed(as Code, v int64) { e.fixed(as, 1<<(as>>4-0x5), uint64(v)) }

// Float writes a 32-bit floating-point number.
func (e *Encoder) Float(v float32) { e.fixed(Float, 4, uint64(math.Float32bits(v))) }

// Double writes a 64-bit floating-point number.
func (e *Encoder) Double(v float64) { e.fixed(Double, 8, math.Float64bits(v)) }

// UUID writes a UUID.
func (e *Encoder) UUID(v [16]byte) {
	e.fixed(UUID, 0, 0)
	e.buffer = append(e.buffer, v[:]...)
}

// Announce starts a Binary, String or Symbol whose content the caller sends separately.
func (e *Encoder) Announce(as Code, length int) {
	if length <= math.MaxUint8 {
		e.fixed(as-0x10, 1, uint64(length))
	} else {
		e.fixed(as, 4, uint64(length))
	}
}

// Text writes v as a Binary, String or Symbol.
func (e *Encoder) Text(as Code, v string) {
	e.Announce(as, len(v))
	e.buffer = append(e.buffer, v...)
}

// TextOrNull is Text that writes null for empty text.
func (e *Encoder) TextOrNull(as Code, v string) {
	if v == "" {
		e.Null()
	} else {
		e.Text(as, v)
	}
}

// Symbols writes an array of symbols, or null for none.
func (e *Encoder) Symbols(symbols []string) {
	if len(symbols) == 0 {
		e.Null()
		return
	}
	array := e.open(Array)
	e.buffer = append(e.buffer, byte(Symbol))
	for _, symbol := range symbols {
		e.buffer = append(binary.BigEndian.AppendUint32(e.buffer, uint32(len(symbol))), symbol...)
		e.count++
	}
	e.End(array)
}

// Describe writes a descriptor for the next value.
func (e *Encoder) Describe(descriptor Descriptor) *Encoder {
	e.buffer = append(e.buffer, byte(Described))
	e.Ulong(uint64(descriptor))
	e.count--
	return e
}

// List opens a list.
func (e *Encoder) List() Mark { return e.open(List) }

// Map opens a map, whose keys and values are written in turn.
func (e *Encoder) Map() Mark { return e.open(Map) }

func (e *Encoder) open(code Code) Mark {
	e.fixed(code, 8, 0) // End fills in the size and the count
	mark := Mark{len(e.buffer) - 8, e.count}
	e.count = 0
	return mark
}

// End closes a list or map.
func (e *Encoder) End(mark Mark) {
	binary.BigEndian.PutUint32(e.buffer[mark.start:], uint32(len(e.buffer)-mark.start-4))
	binary.BigEndian.PutUint32(e.buffer[mark.start+4:], e.count)
	e.count = mark.count
}
