package network

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
)

func TestStrangersAreNamed(t *testing.T) {
	for opening, want := range map[string]string{
		"\x00\x00\x01\x52\x01ActiveMQ": "the peer is an ActiveMQ broker, and links join mqbrokers only",
		"ERROR\nmessage:":              "not as an mqbroker's tcp:// connector does",
		"MQLINK\x00\x02":               "link protocol 2",
	} {
		assert.ErrorContains(t, readPreamble(bufio.NewReader(strings.NewReader(opening))), want)
	}
}

func FuzzGreetingAndDemand(f *testing.F) {
	f.Add(DefaultConnector().append(nil))
	f.Add(broker.Demand{Path: []string{"a"}}.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := fields.NewReader(data)
		if first := readTerms(&r).append(nil); r.Err() == nil {
			again := fields.NewReader(first)
			assert.Assert(t, bytes.Equal(readTerms(&again).append(nil), first))
		}
		r = fields.NewReader(data)
		if first := broker.ReadDemand(&r).Append(nil); r.Err() == nil {
			again := fields.NewReader(first)
			assert.Assert(t, bytes.Equal(broker.ReadDemand(&again).Append(nil), first))
		}
	})
}
