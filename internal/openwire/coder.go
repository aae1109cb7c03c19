package openwire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

const (
	// MaxFieldBytes is the protocol's bound on a text field, such as a correlation id or the name of a
	// property.
	MaxFieldBytes = math.MaxUint16
	// MaxNesting bounds how deep structures, lists and maps may nest.
	MaxNesting = 32
)

// A coder moves fields to or from the wire, so that one method describes a structure for both
// directions. It changes nothing that it writes. After the first error it reads only zeros.
type coder struct {
	reading  bool
	borrowed bool   // data will be overwritten, so what is kept must be copied
	data     []byte // what is left to read, or what has been written
	names    *names
	depth    int
	values   int // how many primitive values have been read
	err      error
}

// failf records the first error. The format has one verb, for the number.
func (c *coder) failf(format string, number int) {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, number))
	}
	if c.reading {
		c.data = nil
	}
}

// finish ends a read, which must have used every byte.
func (c *coder) finish() error {
	if len(c.data) > 0 {
		c.failf("%d bytes follow the last field", len(c.data))
	}
	c.data = nil
	return c.err
}

// take returns the next n bytes, or none if there are fewer.
func (c *coder) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.failf("a field of %d bytes does not fit", n)
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *coder) byte(v *byte) {
	if !c.reading {
		c.data = append(c.data, *v)
	} else if b := c.take(1); b != nil {
		*v = b[0]
	}
}

func (c *coder) uint16(v *uint16) {
	if !c.reading {
		c.data = binary.BigEndian.AppendUint16(c.data, *v)
	} else if b := c.take(2); b != nil {
		*v = binary.BigEndian.Uint16(b)
	}
}

func (c *coder) int32(v *int32) {
	if !c.reading {
		c.data = binary.BigEndian.AppendUint32(c.data, uint32(*v))
	} else if b := c.take(4); b != nil {
		*v = int32(binary.BigEndian.Uint32(b))
	}
}

func (c *coder) int64(v *int64) {
	if !c.reading {
		c.data = binary.BigEndian.AppendUint64(c.data, uint64(*v))
	} else if b := c.take(8); b != nil {
		*v = int64(binary.BigEndian.Uint64(b))
	}
}

func (c *coder) bool(v *bool) {
	if set := c.flag(*v); c.reading {
		*v = set
	}
}

// flag writes the given flag, or reads one, and returns what is on the wire.
func (c *coder) flag(set bool) bool {
	var b byte
	if set && !c.reading {
		b = 1
	}
	c.byte(&b)
	return b != 0
}

// length is flag for a 32-bit count.
func (c *coder) length(n int) int {
	var count int32
	if !c.reading {
		count = int32(n)
	}
	c.int32(&count)
	return int(count)
}

// string codes a text field, in which empty stands for null.
func (c *coder) string(v *string) {
	if c.flag(*v != "") {
		c.text(v)
	}
}

// name is string for text that tends to repeat from frame to frame.
func (c *coder) name(v *string) {
	switch {
	case !c.flag(*v != ""):
	case c.reading:
		*v = c.names.intern(c.takeText())
	default:
		c.text(v)
	}
}

// text codes text after a 16-bit length.
func (c *coder) text(v *string) {
	if c.reading {
		*v = string(c.takeText())
		return
	}
	start := len(c.data)
	c.data = appendModifiedUTF8(append(c.data, 0, 0), *v)
	size := len(c.data) - start - 2
	if size > MaxFieldBytes {
		c.failf("a text field of %d bytes is too long", size)
	}
	binary.BigEndian.PutUint16(c.data[start:], uint16(size))
}

func (c *coder) takeText() []byte {
	var size uint16
	c.uint16(&size)
	return fromModifiedUTF8(c.take(int(size)))
}

// bytes codes a field in which nil stands for null.
func (c *coder) bytes(v *[]byte) {
	if !c.flag(*v != nil) {
		return
	}
	size := c.length(len(*v))
	switch {
	case !c.reading:
		c.data = append(c.data, *v...)
	case c.borrowed:
		*v = bytes.Clone(c.take(size))
	default:
		*v = c.take(size)
	}
}

// enter counts a level of nesting and reports whether it is allowed. If so, the caller must leave.
func (c *coder) enter() bool {
	if c.depth >= MaxNesting {
		c.failf("nesting is deeper than %d", MaxNesting)
		return false
	}
	c.depth++
	return true
}

func (c *coder) leave() { c.depth-- }

// The unused fields are written as null or zero, and read and dropped.

func (c *coder) unusedBytes(n int) {
	if c.reading {
		c.take(n)
	} else {
		c.data = append(c.data, make([]byte, n)...)
	}
}

func (c *coder) unusedString() {
	if c.flag(false) {
		c.takeText()
	}
}

func (c *coder) unusedObject() {
	var dropped Structure
	c.object(&dropped)
}

func (c *coder) unusedArray() {
	if c.flag(false) {
		var count uint16
		for c.uint16(&count); count > 0 && c.err == nil; count-- {
			c.unusedObject()
		}
	}
}

// names remembers the last few ids and destinations, to save allocating them for every frame.
type names struct {
	recent [8]string
	next   int
}

func (n *names) intern(text []byte) string {
	for _, name := range &n.recent {
		if name == string(text) {
			return name
		}
	}
	n.next = (n.next + 1) % len(n.recent)
	n.recent[n.next] = string(text)
	return n.recent[n.next]
}
