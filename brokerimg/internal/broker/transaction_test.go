package broker

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

func TestTransactionIsInvisibleUntilItCommits(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("in", "1 2")
		in, out := r.subscribe("in", prefetch(1)), r.subscribe("out")
		tx := r.begin()
		tx.Accept(in.expect("1")[0])
		tx.Accept(in.expect("2")[0])
		assert.NilError(t, r.offer(tx, "out", "3").err)
		out.expect("")
		assert.NilError(t, r.ask(tx.Commit).err)
		out.consume("3")
		r.expectEmpty()
	})
}

func TestRollbackLeavesDeliveriesWithAnOpenConsumerOnly(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("a", "1")
		r.send("b", "2")
		stays, leaves := r.subscribe("a"), r.subscribe("b")
		tx, kept := r.begin(), stays.expect("1")[0]
		tx.Accept(kept)
		tx.Accept(leaves.expect("2")[0])
		r.offer(tx, "a", "never")
		leaves.Close(AllSeen)
		successor := r.subscribe("b")
		successor.expect("")

		tx.Rollback()
		successor.consume("2'")
		stays.expect("")
		assert.Assert(t, kept.Settle(Accepted, ""))
		r.expectEmpty()
	})
}

func TestCommitWaitsForItsBlockedSends(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		tx := r.begin()
		r.offer(tx, "foo", "3")
		r.offer(tx, "foo", "4")
		r.offer(tx, "foo", "5")
		committed := r.ask(tx.Commit)
		assert.Equal(t, committed.err, errUnanswered)
		in := r.subscribe("foo")
		in.consume("1 2")
		assert.NilError(t, committed.err)
		in.expect("3 4 5")
	}, holdsTwo(WhenFull{}))
}

func TestTransactionWithARefusedSendRollsBack(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		tx := r.begin()
		r.offer(tx, "bar", "half")
		r.offer(tx, "foo", "other-half")
		committed := r.ask(tx.Commit)
		r.pass(time.Second)
		assert.Equal(t, CodeOf(committed.err), RolledBack)
		r.subscribe("foo,bar").consume("1 2")
		r.expectEmpty()
	}, holdsTwo(WhenFull{FailAfter: time.Second}))
}

func TestRollbackWithdrawsBlockedSends(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		tx := r.begin()
		blocked := r.offer(tx, "foo", "3")
		tx.Rollback()
		assert.Equal(t, CodeOf(blocked.err), RolledBack)
		r.subscribe("foo").consume("1 2")
		r.expectEmpty()
	}, holdsTwo(WhenFull{}))
}

func TestEveryCopyCountsAgainstATransactionsLimit(t *testing.T) {
	simulate(t, func(r *rig) {
		tx := r.begin()
		assert.NilError(t, r.offer(tx, manyQueues(150), "1", padded(1<<20)).err)
		assert.ErrorContains(t, r.offer(tx, manyQueues(150), "1", padded(1<<20)).err, "larger than its limit")
		tx.Rollback()

		// Each copy also stores the composite's name.
		address := manyQueues(1000)
		assert.NilError(t, r.offer(r.begin(), address, "2").err)
		assert.Assert(t, r.usage.transactions > int64(1000*len(address)))
	})
}
