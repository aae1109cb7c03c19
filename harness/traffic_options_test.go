package harness

import (
	"context"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

// With a shorter quiet period than was asked for, a slow service's messages would be called lost.
func TestQuietHoldsWhereverItIsGiven(t *testing.T) {
	quiet := func(options ...TrafficOption) time.Duration { return trafficConfig(Queue("orders"), options).Quiet }
	assert.Equal(t, quiet(), 250*time.Millisecond)
	for _, service := range []TrafficOption{
		IDFrom("json:id"),
		ReceiveFunc(func(context.Context) ([]string, error) { return nil, nil }),
	} {
		assert.Equal(t, quiet(service), time.Second)
		assert.Equal(t, quiet(service, Quiet(time.Minute)), time.Minute)
		assert.Equal(t, quiet(Quiet(time.Minute), service), time.Minute)
	}
}
