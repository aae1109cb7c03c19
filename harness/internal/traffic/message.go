package traffic

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
)

// The names are valid in JMS selectors.
const (
	idProperty     = storefile.MessageMarker
	markerProperty = "mqchaosMarker"
	streamProperty = "mqchaosStream"
	keyProperty    = "mqchaosKey"
)

// newMessage returns the same message for the same arguments, so that a retry
// needs only the id. The body holds every byte value, to catch mangling.
func newMessage(id uint64, size int, persistent bool) (client.Message, history.Message) {
	random := rand.NewPCG(id, 0)
	body := make([]byte, 0, size+8)
	for len(body) < size {
		body = binary.LittleEndian.AppendUint64(body, random.Uint64())
	}
	message := client.Message{
		Persistent: persistent,
		Properties: map[string]string{idProperty: strconv.FormatUint(id, 10)},
		Body:       body[:size],
	}
	return message, history.Message{ID: id, Sum: checksum(message), NonPersistent: !persistent}
}

// label returns the properties by which a message of the stream is routed.
func (t *Traffic) label(key string) map[string]string {
	properties := map[string]string{streamProperty: t.Stream}
	if key != "" {
		properties[keyProperty] = key
	}
	return properties
}

// checksum covers all that must arrive as it was sent, which includes the named headers.
func checksum(m client.Message, headerNames ...string) uint32 {
	parts := [][]byte{m.Body, []byte(m.Properties[idProperty]), strconv.AppendBool(nil, m.Persistent)}
	for _, name := range headerNames {
		parts = append(parts, []byte(m.Properties[name]))
	}
	return history.Checksum(parts...)
}

// listCheckedHeaders returns, in order, the stream's own headers that a correct broker leaves alone.
func (c Config) listCheckedHeaders() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Headers)), func(name string) bool {
		return client.MayRewriteHeader(name, c.Send.Protocol, c.Receive.Protocol)
	})
}

// messageID returns 0, which no message has, if there is no readable id.
func messageID(m client.Message) uint64 {
	id, err := strconv.ParseUint(m.Properties[idProperty], 10, 64)
	if err != nil {
		return 0
	}
	return id
}
