package broker

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

// holdsTwo gives the queue foo room for two messages.
func holdsTwo(whenFull WhenFull) option {
	return policy("foo", func(p *Policy) {
		p.InMemory, p.MemoryLimit, p.WhenFull, p.AdviseWhenFull = true, 2000, &whenFull, true
	})
}

func TestBlockedSendsGoThroughInOrderAsRoomAppears(t *testing.T) {
	simulate(t, func(r *rig) {
		full := r.subscribe("topic://ActiveMQ.Advisory.FULL.Queue.foo")
		r.send("foo", "1 2")
		third, fourth := r.offer(nil, "foo", "3"), r.offer(nil, "foo", "4")
		finished := r.ask(func(done func(error)) { r.session.Finish(func() { done(nil) }) })
		r.send("bar", "flows")
		r.pass(time.Minute)
		assert.Equal(t, third.err, errUnanswered)
		assert.Equal(t, len(full.unread), 1)

		in := r.subscribe("foo", prefetch(1))
		in.consume("1")
		assert.NilError(t, third.err)
		assert.Equal(t, fourth.err, errUnanswered)
		assert.Equal(t, finished.err, errUnanswered)
		in.consume("2")
		assert.Assert(t, fourth.err == nil && finished.err == nil)
		in.consume("3")
	}, holdsTwo(WhenFull{}))
}

func TestSendFailsAtOnceOrAfterItsTimeout(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		assert.ErrorContains(t, r.offer(nil, "foo", "3").err, "Usage Manager Memory Limit reached on queue://foo.")
	}, holdsTwo(WhenFull{Fail: true}))

	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		third := r.offer(nil, "foo", "3")
		r.pass(time.Second - 1)
		assert.Equal(t, third.err, errUnanswered)
		r.pass(1)
		assert.Error(t, third.err, "Usage Manager Memory Limit reached. Stopping producer ("+r.session.id+") to prevent flooding queue://foo.")
		assert.Equal(t, CodeOf(third.err), NoRoom)
		r.subscribe("foo").consume("1 2")
		assert.Equal(t, r.usage, usage{})
	}, holdsTwo(WhenFull{FailAfter: time.Second}))
}

func TestOnlyPostedSendsOutliveTheirSession(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		producer := r.connect("producer")
		producer.Send(newMessage("foo", "unanswered"), nil, func(error) { t.Error("answered") })
		producer.Post(newMessage("foo", "posted"), nil, nil)
		producer.Close()
		in := r.subscribe("foo")
		in.consume("1 2")
		in.consume("posted")
		r.expectEmpty()
	}, holdsTwo(WhenFull{}))
}

func TestWaitingSendsAreBounded(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("foo", "1 2")
		assert.Equal(t, r.offer(nil, "foo", "3", padded(MaxWaitingBytes)).err, errUnanswered)
		assert.ErrorContains(t, r.offer(nil, "foo", "4").err, "Too many sends are waiting")
	}, holdsTwo(WhenFull{}))
}

func TestBacklogsOverflowToDiskUpToTheirLimits(t *testing.T) {
	const megabyte = 1 << 20
	simulate(t, func(r *rig) {
		stalled := r.subscribe("topic://t", prefetch(1))
		for address, want := range map[string]string{"q": "Persistent store is Full", "topic://t": "Temp Store is Full"} {
			sent := 0
			var err error
			for ; err == nil; sent++ {
				err = r.offer(nil, address, "x", padded(megabyte/8)).err
				assert.Assert(t, r.Stats().MemoryBytes <= megabyte)
			}
			assert.ErrorContains(t, err, want)
			assert.Assert(t, sent > 30, "only %d were sent to %s", sent, address)
		}
		for range 30 {
			stalled.consume("x")
		}
		r.crash()
		assert.Equal(t, r.usage.temp, int64(0))
		_, deliveries := r.subscribe("q").read()
		for _, d := range deliveries {
			d.Settle(Accepted, "")
		}
		r.expectEmpty()
	}, func(o *Options) {
		o.MemoryLimit, o.StoreLimit, o.TempLimit, o.WhenFull.Fail = megabyte, 4*megabyte, 4*megabyte, true
	})
}

func TestIndexOfABacklogCountsAsMemory(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1 2 3")
		fourth := r.offer(nil, "q", "4")
		assert.Equal(t, fourth.err, errUnanswered)
		r.subscribe("q", prefetch(1)).consume("1")
		assert.NilError(t, fourth.err)
	}, func(o *Options) { o.MemoryLimit = 3 * indexBytes })
}

func TestSlowSubscriberKeepsOnlyTheNewest(t *testing.T) {
	simulate(t, func(r *rig) {
		in := r.subscribe("topic://t", prefetch(1))
		r.send("topic://t", "1 2 3 4")
		in.consume("1")
		in.consume("4")
		r.expectEmpty()
	}, policy(">", func(p *Policy) { p.PendingLimit = 1 }))
}

func TestRollbackEndsTheWaitOfAPostedSend(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1", padded(1<<20))
		tx, tried := r.begin(), 0
		r.session.SendWith(newMessage("q", "2"), SendOptions{Transaction: tx, Posted: true, Tried: func() { tried++ }}, nil)
		assert.Equal(t, tried, 0)
		tx.Rollback()
		assert.Equal(t, tried, 1)
	}, policy("q", func(p *Policy) { p.InMemory, p.MemoryLimit = true, 1<<20 }))
}
