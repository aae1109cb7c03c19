package broker

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"pgregory.net/rapid"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// number sends a message whose body is its number.
func (r *rig) number(tx *Transaction, address string, number uint64, traits ...trait) *answer {
	m := newMessage(address, strconv.FormatUint(number, 10), traits...)
	return r.ask(func(done func(error)) {
		r.session.SendWith(m, SendOptions{Transaction: tx, Producer: "p", Number: number}, done)
	})
}

func TestResentMessageIsDroppedEvenAfterItWasConsumedAndACrash(t *testing.T) {
	simulate(t, func(r *rig) {
		r.number(nil, "q", 1)
		r.number(nil, "q", 1)
		r.subscribe("q").consume("1")
		r.confirm()
		r.crash()
		assert.NilError(t, r.number(nil, "q", 1).err)
		r.number(nil, "q", 2)
		r.subscribe("q").consume("2")
		r.session.ForgetProducer("p")
		r.expectEmpty()
	})
}

func TestResentMessageIsKeptIfItNeverTookEffect(t *testing.T) {
	simulate(t, func(r *rig) {
		assert.Equal(t, CodeOf(r.number(nil, "q.>", 1).err), Invalid)
		tx := r.begin()
		r.number(tx, "q", 2)
		tx.Rollback()
		r.number(r.begin(), "q", 3)
		r.number(nil, "q", 4, transient)
		r.number(nil, "q", 5)
		r.crash()
		for _, number := range []uint64{1, 2, 3, 5} {
			r.number(nil, "q", number)
		}
		r.number(nil, "q", 4, transient)
		r.subscribe("q").consume("5 1 2 3 4")
	})
}

func TestResendsWithinAndAfterATransaction(t *testing.T) {
	simulate(t, func(r *rig) {
		for range 2 {
			tx := r.begin()
			for _, number := range []uint64{1, 2, 1} {
				r.number(tx, "q", number)
			}
			assert.NilError(t, r.ask(tx.Commit).err)
			r.crash()
		}
		r.subscribe("q").consume("1 2")
	})
}

func TestResentScheduledMessageFiresOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		later := func(m *message.Message) { m.SetProperty("AMQ_SCHEDULED_DELAY", message.Long(1000)) }
		assert.NilError(t, r.number(nil, "q", 1, later).err)
		r.crash()
		assert.NilError(t, r.number(nil, "q", 1, later).err)
		in := r.subscribe("q")
		in.expect("")
		r.pass(time.Minute)
		in.consume("1")
	})
}

func TestSilentProducersAreForgottenFirst(t *testing.T) {
	simulate(t, func(r *rig) {
		key := func(n int) producerKey { return producerKey{name: strconv.Itoa(n)} }
		for n := range MaxRememberedProducers + 1 {
			r.remember(key(n), run{1, 1})
			r.remember(key(0), run{1, 1})
		}
		assert.Equal(t, len(r.producers.byKey), MaxRememberedProducers)
		assert.Assert(t, r.producers.byKey[key(0)] != nil && r.producers.byKey[key(1)] == nil)
	})
}

func TestRunsHoldExactlyWhatWasAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set runs
		var model [2 * maxRuns]bool
		for _, first := range rapid.SliceOf(rapid.Uint64Max(uint64(len(model))-2)).Draw(t, "firsts") {
			last := first + first%2
			set, model[first], model[last] = set.with(run{first, last}), true, true
		}
		for number, want := range model {
			assert.Equal(t, set.contain(uint64(number)), want, "%d in %v", number, set)
		}
	})
	var set runs
	for n := range uint64(maxRuns + 1) {
		set = set.with(run{2 * n, 2 * n})
	}
	assert.Assert(t, !set.contain(0) && !set.contain(1) && set.contain(2))
}

func TestOneUserCannotSpendAnothersNumbers(t *testing.T) {
	simulate(t, func(r *rig) {
		app := r.asApp("")
		assert.NilError(t, app.number(nil, "open", 1).err)
		r.number(nil, "secret", 1)
		r.number(nil, "secret", 2)
		app.session.ForgetProducer("p")
		r.number(nil, "secret", 2)
		r.subscribe("secret").expect("1 2")
	}, guarded(map[string]access.Grants{"open": everything}))
}

func TestRepeatIsNotRefusedForLackOfRoom(t *testing.T) {
	simulate(t, func(r *rig) {
		r.number(nil, "q", 1, padded(1<<20))
		blocked, repeat := r.number(nil, "q", 2), r.number(nil, "q", 1)
		assert.Equal(t, blocked.err, errUnanswered)
		assert.NilError(t, repeat.err)
	}, policy("q", func(p *Policy) { p.InMemory, p.MemoryLimit = true, 1<<20 }))
}

func TestRevokedNumberSplitsItsRun(t *testing.T) {
	for number, want := range map[uint64]runs{1: {{2, 3}, {5, 5}}, 2: {{1, 1}, {3, 3}, {5, 5}}, 4: {{1, 3}, {5, 5}}, 5: {{1, 3}}} {
		got := runs{{1, 3}, {5, 5}}.without(number)
		assert.Check(t, slices.Equal(got, want), "without %d: %v", number, got)
	}
}
