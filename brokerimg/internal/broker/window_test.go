package broker

import (
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

func TestPrefetchCanBeChangedAndExtended(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "a b c d e f g")
		in := r.subscribe("q", prefetch(0))
		in.SetPrefetch(2)
		first := in.expect("a b")
		in.Extend(first[1].Sequence)
		second := in.expect("c d")

		tx := r.begin()
		tx.Accept(first[0])
		tx.Rollback()
		first[0].Settle(Accepted, "")
		first[1].Settle(Accepted, "")
		in.expect("") // they had left the window already
		second[0].Settle(Accepted, "")
		in.expect("e")
	})
}

func TestPull(t *testing.T) {
	simulate(t, func(r *rig) {
		in, nothings := r.subscribe("q", prefetch(0)), 0
		pull := func(wait time.Duration) { in.Pull(wait, func() { nothings++ }) }
		pull(0)
		r.settle()
		pull(time.Second)
		r.pass(time.Second - 1)
		assert.Equal(t, nothings, 1)
		r.pass(1)
		assert.Equal(t, nothings, 2)

		r.send("q", "a")
		in.expect("")
		pull(time.Second)
		in.consume("a")
		pull(Forever) // the last one's timer must not end it
		r.pass(time.Hour)
		r.send("q", "b c")
		in.consume("b")
		assert.Equal(t, nothings, 2)
	})
}

func TestAbandonedDeliveriesCountWithoutLimit(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "a b")
		for try := range 10 {
			in := r.subscribe("q")
			_, held := in.read()
			assert.DeepEqual(t, []int{held[0].Redeliveries, held[1].Redeliveries}, []int{try, 0})
			in.Abandon(held[0].Sequence)
		}
	})
}

func TestIdentityOutlastsACrashOnlyWithItsMessage(t *testing.T) {
	simulate(t, func(r *rig) {
		identity := func(d *Delivery) string { return fmt.Sprint(d.Identity()) }
		in := r.subscribe("q")
		r.send("q", "a")
		r.send("q", "b", transient)
		before := in.expect("a b")
		r.crash()
		in = r.subscribe("q")
		r.send("q", "c", transient)
		after := in.expect("a' c")
		assert.Equal(t, identity(after[0]), identity(before[0]))
		assert.Assert(t, identity(after[1]) != identity(before[1]))
		assert.Assert(t, after[0].IsPresumedSeen() && !after[1].IsPresumedSeen())
	})
}

func TestConsumerFindsAMessageExpired(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "a", lasting(time.Second))
		held := r.subscribe("q").expect("a")
		r.pass(time.Second)
		held[0].Settle(Expired, "")
		r.subscribe("ActiveMQ.DLQ").consume("a")
		r.expectEmpty()
	})
}

func TestClientThatComesBackDisplacesItself(t *testing.T) {
	simulate(t, func(r *rig) {
		var old *Session
		old, err := r.Connect(Client{ID: "c", Token: "t", Displaced: func() { go old.Close() }})
		assert.NilError(t, err)
		_, err = r.Connect(Client{ID: "c", Token: "other"})
		assert.Equal(t, CodeOf(err), InUse)
		_, err = r.Connect(Client{ID: "c", Token: "t"})
		assert.NilError(t, err)
	})
}

func TestNamedTemporariesAreWatched(t *testing.T) {
	simulate(t, func(r *rig) {
		owner, replies := r.connect("owner"), message.Destination{Kind: message.TempQueue, Name: "c:1"}
		assert.NilError(t, owner.ClaimTemporary(replies))
		assert.NilError(t, owner.ClaimTemporary(replies))
		assert.Equal(t, CodeOf(r.session.ClaimTemporary(replies)), InUse)
		assert.Equal(t, CodeOf(owner.ClaimTemporary(message.Destination{Kind: message.TempQueue, Name: "a,b"})), Invalid)

		var news []string
		hear := func(d message.Destination, exists bool) { news = append(news, fmt.Sprint(d, exists)) }
		assert.NilError(t, r.session.WatchTemporaries(hear))
		advisories := r.subscribe("topic://ActiveMQ.Advisory.TempQueue")
		owner.Close()
		assert.DeepEqual(t, news, []string{"temp-queue://c:1 true", "temp-queue://c:1 false"})
		_, heard := advisories.read()
		assert.Equal(t, len(heard), 1)
	})
}
