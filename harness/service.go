package harness

import (
	"context"

	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// Body makes each message a text, in which {{id}} stands for its id and {{uuid}}
// for a UUID that ends in the id. Nothing else is replaced.
func Body(template string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Body = template }}
}

// Header adds a header to each message. Its value is a template like [Body].
func Header(name, template string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) {
		if c.Headers == nil {
			c.Headers = map[string]string{}
		}
		c.Headers[name] = template
	}}
}

// IDFrom finds the id in what your own service sends on to [ReceiveFrom]:
// "header:NAME", or "json:PATH" as in "json:order.id". The id is the digits that
// end that value.
func IDFrom(where string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.IDFrom = where }}
}

// ReceiveFunc judges your own service by what it stores, and starts no consumer.
// list returns every id that is stored now, once for each copy, and is called
// from another goroutine until the drain ends. It may fail while faults last.
// A listing has no order, so do not promise one.
func ReceiveFunc(list func(context.Context) ([]string, error)) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Sink = &traffic.Sink{Name: "the store", List: list} }}
}
