// Package event reads and writes the lines of a history, whose format is in
// docs/history.md. Package history records them, and check and report read them.
package event

import "time"

// Kind says what an event records. The method in package history that writes a
// kind says when it is due.
type Kind uint8

// The kinds of event.
const (
	Start Kind = iota + 1
	Stream
	Exclusive
	Connect
	Subscribed
	Close
	Send
	Confirmed
	Refused
	Unknown
	Deliver
	Foreign
	Ack
	Acked
	Commit
	Committed
	RolledBack
	Expired
	DeadLettered
	Found
	Fault
	Effect
	NoEffect
	Heal
	Period
	PeriodEnd
	Drain
	Drained
	DrainFailed
	Cluster
	Unprocessed
	Unavailable
	RestartFailed
	kindEnd
)

// String returns the kind's name in a history file.
func (k Kind) String() string {
	if int(k) >= len(layouts) {
		return ""
	}
	return layouts[k].name
}

// Role says which end of a stream a connection serves.
type Role string

// The roles of a connection.
const (
	Producer Role = "producer"
	Consumer Role = "consumer"
)

// Reason says why traffic is expected to pause during a period.
type Reason string

// The reasons for a pause.
const (
	AllDown Reason = "all-down"
	Blocked Reason = "blocked"
	Idle    Reason = "idle"
	Held    Reason = "held"
)

// Event is one line of a history. Its kind decides which fields are in use;
// they mean what they do in history's Stream, Client, Message and Delivery.
type Event struct {
	At   time.Duration // since the run began; never decreases
	Kind Kind

	Conn   uint64 // numbers a connection within the run
	Msg    uint64 // numbers a message within its stream
	Tx     uint64 // numbers a transaction within its connection; 0 is none
	ID     uint64 // numbers a fault or a period within the run
	Stream string
	Node   string
	Nodes  []string
	Detail string // for people; never judged, except that a close with one is a break

	SendTo, ReceiveFrom string
	Fanout, Probe       bool
	Service             bool

	Client       string
	Role         Role
	Subscription string
	Durable      bool
	Accepts      []string
	Prefetch     uint32
	Store        bool

	Sum                uint32
	NonPersistent      bool
	Redelivered        bool
	Priority           uint8
	Key                string
	TTL, Delay, Period time.Duration
	Repeat             uint32

	Fault  string
	Reason Reason
	Quiet  time.Duration
	Count  uint32
	Wall   string // the wall clock at time zero, in RFC 3339

	events uint64
}
