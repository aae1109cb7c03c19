package message

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

func everyType() []Property {
	return []Property{
		{"null", Value{}}, {"bool", Bool(true)}, {"byte", Byte(-8)}, {"short", Short(-16)}, {"int", Int(32)},
		{"long", Long(math.MinInt64)}, {"char", Char('é')}, {"float", Float(0.1)}, {"double", Double(math.Inf(1))},
		{"string", String(`a"b`)}, {"bytes", Bytes([]byte{0, 255})}, {"list", List([]Value{Int(1), Map(nil)})},
	}
}

func fullMessage() *Message {
	return &Message{
		ID: "ID:1", Destination: NewQueue("dead"), OriginalDestination: NewTopic("orders"),
		ReplyTo: Destination{TempQueue, "reply"}, CorrelationID: "c", Type: "t", UserID: "u", GroupID: "g",
		GroupSequence: -1, Persistent: true, Priority: 9, Timestamp: 1, Expiration: 2, Properties: everyType(),
		BodyKind: ObjectBody, Body: []byte("body"), Native: []byte("native"), NativeProtocol: AMQP, Rewritten: true,
		Forwarding: &Forwarding{Onward: []string{"c"}, Crossed: []string{"a", "b"}, Arrived: true, Seen: true},
	}
}

func TestEveryFieldSurvivesStorage(t *testing.T) {
	want := fullMessage()
	for field, value := range reflect.ValueOf(*want).Fields() {
		assert.Assert(t, !value.IsZero(), "fullMessage leaves %s unset", field.Name)
	}
	got, err := Decode(want.Append(nil))
	assert.NilError(t, err)
	assert.Assert(t, reflect.DeepEqual(got, want), "got %+v", got)
}

func TestDecodeRefusesTruncatedAndNewerMessages(t *testing.T) {
	stored := fullMessage().Append(nil)
	for length := range stored {
		_, err := Decode(stored[:length])
		assert.Assert(t, err != nil, "%d of %d bytes were accepted", length, len(stored))
	}
	stored[0]++
	_, err := Decode(stored)
	assert.ErrorContains(t, err, "stored in format 2")
}

func FuzzDecode(f *testing.F) {
	f.Add(fullMessage().Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first *Message
		var err error
		fuzztest.AssertFrugal(t, len(data), 0, func() { first, err = Decode(data) })
		if err != nil {
			assert.Assert(t, errors.Is(err, fields.ErrMalformed) || strings.Contains(err.Error(), "stored in format"), err)
			return
		}
		second, err := Decode(first.Append(nil))
		assert.NilError(t, err)
		assert.Assert(t, reflect.DeepEqual(first, second))
	})
}

func TestMapBodyAsJSON(t *testing.T) {
	m := Message{BodyKind: MapBody, Body: AppendMap(nil, everyType())}
	assert.Equal(t, string(m.BodyJSON()), `{"null":null,"bool":true,"byte":-8,"short":-16,"int":32,`+
		`"long":-9223372036854775808,"char":"é","float":0.1,"double":"+Inf","string":"a\"b","bytes":"AP8=","list":[1,{}]}`)
}

func TestParseJSON(t *testing.T) {
	const text = `{"z":[9007199254740993,2.5,"x",null,true],"a":{}}`
	value, err := ParseJSON([]byte(text))
	assert.NilError(t, err)
	assert.Equal(t, value.String(), text)

	for text, want := range map[string]string{
		`{"a":1} 2`:              "more text follows",
		`{"a"}`:                  "invalid character",
		strings.Repeat("[", 100): "nests more than 32 deep",
	} {
		_, err := ParseJSON([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"a.b", "a.b", true}, {"a.b", "a", false}, {"a", "a.b", false},
		{"a.*", "a.b", true}, {"a.*", "a", false}, {"a.*", "a.b.c", false}, {"*.b", "a.b", true},
		{"a.>", "a", true}, {"a.>", "a.b.c", true}, {"a.>", "ab", false}, {">", "a", true},
	} {
		assert.Check(t, NewQueue(c.pattern).Matches(NewQueue(c.name)) == c.want, "%s against %s", c.pattern, c.name)
	}
	assert.Check(t, !NewQueue(">").Matches(NewTopic("a")))

	leastSpecificFirst := []string{">", "*.b", "a.>", "a.*", "a.b.>", "a.b"}
	for i, pattern := range leastSpecificFirst[1:] {
		assert.Check(t, CompareSpecificity(NewQueue(pattern), NewQueue(leastSpecificFirst[i])) > 0, pattern)
	}
}

func TestCompositeParts(t *testing.T) {
	parts, err := NewQueue("a, topic://b,a").Parts()
	assert.NilError(t, err)
	assert.DeepEqual(t, parts, []Destination{NewQueue("a"), NewTopic("b")})
	_, err = NewQueue("a,,b").Parts()
	assert.ErrorContains(t, err, "empty name")
}
