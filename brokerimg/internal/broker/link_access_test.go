package broker

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

var west = LinkID{Peer: "west", Name: "NC"}

func (r *rig) receiveFrom(id LinkID, epoch uint64) (*Receiver, error) {
	return r.session.Receive(id, ReceiveOptions{
		Generation: Generation{Epoch: epoch}, Pinned: []uint64{7}, DemandChanged: func(*Receiver) {},
		Displaced: func() { r.Error("the link was displaced") },
	})
}

func (r *rig) transferFrom(epoch uint64, m *message.Message) error {
	receiver, err := r.receiveFrom(west, epoch)
	if err != nil {
		return err
	}
	return r.ask(func(done func(error)) { receiver.Take(7, m, done) }).err
}

func (r *rig) forwardTo(id LinkID, sent *[]string, demands ...Demand) error {
	f, err := r.session.Forward(id, ForwardOptions{
		Reach: 2, Window: 10, Resume: func(Generation, []uint64) {}, Displaced: func() { r.Error("the link was displaced") },
		Transfer: func(t *Transfer) { *sent = append(*sent, t.queue.destination.String()) },
	})
	if err == nil {
		f.SetDemand(demands)
	}
	r.settle()
	return err
}

func TestRepeatedTransferIsConfirmedAfterItsRightIsRevoked(t *testing.T) {
	simulate(t, func(r *rig) {
		assert.NilError(t, r.asApp("").transferFrom(1, newMessage("q", "once")))
		guarded(nil)(&r.options)
		r.crash()
		// After a refusal the source would keep its copy, for another consumer or a later try.
		assert.NilError(t, r.asApp("").transferFrom(2, newMessage("q", "once")))
		r.subscribe("q").expect("once")
	}, guarded(map[string]access.Grants{"q": everything}))
}

func TestLinkCannotSayWhoSentAMessage(t *testing.T) {
	simulate(t, func(r *rig) {
		assert.NilError(t, r.asApp("").transferFrom(1, newMessage("q", "forged", func(m *message.Message) { m.UserID = "boss" })))
		assert.Equal(t, r.open(r.subscribe("q").expect("forged")[0]).UserID, "app")
	}, guarded(map[string]access.Grants{"q": everything}), func(o *Options) { o.StampUser = true })
}

func TestLinkBelongsToTheUserWhoOpenedIt(t *testing.T) {
	simulate(t, func(r *rig) {
		assert.NilError(t, r.transferFrom(1, newMessage("q", "1")))
		for range 2 {
			_, err := r.asApp("").receiveFrom(west, 99)
			assert.ErrorContains(t, err, "belongs to another user")
			assert.ErrorContains(t, r.asApp("").forwardTo(west, nil), "belongs to another user")
			r.crash()
		}

		// Its receipts pass on once that user is gone.
		r.options.Logins.Anonymous.Name = "renamed"
		r.crash()
		assert.NilError(t, r.asApp("").transferFrom(2, newMessage("q", "1")))
		r.subscribe("q").expect("1")
	}, guarded(map[string]access.Grants{"q": everything}))
}

func TestLinkCreatesOnlyQueuesThatItsUserMay(t *testing.T) {
	simulate(t, func(r *rig) {
		wish := func(name string) Demand {
			return Demand{Destination: message.NewQueue(name), Path: []string{"west"}, Durable: true}
		}
		app := r.asApp("")
		assert.NilError(t, app.forwardTo(west, nil, wish("own"), wish("fixed"), wish("secret")))
		app.session.Close()
		assert.Assert(t, len(r.queues) == 1 && r.queues[message.NewQueue("own")] != nil)
	}, guarded(map[string]access.Grants{"own": everything, "fixed": noCreation}))
}

func TestLimitedUserCannotDrawAwayAnotherBrokersTopic(t *testing.T) {
	simulate(t, func(r *rig) {
		var genuine, impostor []string
		news := message.NewTopic("news")
		assert.NilError(t, r.asApp("").forwardTo(LinkID{Peer: "far"}, &impostor, Demand{Destination: news, Path: []string{"far"}}))
		assert.NilError(t, r.forwardTo(west, &genuine, Demand{Destination: news, Path: []string{"far", "west"}}))
		r.send("topic://news", "1")
		assert.DeepEqual(t, genuine, []string{"topic://news"})
	}, guarded(map[string]access.Grants{"topic://news": everything}))
}
