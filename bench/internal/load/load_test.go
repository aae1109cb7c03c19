package load

import (
	"encoding/binary"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

type quietConn struct{ client.Conn }

func (quietConn) Ack(client.Delivery, func(error)) error { return nil }
func (quietConn) Close()                                 {}

// Three messages were sent. In each case as many deliveries come as were owed, so only the audit can tell.
func TestDrainChecksEveryCount(t *testing.T) {
	for name, c := range map[string]struct {
		kind      client.Kind
		doubtful  []uint64
		delivered []uint64
		bodyBytes int
		want      string
	}{
		"each once":                 {kind: client.Queue, delivered: []uint64{2, 0, 1}},
		"a repeat hides a loss":     {kind: client.Queue, delivered: []uint64{0, 2, 2}, want: "message 1 arrived 0 times, not 1"},
		"a repeat":                  {kind: client.Queue, delivered: []uint64{0, 0, 1, 2}, want: "message 0 arrived 2 times, not 1"},
		"a stranger":                {kind: client.Queue, delivered: []uint64{0, 1, 7}, want: "message 7 arrived, but was never sent"},
		"a changed body":            {kind: client.Queue, delivered: []uint64{0}, bodyBytes: 9, want: "a body of 8 bytes arrived with 9"},
		"a doubtful one is missing": {kind: client.Queue, doubtful: []uint64{2}, delivered: []uint64{0, 1}},
		"a doubtful one arrives":    {kind: client.Queue, doubtful: []uint64{2}, delivered: []uint64{0, 1, 2}},
		"a copy a subscriber":       {kind: client.Topic, delivered: []uint64{0, 0, 1, 1, 2, 2}},
		"a subscriber misses one":   {kind: client.Topic, delivered: []uint64{0, 1, 1, 1, 2, 2}, want: "message 0 arrived 1 times, not 2"},
	} {
		t.Run(name, func(t *testing.T) {
			run := New(Shape{Destinations: []client.Destination{{Kind: c.kind}}, Consumers: 2})
			run.consumers = []*consumer{{conn: quietConn{}}, {conn: quietConn{}}}
			run.numbered.Store(3)
			for _, id := range c.doubtful {
				run.doubtful[id] = true
			}
			for i, id := range c.delivered {
				body := make([]byte, max(idBytes, c.bodyBytes))
				binary.BigEndian.PutUint64(body, id)
				run.receive(run.consumers[i%2], client.Delivery{Body: body})
			}

			if _, err := run.Drain(t.Context()); c.want == "" {
				assert.NilError(t, err)
			} else {
				assert.Error(t, err, c.want)
			}
		})
	}
}
