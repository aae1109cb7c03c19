package history

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// Stream declares a flow of messages that is judged as one.
type Stream struct {
	Name        string // unique in the run
	SendTo      string // the destination, for people to read
	ReceiveFrom string // if it is not SendTo

	// Fanout means that each named subscription is owed its own copy, as on a
	// topic. Otherwise all consumers share one, as on a queue.
	Fanout bool
	// Probe marks sends that only ask each node of an exclusive group whether it
	// confirms. They need no consumer or drain, and count only for split-brain.
	Probe bool
	// Service means that messages pass through an application, which must put each
	// id out once however often the producer sent it.
	Service bool
}

// Stream declares a stream. Call it once, before any event that names the stream.
func (r *Recorder) Stream(s Stream) {
	r.record(event.Event{
		Kind: event.Stream, Stream: s.Name, SendTo: s.SendTo, ReceiveFrom: s.ReceiveFrom,
		Fanout: s.Fanout, Probe: s.Probe, Service: s.Service,
	})
}

// Exclusive declares that from now on at most one of the nodes may be active.
// Clients that fail over stay on one node and cannot see a second, so also run a
// probe stream that keeps sending over one lasting connection to each node.
func (r *Recorder) Exclusive(nodes ...string) {
	r.record(event.Event{Kind: event.Exclusive, Nodes: nodes})
}

// Cluster declares that the nodes serve side by side. A consumer that moves between
// them has not seen a takeover, and its old connection may still hold messages.
func (r *Recorder) Cluster(nodes ...string) {
	r.record(event.Event{Kind: event.Cluster, Nodes: nodes})
}

// Drain records that the stream's producers have stopped for good and the faults
// are healed. Next send a marker through each serving node. Markers are not
// messages of the stream: record neither their sends nor their deliveries.
// A later send or fault undoes an unfinished drain, and a later send a finished one.
func (r *Recorder) Drain(stream string) {
	r.record(event.Event{Kind: event.Drain, Stream: stream})
}

// Drained records that every marker arrived, that nothing then arrived for the
// quiet period, and that every acknowledgement is recorded. Without it a stream
// cannot pass, and no message is called lost.
func (r *Recorder) Drained(stream string, quiet time.Duration) {
	r.record(event.Event{Kind: event.Drained, Stream: stream, Quiet: quiet})
}

// DrainFailed records that the drain was given up, and why.
func (r *Recorder) DrainFailed(stream string, why error) {
	r.record(event.Event{Kind: event.DrainFailed, Stream: stream, Detail: describe(why)})
}

// Expired records that the broker was seen to expire a message, by an advisory or
// on a dead letter queue. An empty subscription means all of them.
func (r *Recorder) Expired(stream, subscription string, id uint64) {
	r.record(event.Event{Kind: event.Expired, Stream: stream, Subscription: subscription, Msg: id})
}

// DeadLettered records that a message was seen on a dead letter queue for a cause
// other than expiry. An empty subscription means all of them.
func (r *Recorder) DeadLettered(stream, subscription string, id uint64) {
	r.record(event.Event{Kind: event.DeadLettered, Stream: stream, Subscription: subscription, Msg: id})
}

// Found records that a search after the drain, whether that was complete or
// failed, found a message on a node. Do not record it as a delivery too.
func (r *Recorder) Found(stream string, id uint64, node string) {
	r.record(event.Event{Kind: event.Found, Stream: stream, Msg: id, Node: node})
}

// describe is empty only for nil.
func describe(err error) string {
	switch {
	case err == nil:
		return ""
	case err.Error() == "":
		return "error"
	}
	return err.Error()
}
