package convert

import (
	"math"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

func namedValues(entries []openwire.Entry) []message.Property {
	if len(entries) == 0 {
		return nil
	}
	properties := make([]message.Property, len(entries))
	for i, entry := range entries {
		properties[i] = message.Property{Name: entry.Name, Value: value(entry.Value)}
	}
	return properties
}

func values(entries []openwire.Entry) []message.Value {
	items := make([]message.Value, len(entries))
	for i, entry := range entries {
		items[i] = value(entry.Value)
	}
	return items
}

func value(v openwire.Value) message.Value {
	switch v.Type {
	case openwire.Bool:
		return message.Bool(v.Integer != 0)
	case openwire.Byte:
		return message.Byte(int8(v.Integer))
	case openwire.Char:
		return message.Char(rune(v.Integer))
	case openwire.Short:
		return message.Short(int16(v.Integer))
	case openwire.Int:
		return message.Int(int32(v.Integer))
	case openwire.Long:
		return message.Long(v.Integer)
	case openwire.Double:
		return message.Double(v.Real)
	case openwire.Float:
		return message.Float(float32(v.Real))
	case openwire.String:
		return message.String(v.Text)
	case openwire.Bytes:
		return message.Bytes([]byte(v.Text))
	case openwire.Map:
		return message.Map(namedValues(v.Entries))
	case openwire.List:
		return message.List(values(v.Entries))
	}
	return message.Value{}
}

var valueTypes = [...]openwire.ValueType{
	message.NullType:   openwire.Null,
	message.BoolType:   openwire.Bool,
	message.ByteType:   openwire.Byte,
	message.ShortType:  openwire.Short,
	message.IntType:    openwire.Int,
	message.LongType:   openwire.Long,
	message.CharType:   openwire.Char,
	message.FloatType:  openwire.Float,
	message.DoubleType: openwire.Double,
	message.StringType: openwire.String,
	message.BytesType:  openwire.Bytes,
	message.ListType:   openwire.List,
	message.MapType:    openwire.Map,
}

func appendEntries(out []openwire.Entry, properties []message.Property, depth int) []openwire.Entry {
	for _, p := range properties {
		out = append(out, openwire.Entry{Name: p.Name, Value: wireValue(p.Value, depth)})
	}
	return out
}

func mapEntries(encoded []byte, depth int) []openwire.Entry {
	properties, _ := message.DecodeMap(encoded) // encoded by AppendMap
	return appendEntries(nil, properties, depth)
}

func listEntries(encoded []byte, depth int) []openwire.Entry {
	items, _ := message.DecodeList(encoded) // encoded by AppendList
	entries := make([]openwire.Entry, len(items))
	for i, item := range items {
		entries[i].Value = wireValue(item, depth)
	}
	return entries
}

// wireValue stops at a depth that the encoder refuses.
func wireValue(v message.Value, depth int) openwire.Value {
	wire := openwire.Value{Type: valueTypes[v.Type()]}
	switch {
	case depth > openwire.MaxNesting:
	case wire.Type == openwire.Map:
		wire.Entries = mapEntries(v.Bytes(), depth+1)
	case wire.Type == openwire.List:
		wire.Entries = listEntries(v.Bytes(), depth+1)
	case wire.Type == openwire.Bytes:
		wire.Text = string(v.Bytes())
	case wire.Type == openwire.String, wire.Type == openwire.Char && v.Int64() > math.MaxUint16: // too large for Java's char
		wire.Type, wire.Text = openwire.String, v.String()
	case v.IsFloating():
		wire.Real = v.Float64()
	default:
		wire.Integer = v.Int64()
	}
	return wire
}
