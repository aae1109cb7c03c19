package broker

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
)

func TestConsumersTakeTurnsWithinTheirPrefetch(t *testing.T) {
	simulate(t, func(r *rig) {
		a, b := r.subscribe("q", prefetch(2)), r.subscribe("q", prefetch(2))
		r.send("q", "1 2 3 4 5 6")
		a.expect("1 3")
		b.consume("2 4")
		b.expect("5 6")
	})
}

func TestReturnedMessagesKeepTheirPlace(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1 2 3 4")
		first := r.subscribe("q", prefetch(3))
		first.Close(first.expect("1 2 3")[1].Sequence)
		r.subscribe("q").consume("1' 2' 3 4")
		r.expectEmpty()
	})
}

func TestPriority(t *testing.T) {
	simulate(t, func(r *rig) {
		for _, queue := range []string{"sorted", "plain"} {
			r.send(queue, "low", priority(0))
			r.send(queue, "normal")
			r.send(queue, "high higher-but-later", priority(9))
		}
		r.crash()
		r.subscribe("sorted").expect("high higher-but-later normal low")
		r.subscribe("plain").expect("low normal high higher-but-later")
	}, policy("plain", func(p *Policy) { p.Prioritized = false }))
}

func TestNonPersistentMessageDoesNotOvertake(t *testing.T) {
	simulate(t, func(r *rig) {
		in := r.subscribe("q")
		r.session.Post(newMessage("q", "1"), nil, nil)
		r.session.Post(newMessage("q", "2", transient), nil, nil)
		in.expect("1 2")
	})
}

func TestSelectorSeesThroughADeepBacklogAndReturns(t *testing.T) {
	simulate(t, func(r *rig) {
		for range 3 * workBudget / (100 << 10) {
			r.send("q", "x", color("blue"), padded(100<<10))
		}
		r.send("q", "1 2", color("red"))
		first := r.subscribe("q", where("color = 'red'"), prefetch(1))
		first.expect("1")
		second := r.subscribe("q", where("color = 'red'"))
		second.expect("2")
		first.Close(AllSeen)
		second.expect("1'")
	})
}

func TestExclusiveConsumerAndItsSuccessor(t *testing.T) {
	exclusive := func(s *Subscription) { s.Exclusive, s.Prefetch = true, 1 }
	simulate(t, func(r *rig) {
		shared, first, second := r.subscribe("q"), r.subscribe("q", exclusive), r.subscribe("q", exclusive)
		r.send("q", "1 2")
		first.expect("1")
		first.Close(NoneSeen)
		second.expect("1")
		shared.expect("")
		second.Close(NoneSeen)
		shared.expect("1 2")
	})
}

func TestConsumerOfHigherPriorityIsFilledFirst(t *testing.T) {
	simulate(t, func(r *rig) {
		low := r.subscribe("q")
		high := r.subscribe("q", func(s *Subscription) { s.Priority, s.Prefetch = 1, 2 })
		r.send("q", "1 2 3")
		high.expect("1 2")
		low.expect("3")
	})
}

func TestMessageGroups(t *testing.T) {
	simulate(t, func(r *rig) {
		a, b := r.subscribe("q", prefetch(2)), r.subscribe("q")
		r.send("q", "x1 x2", group("x", 0))
		r.send("q", "x-last", group("x", -1))
		r.send("q", "x-anew", group("x", 0))
		r.send("q", "y1 y2", group("y", 0))
		b.expect("y1 y2")
		held := a.expect("x1 x2")
		assert.Assert(t, held[0].FirstInGroup && !held[1].FirstInGroup)

		held[0].Settle(Accepted, "")
		a.expect("x-last")
		b.expect("x-anew")
		b.Close(AllSeen)
		held[1].Settle(Accepted, "")
		a.expect("x-anew'")
	})
}

func TestIdleGroupsAreForgottenAndBusyOnesAreNot(t *testing.T) {
	simulate(t, func(r *rig) {
		owner := r.subscribe("q", prefetch(1))
		r.send("q", "busy", group("busy", 0))
		other := r.subscribe("q")
		for i := range rememberedGroups + 1000 {
			r.session.Post(newMessage("q", "", transient, group(fmt.Sprint(i), 0)), nil, nil)
			if i%500 == 0 {
				r.settle()
				for _, d := range other.unread {
					d.Settle(Accepted, "")
				}
				other.unread = nil
			}
		}
		other.read()
		assert.Assert(t, len(owner.taps[0].queue.groups.owners) < rememberedGroups)
		r.send("q", "later", group("busy", 0))
		other.expect("")
	})
}

func TestCreditAndDrain(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1 2 3")
		in := r.subscribe("q", prefetch(0))
		in.Allow(2)
		in.consume("1 2")
		in.expect("")

		var delivered uint64
		in.Allow(10)
		in.Drain(func(n uint64) { delivered = n })
		in.expect("3")
		assert.Equal(t, delivered, uint64(3))
		r.send("q", "4")
		in.expect("")
	})
}

func TestBrowserTakesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1 2 3")
		ended := false
		browser := r.subscribe("q", prefetch(2), func(s *Subscription) { s.Browse, s.Browsed = true, func() { ended = true } })
		assert.Assert(t, !ended)
		browser.consume("1 2")
		browser.consume("3")
		assert.Assert(t, ended)
		r.subscribe("q").expect("1 2 3")
	})
}
