package amqp_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

const (
	coordinator = iota
	outLink
	inLink
)

// transacting opens a client that holds the message "in" as delivery 0, and can send to the queue "out".
func transacting(t *testing.T) (*servertest.Broker, *raw) {
	b := servertest.Start(t)
	connect(t, b).send("in", text("in"))
	r := openRaw(t, b, "")
	r.producer(coordinator, wire.Terminus{Coordinator: true})
	r.producer(outLink, wire.Terminus{Address: "out"})
	r.consumer(inLink, wire.Terminus{Address: "in"}, 10)
	r.receive()
	return b, r
}

func control(kind wire.Descriptor, fields func(*wire.Encoder)) []byte {
	var e wire.Encoder
	list := e.Describe(wire.ValueSection).Describe(kind).List()
	fields(&e)
	e.End(list)
	return e.Encoded()
}

// declare returns the state that accepts a delivery in a new transaction.
func (r *raw) declare() wire.State {
	r.t.Helper()
	declared := r.request(coordinator, wire.State{}, control(wire.Declare, func(*wire.Encoder) {}))
	assert.Equal(r.t, declared.Outcome, wire.Declared)
	return wire.State{Transactional: true, TxnID: declared.TxnID, Outcome: wire.Accepted}
}

func discharging(tx wire.State, fail bool) []byte {
	return control(wire.Discharge, func(e *wire.Encoder) {
		e.Text(wire.Binary, tx.TxnID)
		e.Bool(fail)
	})
}

func (r *raw) discharge(tx wire.State, fail bool) wire.State {
	r.t.Helper()
	return r.request(coordinator, wire.State{}, discharging(tx, fail))
}

func TestCommitMovesAMessage(t *testing.T) {
	b, r := transacting(t)
	tx := r.declare()
	r.dispose(0, true, tx)
	assert.Equal(t, r.request(outLink, tx, r.encode(text("out"))), tx)
	assert.Equal(t, r.discharge(tx, false).Outcome, wire.Accepted)
	assertError(t, r.discharge(tx, false).Error, wire.UnknownTransaction, "no transaction")

	b.Restart()
	assert.Equal(t, b.Stats().Messages, int64(1))
	c := connect(t, b)
	c.consume(c.receiver("out", nil), "out")
}

func TestUncommittedWorkIsUndone(t *testing.T) {
	for name, end := range map[string]func(*raw, wire.State){
		"rollback": func(r *raw, tx wire.State) { assert.Equal(r.t, r.discharge(tx, true).Outcome, wire.Accepted) },
		"detach":   func(r *raw, _ wire.State) { r.detach(coordinator, true) },
		"malformed message": func(r *raw, tx wire.State) {
			assertError(r.t, r.request(outLink, tx, []byte("junk")).Error, wire.DecodeError, "")
			assertError(r.t, r.discharge(tx, false).Error, "failed", "decode-error")
		},
		"message cut off": func(r *raw, tx wire.State) {
			r.transfer(wire.Transfer{Handle: outLink, State: tx, More: true}, []byte{0})
			r.sent++
			r.detach(outLink, true)
			assertError(r.t, r.discharge(tx, false).Error, "failed", "link ended")
		},
		"message unfinished": func(r *raw, tx wire.State) {
			r.transfer(wire.Transfer{Handle: outLink, State: tx, More: true}, []byte{0})
			r.sent++
			assertError(r.t, r.discharge(tx, false).Error, "failed", "still arriving")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, r := transacting(t)
			tx := r.declare()
			r.dispose(0, true, tx)
			r.request(outLink, tx, r.encode(text("out")))
			end(r, tx)
			_, again := r.receive()
			assert.Equal(t, again.Header.DeliveryCount, uint32(1))
			assert.Equal(t, b.Stats().Messages, int64(1))
		})
	}
}

func TestUnsettledDeliveryOutlastsARollbackAndIsSettledAtCommit(t *testing.T) {
	b, r := transacting(t)
	tx := r.declare()
	r.dispose(0, false, tx)
	r.discharge(tx, true)

	tx = r.declare()
	r.dispose(0, false, tx)
	r.transfer(wire.Transfer{Handle: coordinator}, discharging(tx, false))
	assert.Equal(t, r.verdict(0).Outcome, wire.Accepted)
	assert.Equal(t, r.verdict(r.sent-1).Outcome, wire.Accepted)
	assert.Equal(t, b.Stats().Messages, int64(0))
}

func TestUnknownAndGlobalTransactionsAreRefused(t *testing.T) {
	b, r := transacting(t)
	global := control(wire.Declare, func(e *wire.Encoder) { e.Text(wire.Binary, "xid") })
	assertError(t, r.request(coordinator, wire.State{}, global).Error, wire.NotImplemented, "only local")

	unknown := wire.State{Transactional: true, TxnID: "?", Outcome: wire.Accepted}
	assertError(t, r.request(outLink, unknown, r.encode(text("out"))).Error, wire.UnknownTransaction, "3f")
	r.dispose(0, true, unknown)
	assertError(t, r.awaitDetach(), wire.UnknownTransaction, "3f")
	c := connect(t, b)
	c.consume(c.receiver("in", nil), "in")
}
