package client

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

// A stompDialect adds the deviations that are specific to STOMP.
type stompDialect struct {
	dialect
	// earlyAckReceipts means that the receipt for an ACK or NACK precedes its storage.
	earlyAckReceipts bool
	// nonAtomicAcks means that a COMMIT's receipt proves nothing about the transaction's ACKs.
	nonAtomicAcks bool
	// deferredSendReceipts means that a transacted SEND gets its receipt only after
	// COMMIT, once it is stored, and that the COMMIT's receipt does not wait for that.
	deferredSendReceipts bool
	// relativeTTL means "expiration" in milliseconds, instead of "expires" in Unix milliseconds.
	relativeTTL bool
	// requeuesByDefault means that a NACK bypasses dead-lettering unless it has "requeue:false".
	requeuesByDefault bool
	// errorDetailInBody means that an ERROR's "message" is only a code, which the body explains.
	errorDetailInBody bool
	// routingTypes, if set, gives a destination's kind in a header, instead of a prefix.
	routingTypes map[Kind]string
	// minFrameBytes, if set, means that the prefetch is in bytes, and is a lower
	// bound on a MESSAGE frame's size, so that the prefetch count is never exceeded.
	minFrameBytes int
}

// stompDialects is keyed by the product in the CONNECTED frame's "server" header.
var stompDialects = map[string]stompDialect{
	// RabbitMQ 3.10.8 and 4.3.5, rabbit_stomp_processor.erl: do_receipt, do_send, commit_transaction,
	// ack_action, do_subscribe and amqp_death; rabbit_stomp_util.erl: message_properties.
	"RabbitMQ": {
		broker: "RabbitMQ over STOMP", ignoresSelectors: true, deadLetterQueues: rabbitMQDeadLetterQueues,
		earlyAckReceipts: true, nonAtomicAcks: true, deferredSendReceipts: true, relativeTTL: true, requeuesByDefault: true,
		errorDetailInBody: true,
	},
	// Artemis 2.44.0, VersionedStompFrameHandler: getRoutingType and onSubscribe; StompFrameHandlerV11.onNack;
	// StompFrameHandlerV12.onAck; StompUtils.copyStandardHeadersFromMessageToFrame.
	"ActiveMQ-Artemis": {
		broker: "Artemis over STOMP", ignoresRejection: true, deadLetterQueues: artemisDeadLetterQueues,
		nonAtomicAcks: true, routingTypes: map[Kind]string{Queue: "ANYCAST", Topic: "MULTICAST"}, minFrameBytes: 128,
	},
}

// findStompDialect takes a "server" header, which is PRODUCT/VERSION or empty.
func findStompDialect(server string) stompDialect {
	product, _, _ := strings.Cut(server, "/")
	return stompDialects[product]
}

// describeError returns the text of an ERROR or other unexpected frame.
func (d stompDialect) describeError(f *frame.Frame) string {
	text := f.Command + " frame: " + f.Header.Get(frame.Message)
	if d.errorDetailInBody && len(f.Body) > 0 {
		return fmt.Sprintf("%s: %.300s", text, strings.Join(strings.Fields(string(f.Body)), " "))
	}
	return text
}

// addDestination names the destination in f. typeHeader is the header for its routing type.
func (d stompDialect) addDestination(f *frame.Frame, destination Destination, typeHeader string) {
	if d.routingTypes == nil {
		f.Header.Add(frame.Destination, destination.String())
		return
	}
	f.Header.Add(frame.Destination, destination.Name)
	f.Header.Add(typeHeader, d.routingTypes[destination.Kind])
}

func (d stompDialect) addTTL(f *frame.Frame, ttl time.Duration) {
	if d.relativeTTL {
		f.Header.Add("expiration", strconv.FormatInt(ttl.Milliseconds(), 10))
		return
	}
	f.Header.Add("expires", strconv.FormatInt(time.Now().Add(ttl).UnixMilli(), 10))
}

func (d stompDialect) addPrefetch(f *frame.Frame, messageCount int) {
	if d.minFrameBytes > 0 {
		f.Header.Add("consumer-window-size", strconv.Itoa(messageCount*d.minFrameBytes))
		return
	}
	f.Header.Add("activemq.prefetchSize", strconv.Itoa(messageCount))
	f.Header.Add("prefetch-count", strconv.Itoa(messageCount))
}
