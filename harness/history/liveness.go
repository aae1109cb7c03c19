package history

import "github.com/mqchaos/mqchaos/harness/internal/event"

// Unavailable records that the stream did not flow within the wait timeout although it
// should have: all faults were healed, or only downNodes were down and others could serve.
func (r *Recorder) Unavailable(stream string, reason error, downNodes ...string) {
	r.record(event.Event{Kind: event.Unavailable, Stream: stream, Nodes: downNodes, Detail: describe(reason)})
}

// RestartFailed records that a node kept exiting when it was started with all faults healed.
func (r *Recorder) RestartFailed(node string, reason error) {
	r.record(event.Event{Kind: event.RestartFailed, Node: node, Detail: describe(reason)})
}
