package message

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

// What is read is JSON, and reads the same once it has been written.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a":[1,2.5,null,true,"\u00e9"],"a":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var value Value
		var err error
		fuzztest.AssertFrugal(t, len(text), 0, func() { value, err = ParseJSON([]byte(text)) })
		if err != nil {
			return
		}
		assert.Assert(t, json.Valid([]byte(text)))
		var want, got any
		assert.NilError(t, json.Unmarshal([]byte(text), &want))
		assert.NilError(t, json.Unmarshal(value.appendJSON(nil, 0), &got))
		assert.DeepEqual(t, got, want)
	})
}

// A link's peer may send any bytes as a map, and a STOMP consumer must still get JSON.
func FuzzStoredMap(f *testing.F) {
	f.Add(AppendMap(nil, everyType()))
	f.Fuzz(func(t *testing.T, body []byte) {
		m := Message{BodyKind: MapBody, Body: body}
		fuzztest.AssertFrugal(t, len(body), 0, func() { assert.Assert(t, json.Valid(m.BodyJSON())) })
	})
}

// Each part of a name is its own only part, so the name that a right is checked on is the one that is used.
func FuzzDestination(f *testing.F) {
	f.Add("a, topic://b.*,a")
	f.Fuzz(func(t *testing.T, address string) {
		parts, _ := ParseDestination(address, Queue).Parts()
		for _, part := range parts {
			again, err := part.Parts()
			assert.NilError(t, err)
			assert.Assert(t, slices.Equal(again, []Destination{part}) && part.Matches(part))
			assert.Equal(t, ParseDestination(part.String(), Topic), part)
		}
	})
}

func TestJSONValuesAreBounded(t *testing.T) {
	_, err := ParseJSON([]byte("[" + strings.Repeat("[],", MaxValues) + "[]]"))
	assert.ErrorContains(t, err, "more than 1048576 values")
}
