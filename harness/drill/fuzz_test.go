package drill

import (
	"reflect"
	"testing"

	"gotest.tools/v3/assert"
)

// A run is replayed from its URLs as they were saved, so each must read back the same, but for its password.
func FuzzURL(f *testing.F) {
	f.Add("stomp+ssl://app:p@ss@a,b:1/topic/a%40b?server-name=mq")
	f.Add("amqp091://r/queue/q?vhost=/x&exchange=e&routing-key=k&queue-type=quorum")
	f.Fuzz(func(t *testing.T, text string) {
		u, err := ParseURL(text)
		if err != nil {
			assert.Assert(t, u.IsZero())
			return
		}
		again, err := ParseURL(u.String())
		assert.NilError(t, err)
		assert.Assert(t, u.password == "" || again.password == hidden)
		again.password = u.password
		assert.Assert(t, reflect.DeepEqual(again, u), "%q was saved as %q", text, u)
	})
}
