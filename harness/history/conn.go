package history

import (
	"hash/crc32"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// Role says which end of a stream a connection serves.
type Role event.Role

// The roles of a connection.
const (
	Producer = Role(event.Producer)
	Consumer = Role(event.Consumer)
)

// Client describes one connection of a producer or consumer.
type Client struct {
	Stream string
	Name   string // unique for its role in the stream, and the same after a reconnect
	Role   Role
	Node   string // the node that answered, named as faults name it

	// These describe a consumer of a fanout stream.
	Subscription string   // consumers that name the same one compete
	Durable      bool     // it is owed messages while disconnected too
	Accepts      []string // the keys that its selector or destination admits; none means all

	// Prefetch is the most messages that the broker may hold for this consumer
	// connection without an acknowledgement. 0 means unknown or unlimited.
	Prefetch uint32
	// Store marks a consumer that stands for a service's database: each delivery is a
	// copy that appeared there, and each acknowledgement a copy that stayed.
	Store bool
}

// Message describes a send. A retry repeats the same value.
type Message struct {
	ID            uint64 // unique in the stream; counting up from 0 or 1 is cheapest
	Sum           uint32 // see [Checksum]; 0 leaves corruption unjudged
	NonPersistent bool
	Priority      uint8
	Key           string        // stands for whatever routes it: see [Client.Accepts]
	TTL           time.Duration // declares that it may expire
	Delay         time.Duration // scheduled: it is due this long after the send,
	Period        time.Duration // and then at this interval,
	Repeat        uint32        // this many more times
	Tx            uint64        // the transaction it is part of, or 0
	Stream        string        // if not the connection's own
}

// Delivery describes a message as it arrived.
type Delivery struct {
	ID          uint64
	Sum         uint32 // computed from what arrived, never copied from a header
	Redelivered bool   // the broker's flag, kept as evidence
	Stream      string // the stream that the message names; empty is the connection's own
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum sums a body and whichever headers must arrive unchanged. It is never 0.
func Checksum(parts ...[]byte) uint32 {
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum+uint32(len(part)), castagnoli, part)
	}
	return max(sum, 1)
}

// Conn records what passes over one connection.
type Conn struct {
	recorder *Recorder
	id       uint64
}

// Connect records a connection once its handshake has succeeded, and before it
// sends or subscribes. Every reconnect is a new Conn. Failed attempts are not recorded.
func (r *Recorder) Connect(c Client) *Conn {
	conn := &Conn{recorder: r, id: r.conns.Add(1)}
	conn.record(event.Event{
		Kind: event.Connect, Stream: c.Stream, Client: c.Name, Role: event.Role(c.Role), Node: c.Node,
		Subscription: c.Subscription, Durable: c.Durable, Accepts: c.Accepts, Prefetch: c.Prefetch, Store: c.Store,
	})
	return conn
}

func (c *Conn) record(e event.Event) {
	e.Conn = c.id
	c.recorder.record(e)
}

// Subscribed records that the broker confirmed the subscription. A subscription
// of a fanout stream is owed only what is sent afterwards; queues need not call it.
func (c *Conn) Subscribed() { c.record(event.Event{Kind: event.Subscribed}) }

// Close records the end of the connection: cause is nil if the client chose it,
// and otherwise what broke. Replies that were already read may still be recorded.
func (c *Conn) Close(cause error) { c.record(event.Event{Kind: event.Close, Detail: describe(cause)}) }

// Send records an attempt, before any of it is written or waits for credit.
// Follow it with one of Confirmed, Refused and Unknown on this Conn; with none it
// is unknown. Record every retry too, with the same ID: each may leave a copy.
// A send in a transaction has no outcome of its own, and takes its transaction's.
func (c *Conn) Send(m Message) {
	c.record(event.Event{
		Kind: event.Send, Msg: m.ID, Sum: m.Sum, NonPersistent: m.NonPersistent, Priority: m.Priority,
		Key: m.Key, TTL: m.TTL, Delay: m.Delay, Period: m.Period, Repeat: m.Repeat, Tx: m.Tx, Stream: m.Stream,
	})
}

// Confirmed records that the broker accepted the send.
func (c *Conn) Confirmed(id uint64) { c.record(event.Event{Kind: event.Confirmed, Msg: id}) }

// Refused records a resource-limit or authorisation error in answer to this very
// send. Nothing else is a refusal.
func (c *Conn) Refused(id uint64, why error) {
	c.record(event.Event{Kind: event.Refused, Msg: id, Detail: describe(why)})
}

// Unknown records any other end of a send: a timeout, a broken connection, a
// nack, another error. The broker may or may not have the message.
func (c *Conn) Unknown(id uint64, why error) {
	c.record(event.Event{Kind: event.Unknown, Msg: id, Detail: describe(why)})
}

// Deliver records every arrival of a message, repeats too, in the order they
// were read. On one connection, keep Deliver and Acked in wire order as well.
func (c *Conn) Deliver(d Delivery) {
	c.record(event.Event{Kind: event.Deliver, Msg: d.ID, Sum: d.Sum, Redelivered: d.Redelivered, Stream: d.Stream})
}

// Foreign records the arrival of a message that has no readable id.
func (c *Conn) Foreign(detail string) { c.record(event.Event{Kind: event.Foreign, Detail: detail}) }

// Ack records an acknowledgement before it is written, once for each message it
// covers. Under automatic acknowledgement call it right after Deliver. A
// rejection is not recorded: the message is still owed.
func (c *Conn) Ack(id uint64) { c.record(event.Event{Kind: event.Ack, Msg: id}) }

// Acked records the broker's reply to an acknowledgement. Never call it for one
// that was merely written: any delivery after Acked is a duplicate.
func (c *Conn) Acked(id uint64) { c.record(event.Event{Kind: event.Acked, Msg: id}) }

// AckIn is Ack within a transaction, whose outcome takes the place of Acked.
// Transactions are numbered from 1, and no number is used twice on a connection.
func (c *Conn) AckIn(tx, id uint64) { c.record(event.Event{Kind: event.Ack, Msg: id, Tx: tx}) }

// Commit records a commit before it is written. If neither Committed nor
// RolledBack follows, its outcome is unknown.
func (c *Conn) Commit(tx uint64) { c.record(event.Event{Kind: event.Commit, Tx: tx}) }

// Committed records that the broker confirmed the commit.
func (c *Conn) Committed(tx uint64) { c.record(event.Event{Kind: event.Committed, Tx: tx}) }

// RolledBack records that the broker answered a rollback, or answered a commit by
// saying that it rolled back.
func (c *Conn) RolledBack(tx uint64) { c.record(event.Event{Kind: event.RolledBack, Tx: tx}) }
