package traffic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/harness/client"
)

// A Subscriber is a consumer with an account of its own: of a topic, or of the
// part of a queue that its keys select.
type Subscriber struct {
	Name string
	// Live means that the subscription to a topic ends with each connection.
	Live bool
	// Keys become its selector. None means all messages.
	Keys []string
}

func (s Subscriber) accepts(key string) bool { return len(s.Keys) == 0 || slices.Contains(s.Keys, key) }

func (s Subscriber) selector() string {
	if len(s.Keys) == 0 {
		return ""
	}
	return oneOf(keyProperty, s.Keys...)
}

// markerKey is a key that gets a marker through to the subscriber.
func (s Subscriber) markerKey() string {
	if len(s.Keys) == 0 {
		return ""
	}
	return s.Keys[0]
}

// oneOf returns a JMS selector for messages whose property has one of the values.
func oneOf(property string, values ...string) string {
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return property + " IN (" + strings.Join(literals, ", ") + ")"
}

func (c Config) onTopic() bool { return c.Sink == nil && c.Receive.Destination.Kind == client.Topic }

// subscribers returns one for each account. On a topic, unless they are listed,
// each consumer is a durable one. A plain queue has one, with no name.
func (c Config) subscribers() []Subscriber {
	switch {
	case len(c.Subscribers) > 0:
		return c.Subscribers
	case !c.onTopic():
		return []Subscriber{{}}
	}
	subscribers := make([]Subscriber, c.Consumers)
	for i := range subscribers {
		subscribers[i].Name = fmt.Sprintf("c%d", i+1)
	}
	return subscribers
}

func (c Config) validateSubscribers() error {
	names := map[string]bool{}
	for _, s := range c.Subscribers {
		switch {
		case s.Name == "" || names[s.Name]:
			return fmt.Errorf("each subscriber needs a name of its own, which %q is not", s.Name)
		case s.Live && !c.onTopic():
			return fmt.Errorf("%s is live, but only a topic has live subscribers", s.Name)
		case slices.ContainsFunc(s.Keys, func(key string) bool { return !slices.Contains(c.Keys, key) }):
			return fmt.Errorf("%s selects %q, but the messages' keys are %q", s.Name, s.Keys, c.Keys)
		}
		names[s.Name] = true
	}
	if slices.Contains(c.Keys, "") {
		return errors.New("a key is empty")
	}
	if len(c.Subscribers) > 0 && c.Consumers > 1 {
		return errors.New("give either subscribers or a number of consumers")
	}
	if c.onTopic() {
		return nil
	}
	for id := range max(1, len(c.Keys)) {
		key := c.key(uint64(id + 1))
		takers := slices.DeleteFunc(slices.Clone(c.subscribers()), func(s Subscriber) bool { return !s.accepts(key) })
		if len(takers) != 1 {
			return fmt.Errorf("on a queue each message must suit exactly one subscriber, but the key %q suits %d", key, len(takers))
		}
	}
	return nil
}

// key returns a message's key. They take turns.
func (c Config) key(id uint64) string {
	if len(c.Keys) == 0 {
		return ""
	}
	return c.Keys[(id-1)%uint64(len(c.Keys))]
}
