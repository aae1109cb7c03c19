package check

import (
	"slices"
	"time"
)

// Verdict is the judgement on a stream or a run.
type Verdict string

// The verdicts. A violation is a failure even in a run that is otherwise inconclusive.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Class names a kind of anomaly.
type Class string

// The classes of anomaly, which docs/verdicts.md defines.
const (
	Lost             Class = "lost"
	Stuck            Class = "stuck"
	RestartFailed    Class = "restart-failed"
	Unavailable      Class = "unavailable"
	SplitBrain       Class = "split-brain"
	TornTransaction  Class = "torn-transaction"
	Corrupt          Class = "corrupt"
	Phantom          Class = "phantom"
	RefusedDelivered Class = "refused-delivered"
	Misrouted        Class = "misrouted"
	Duplicate        Class = "duplicate"
	Reordered        Class = "reordered"
	Early            Class = "early"
	Late             Class = "late"
	Outage           Class = "outage"
)

var gravestFirst = []Class{
	Lost, RestartFailed, Unavailable, Stuck, SplitBrain, TornTransaction, Corrupt, Phantom, RefusedDelivered,
	Misrouted, Duplicate, Reordered, Early, Late, Outage,
}

// Result is the judgement on one stream.
type Result struct {
	Stream      string    `json:"stream"`
	SendTo      string    `json:"send_to,omitempty"`
	ReceiveFrom string    `json:"receive_from,omitempty"`
	Promises    []Promise `json:"promises,omitempty"`
	Verdict     Verdict   `json:"verdict"`

	Anomalies    []Anomaly  `json:"anomalies,omitempty"`    // gravest first
	Inconclusive []string   `json:"inconclusive,omitempty"` // why the run could not have passed
	NotJudged    []string   `json:"not_judged,omitempty"`   // what the history cannot show
	Checked      []Coverage `json:"checked,omitempty"`

	Counts         Counts         `json:"counts"`
	Subscriptions  []Subscription `json:"subscriptions,omitempty"` // of a fanout stream
	Faults         []Fault        `json:"faults,omitempty"`        // those in the stream's lifetime
	Takeovers      int            `json:"takeovers"`               // faults during which another node went on confirming
	ProducerOutage Outages        `json:"producer_outage"`
	ConsumerOutage Outages        `json:"consumer_outage"`
}

// Anomaly gathers the violations that share a class, a cause and a fault.
type Anomaly struct {
	Class        Class    `json:"class"`
	Count        int      `json:"count"`   // of messages, or else of incidents
	Summary      string   `json:"summary"` // one clause, for people
	IDs          []uint64 `json:"ids,omitempty"`
	Subscription string   `json:"subscription,omitempty"`
	Node         string   `json:"node,omitempty"`  // that holds a stuck message, stayed active, or did not start
	Fault        *Fault   `json:"fault,omitempty"` // that the messages were in flight during
	// At is when the first violation showed, or for a missing message when it was sent.
	At time.Duration `json:"at_ns"`
}

// Counts tallies a stream. From Delivered on, each subscription's copy counts.
type Counts struct {
	Sent      int `json:"sent"` // messages, each of which ended as one of the next three
	Confirmed int `json:"confirmed"`
	Refused   int `json:"refused"`
	Unknown   int `json:"unknown"`
	Retries   int `json:"retries"` // further attempts to send them

	Delivered    int `json:"delivered"`   // messages that arrived at least once
	Redelivered  int `json:"redelivered"` // further arrivals that were legal
	Duplicates   int `json:"duplicates"`  // further arrivals that were not, whether allowed or failed
	Flagged      int `json:"flagged"`     // arrivals that the broker marked as redelivered
	Lost         int `json:"lost"`
	Stuck        int `json:"stuck"`
	Dropped      int `json:"dropped"` // non-persistent messages that a fault took, as it may
	Expired      int `json:"expired"`
	DeadLettered int `json:"dead_lettered"`

	Unavailable int `json:"unavailable,omitempty"` // times that traffic did not resume, whether allowed or failed
}

// Subscription is the account of one subscriber.
type Subscription struct {
	Name      string `json:"name"`
	Durable   bool   `json:"durable"`
	Owed      int    `json:"owed"`
	Delivered int    `json:"delivered"`
	Lost      int    `json:"lost"`
}

// Fault is a fault as one stream felt it. Its outages are the longest pauses, less
// declared periods, that it fell into or that followed it before the next fault.
type Fault struct {
	Kind           string        `json:"kind"`
	Nodes          []string      `json:"nodes,omitempty"`
	At             time.Duration `json:"at_ns"`
	TookEffect     bool          `json:"took_effect"`
	Overlapped     bool          `json:"overlapped"` // a message was in flight or waiting
	ProducerOutage time.Duration `json:"producer_outage_ns"`
	ConsumerOutage time.Duration `json:"consumer_outage_ns"`
	// Takeover means that it hit the node that was confirming, and another went on before the heal.
	Takeover bool `json:"takeover,omitempty"`
	// Unprocessed is set for a fault on a service's consumer: the confirmed messages that it had yet to process.
	Unprocessed *int `json:"unprocessed,omitempty"`
}

// Outages sums up one side's outages over the faults.
type Outages struct {
	Median time.Duration `json:"median_ns"`
	Worst  time.Duration `json:"worst_ns"`
}

// Count returns how many violations of a class there were.
func (r Result) Count(class Class) int {
	count := 0
	for _, a := range r.Anomalies {
		if a.Class == class {
			count += a.Count
		}
	}
	return count
}

// IDs returns every message with an anomaly of a class, in ascending order.
func (r Result) IDs(class Class) []uint64 {
	var ids []uint64
	for _, a := range r.Anomalies {
		if a.Class == class {
			ids = append(ids, a.IDs...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
