package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/mqchaos/mqchaos/internal/openwire"
)

// The limits on a map or stream body. They are what the OpenWire codec can carry, so that any such body
// reaches a Java client.
const (
	MaxNesting = openwire.MaxNesting
	MaxValues  = openwire.MaxValues
)

// BodyJSON returns a map body as a JSON object, or a stream body as a JSON array, for protocols that
// have no typed values.
func (m *Message) BodyJSON() []byte {
	body := Value{typ: ListType, text: string(m.Body)}
	if m.BodyKind == MapBody {
		body.typ = MapType
	}
	return body.appendJSON(nil, 0)
}

// appendJSON writes null for what nests too deep.
func (v Value) appendJSON(out []byte, depth int) []byte {
	finite := v.IsFloating() && !math.IsNaN(v.Float64()) && !math.IsInf(v.Float64(), 0)
	switch {
	case v.typ == NullType || depth > MaxNesting:
		return append(out, "null"...)
	case v.typ == BoolType || v.IsInteger() || finite:
		return append(out, v.String()...)
	case v.typ == ListType:
		items, _ := DecodeList(v.Bytes()) // encoded by AppendList
		out = append(out, '[')
		for _, item := range items {
			out = append(item.appendJSON(out, depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case v.typ == MapType:
		entries, _ := DecodeMap(v.Bytes()) // encoded by AppendMap
		out = append(out, '{')
		for _, entry := range entries {
			out = append(String(entry.Name).appendJSON(out, 0), ':')
			out = append(entry.Value.appendJSON(out, depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	default:
		quoted, _ := json.Marshal(v.String()) // a string always marshals
		return append(out, quoted...)
	}
}

// ParseJSON reads one JSON value. Whole numbers become longs, other numbers doubles, and an object
// keeps the order of its members.
func ParseJSON(text []byte) (Value, error) {
	decoder := jsonDecoder{Decoder: json.NewDecoder(bytes.NewReader(text))}
	decoder.UseNumber()
	value, err := decoder.value(0)
	if err != nil {
		return Value{}, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("more text follows the JSON value")
	}
	return value, nil
}

type jsonDecoder struct {
	*json.Decoder
	values int
}

func (decoder *jsonDecoder) value(depth int) (Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return Value{}, err
	}
	switch token := token.(type) {
	case bool:
		return Bool(token), nil
	case string:
		return String(token), nil
	case json.Number:
		if whole, err := token.Int64(); err == nil {
			return Long(whole), nil
		}
		fraction, err := token.Float64()
		return Double(fraction), err
	case json.Delim:
		return decoder.container(token, depth)
	default:
		return Value{}, nil
	}
}

func (decoder *jsonDecoder) container(opening json.Delim, depth int) (Value, error) {
	if depth >= MaxNesting {
		return Value{}, fmt.Errorf("JSON nests more than %d deep", MaxNesting)
	}
	var items []Value // for an object, names and values in turn
	for decoder.More() {
		if isName := opening == '{' && len(items)%2 == 0; !isName {
			decoder.values++
		}
		if decoder.values > MaxValues {
			return Value{}, fmt.Errorf("JSON has more than %d values", MaxValues)
		}
		item, err := decoder.value(depth + 1)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil {
		return Value{}, err
	}
	if opening == '[' {
		return List(items), nil
	}
	entries := make([]Property, len(items)/2)
	for i := range entries {
		entries[i] = Property{items[2*i].text, items[2*i+1]}
	}
	return Map(entries), nil
}
