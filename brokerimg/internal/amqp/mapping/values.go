package mapping

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// valueReader converts AMQP values to the JMS types.
type valueReader struct {
	wire.Decoder
	count int // of the values that it has read
}

// value consumes the next value. It is not ok if JMS has nothing like it, or it is past a bound.
func (r *valueReader) value(depth int) (v message.Value, ok bool) {
	if r.count++; r.count > maxValues || depth > message.MaxNesting {
		r.Skip(1)
		return v, false
	}
	switch r.Peek() {
	case wire.List, wire.Array:
		items, ok := r.appendItems(nil, depth)
		return message.List(items), ok
	case wire.Map:
		entries, ok := r.entries(depth)
		return message.Map(entries), ok
	default:
		return r.scalar()
	}
}

// scalar gives an unsigned number the next wider type.
func (r *valueReader) scalar() (v message.Value, ok bool) {
	switch code := r.Peek(); code {
	case wire.Boolean:
		v = message.Bool(r.Bool())
	case wire.Byte:
		v = message.Byte(int8(r.Signed()))
	case wire.Short:
		v = message.Short(int16(r.Signed()))
	case wire.Int:
		v = message.Int(int32(r.Signed()))
	case wire.Long, wire.Timestamp:
		v = message.Long(r.Signed())
	case wire.Ubyte:
		v = message.Short(int16(r.Uint()))
	case wire.Ushort:
		v = message.Int(int32(r.Uint()))
	case wire.Uint, wire.Ulong:
		if n := r.Unsigned(); n <= math.MaxInt64 {
			v = message.Long(int64(n))
		} else {
			v = message.String(strconv.FormatUint(n, 10))
		}
	case wire.Char:
		v = message.Char(rune(r.Signed()))
	case wire.Float:
		v = message.Float(float32(r.Floating()))
	case wire.Double:
		v = message.Double(r.Floating())
	case wire.String, wire.Symbol:
		v = message.String(r.Text())
	case wire.Binary:
		v = message.Bytes(r.Bytes())
	case wire.UUID:
		v = message.String(formatUUID(r.Bytes()))
	default:
		r.Skip(1)
		return v, code == wire.Null
	}
	return v, true
}

func (r *valueReader) appendItems(items []message.Value, depth int) (_ []message.Value, ok bool) {
	var outer wire.Scope
	if r.Peek() == wire.Array {
		outer, ok = r.EnterArray()
	} else {
		outer, ok = r.EnterList(), true
	}
	for ok && r.More() {
		var item message.Value
		item, ok = r.value(depth + 1)
		items = append(items, item)
	}
	r.Leave(outer)
	return items, ok
}

func (r *valueReader) entries(depth int) (entries []message.Property, ok bool) {
	defer r.Leave(r.EnterMap())
	for r.More() {
		if !isText(r.Peek()) {
			return nil, false
		}
		name := r.Text()
		value, ok := r.value(depth + 1)
		if !ok {
			return nil, false
		}
		entries = append(entries, message.Property{Name: name, Value: value})
	}
	return entries, true
}

func isText(code wire.Code) bool { return code == wire.String || code == wire.Symbol }

var integerCodes = [...]wire.Code{
	message.ByteType: wire.Byte, message.ShortType: wire.Short, message.IntType: wire.Int,
	message.LongType: wire.Long, message.CharType: wire.Char,
}

// writeValue writes null for what nests too deep.
func writeValue(e *wire.Encoder, v message.Value, depth int) {
	switch kind := v.Type(); {
	case kind == message.NullType || depth > message.MaxNesting:
		e.Null()
	case kind == message.BoolType:
		e.Bool(v.Bool())
	case kind == message.FloatType:
		e.Float(float32(v.Float64()))
	case kind == message.DoubleType:
		e.Double(v.Float64())
	case kind == message.StringType:
		writeString(e, v.String())
	case kind == message.BytesType:
		e.Text(wire.Binary, string(v.Bytes()))
	case kind == message.ListType:
		writeList(e, v.Bytes(), depth)
	case kind == message.MapType:
		writeMap(e, v.Bytes(), depth)
	default:
		e.Signed(integerCodes[kind], v.Int64())
	}
}

func writeList(e *wire.Encoder, stored []byte, depth int) {
	defer e.End(e.List())
	items, _ := message.DecodeList(stored) // encoded by AppendList
	for _, item := range items {
		writeValue(e, item, depth+1)
	}
}

func writeMap(e *wire.Encoder, stored []byte, depth int) {
	defer e.End(e.Map())
	entries, _ := message.DecodeMap(stored) // encoded by AppendMap
	for _, entry := range entries {
		writeString(e, entry.Name)
		writeValue(e, entry.Value, depth+1)
	}
}

// writeString mends text from protocols that allow any bytes: a client may refuse the whole message
// for one string that is not UTF-8.
func writeString(e *wire.Encoder, text string) {
	e.Text(wire.String, strings.ToValidUTF8(text, "\uFFFD"))
}

func writeStringOrNull(e *wire.Encoder, text string) {
	if text == "" {
		e.Null()
	} else {
		writeString(e, text)
	}
}

// Other protocols have only strings for ids, so a prefix carries the type.
const (
	uuidPrefix   = "AMQP_UUID:"
	ulongPrefix  = "AMQP_ULONG:"
	binaryPrefix = "AMQP_BINARY:"
	stringPrefix = "AMQP_STRING:" // for a string that starts like one of these
)

func readID(d *wire.Decoder) string {
	switch d.Peek() {
	case wire.UUID:
		return uuidPrefix + formatUUID(d.Bytes())
	case wire.Ubyte, wire.Ushort, wire.Uint, wire.Ulong:
		return ulongPrefix + strconv.FormatUint(d.Unsigned(), 10)
	case wire.Byte, wire.Short, wire.Int, wire.Long: // not allowed, but some clients send them
		return strconv.FormatInt(d.Signed(), 10)
	case wire.Binary:
		return fmt.Sprintf("%s%X", binaryPrefix, d.Bytes())
	}
	id := d.Text()
	for _, prefix := range [...]string{uuidPrefix, ulongPrefix, binaryPrefix, stringPrefix} {
		if strings.HasPrefix(id, prefix) {
			return stringPrefix + id
		}
	}
	return id
}

// writeID writes an id that only looks typed as the string that it is.
func writeID(e *wire.Encoder, id string) {
	prefix := id[:strings.IndexByte(id, ':')+1]
	switch rest := id[len(prefix):]; prefix {
	case uuidPrefix:
		if uuid, err := hex.DecodeString(strings.ReplaceAll(rest, "-", "")); err == nil && len(uuid) == 16 {
			e.UUID([16]byte(uuid))
			return
		}
	case ulongPrefix:
		if n, err := strconv.ParseUint(rest, 10, 64); err == nil {
			e.Ulong(n)
			return
		}
	case binaryPrefix:
		if data, err := hex.DecodeString(rest); err == nil {
			e.Text(wire.Binary, string(data))
			return
		}
	case stringPrefix:
		id = rest
	}
	writeStringOrNull(e, id)
}

func formatUUID(uuid []byte) string {
	if len(uuid) != 16 {
		return "" // the decoder has failed
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:])
}
