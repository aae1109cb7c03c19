package history

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// Fault records the course of one fault.
type Fault struct {
	recorder *Recorder
	id       uint64
}

// Fault records a fault before it is injected. The kinds "kill", "stop" and
// "power-loss" end their nodes' processes; any other, such as "pause" or a name of
// your own, lasts until it is healed. Starting a node is no fault: it heals one.
//
// A stream is inconclusive unless every fault in its lifetime took effect while a
// message was in flight or waiting, so hold a backlog from before this call
// until TookEffect.
func (r *Recorder) Fault(kind string, nodes ...string) *Fault {
	f := &Fault{recorder: r, id: r.faults.Add(1)}
	r.record(event.Event{Kind: event.Fault, ID: f.id, Fault: kind, Nodes: nodes})
	return f
}

// LatestFaultTime returns the stamp of the latest fault of a kind, which is the time that verdicts give for it.
func (r *Recorder) LatestFaultTime(kind string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latestFaultAt[kind]
}

// Unprocessed records, just before a fault on a node that runs an application's
// consumer, how many of the stream's confirmed messages it has yet to process.
func (r *Recorder) Unprocessed(stream, node string, count uint32) {
	r.record(event.Event{Kind: event.Unprocessed, Stream: stream, Node: node, Count: count})
}

// TookEffect records that the fault was seen to bite: the container was running
// and has exited, for instance.
func (f *Fault) TookEffect() { f.recorder.record(event.Event{Kind: event.Effect, ID: f.id}) }

// NoEffect records that the fault could not be made, or changed nothing.
func (f *Fault) NoEffect(why error) {
	f.recorder.record(event.Event{Kind: event.NoEffect, ID: f.id, Detail: describe(why)})
}

// Healed records that the fault is undone: the node was started or resumed, say.
func (f *Fault) Healed() { f.recorder.record(event.Event{Kind: event.Heal, ID: f.id}) }
