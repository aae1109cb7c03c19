package traffic

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

func TestSubscribersThatCouldNotBeJudgedAreRefused(t *testing.T) {
	red, green := []string{"red"}, []string{"green"}
	for want, c := range map[string]struct {
		kind        client.Kind
		subscribers []Subscriber
	}{
		`which "a" is not`:        {client.Topic, []Subscriber{{Name: "a"}, {Name: "a"}}},
		`a selects ["blue"]`:      {client.Topic, []Subscriber{{Name: "a", Keys: []string{"blue"}}}},
		"only a topic has live":   {client.Queue, []Subscriber{{Name: "a", Live: true}}},
		`the key "green" suits 0`: {client.Queue, []Subscriber{{Name: "a", Keys: red}}},
		`the key "green" suits 2`: {client.Queue, []Subscriber{{Name: "a"}, {Name: "b", Keys: green}}},
	} {
		config := Config{Receive: End{Destination: client.Destination{Kind: c.kind}}, Keys: []string{"red", "green"}, Subscribers: c.subscribers}
		assert.ErrorContains(t, config.validateSubscribers(), want)
	}
}
