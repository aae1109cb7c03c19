package client

import (
	"fmt"
	"strings"
)

// A dialect lists where one broker deviates from a protocol's specification and
// from ActiveMQ's JMS extensions. The zero value, with no deviation, is that of
// ActiveMQ, mqbroker and any unknown broker.
type dialect struct {
	// broker names the broker and the protocol in errors.
	broker string
	// These mark features that the broker accepts without an error and does not implement.
	ignoresSelectors, ignoresDurability, ignoresRejection bool
	// deadLetterQueues is nil for ActiveMQ's, and empty if the broker has none by default.
	deadLetterQueues []Destination
}

var (
	activeMQDeadLetterQueues = []Destination{{Queue, "ActiveMQ.DLQ"}}
	// The dead-letter-address and expiry-address of the broker.xml that "artemis create" writes.
	artemisDeadLetterQueues = []Destination{{Queue, "DLQ"}, {Queue, "ExpiryQueue"}}
	// RabbitMQ discards dead letters unless the queue has a dead-letter exchange.
	rabbitMQDeadLetterQueues = []Destination{}
)

func (d dialect) getDeadLetterQueues() []Destination {
	if d.deadLetterQueues == nil {
		return activeMQDeadLetterQueues
	}
	return d.deadLetterQueues
}

// checkSubscription refuses a subscription that the broker would accept and then not honour.
func (d dialect) checkSubscription(s Subscription) error {
	switch {
	case d.ignoresSelectors && s.requiresSelector():
		return d.newSelectorError(s)
	case d.ignoresDurability && s.Durable != "":
		return d.newUnsupportedError(fmt.Sprintf("the durable subscription %q to %s", s.Durable, s.From))
	case s.UsesReject:
		return d.checkRejection()
	}
	return nil
}

func (d dialect) checkRejection() error {
	if d.ignoresRejection {
		return d.newUnsupportedError("rejecting a delivery")
	}
	return nil
}

func (d dialect) newSelectorError(s Subscription) error {
	return d.newUnsupportedError(fmt.Sprintf("the selector %q on %s", s.Selector, s.From))
}

func (d dialect) newUnsupportedError(feature string) error {
	return fmt.Errorf("%w: %s does not support %s", ErrRefused, d.broker, feature)
}

// expiryMarkers maps each property that a broker adds to an expired message to a substring of its value.
var expiryMarkers = map[string]string{
	"dlqDeliveryFailureCause": "Message Expired", // ActiveMQ and mqbroker.
	"_AMQ_ACTUAL_EXPIRY":      "",                // Artemis: Message.HDR_ACTUAL_EXPIRY_TIME.
	"x-opt-ACTUAL-EXPIRY":     "",                // The same in AMQP: AMQPMessageSupport.toAnnotationName.
	"x-first-death-reason":    "expired",         // RabbitMQ: record_death in mc.erl.
}

// IsExpired reports whether the broker marked a dead letter as one whose TTL elapsed.
func (d Delivery) IsExpired() bool {
	for name, substring := range expiryMarkers {
		value, found := d.Properties[name]
		if found && strings.Contains(value, substring) {
			return true
		}
	}
	return false
}
