package client

import (
	"regexp"
	"strings"
)

var (
	// controlHeader matches the headers that a broker sets, or consumes as an instruction.
	controlHeader = regexp.MustCompile(`^(message-id|subscription|ack|redelivered|timestamp|expires|expiration|priority|reply-to|` +
		`original-destination|transformation|amq-msg-type|AMQ_.*|_AMQ.*|JMS.*|destination-type|BCC|x-delivery-count|x-death)$`)
	// translatedHeader matches those that one protocol carries as a property, and another as a field of the message.
	translatedHeader = regexp.MustCompile(`^(correlation-id|type|content-type|content-encoding|app-id|user-id|amqp-message-id)$`)
)

// MayRewriteHeader reports whether a correct broker may change or drop a header
// of a message that is sent in one protocol and received in another, or the same.
func MayRewriteHeader(name string, sentIn, receivedIn Protocol) bool {
	plainName := func(p Protocol) string { return strings.TrimSuffix(p.Name(), "+ssl") }
	return controlHeader.MatchString(name) || plainName(sentIn) != plainName(receivedIn) && translatedHeader.MatchString(name)
}
