package broker

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// guarded lets the rig's anonymous session do anything, and the user "app" only what is granted.
func guarded(grants map[string]access.Grants) option {
	return func(o *Options) {
		o.Logins = &access.Logins{
			Users:     []access.User{{Name: "app", Groups: []string{"apps"}, Password: "secret"}},
			Anonymous: &access.Identity{Name: "rig", Groups: []string{"admins"}},
		}
		all := access.Grants{{"admins"}, {"admins"}, {"admins"}}
		o.Rules = &access.Rules{Entries: []access.Entry{{Pattern: message.NewQueue(">"), Grants: all}, {Pattern: message.NewTopic(">"), Grants: all}}}
		for address, granted := range grants {
			o.Rules.Entries = append(o.Rules.Entries, access.Entry{Pattern: message.ParseDestination(address, message.Queue), Grants: granted})
		}
	}
}

var (
	everything = access.Grants{{"apps"}, {"apps"}, {"apps"}}
	noCreation = access.Grants{{"apps"}, {"apps"}}
)

// asApp returns a rig whose calls are the user app's.
func (r *rig) asApp(clientID string) *rig {
	app := *r
	var err error
	app.session, err = r.Connect(Client{ID: clientID, User: "app", Password: "secret"})
	assert.NilError(r.T, err)
	return &app
}

func (r *rig) trySubscribe(address string) error {
	_, err := r.session.Subscribe(Subscription{Destination: message.ParseDestination(address, message.Queue), Deliver: func(*Delivery) {}})
	return err
}

func TestEveryPartOfADestinationNeedsItsRight(t *testing.T) {
	simulate(t, func(r *rig) {
		_, err := r.Connect(Client{User: "app", Password: "wrong"})
		assert.Equal(t, CodeOf(err), Forbidden)

		app := r.asApp("")
		for _, address := range []string{"secret", "app.a,secret", "app.a,topic://app.a", "app.>", ">", "fixed"} {
			assert.Check(t, CodeOf(app.offer(nil, address, "x").err) == Forbidden, "send to %s", address)
			assert.Check(t, CodeOf(app.trySubscribe(address)) == Forbidden, "subscribe to %s", address)
			assert.Check(t, CodeOf(app.session.CheckDestination(message.ParseDestination(address, message.Queue))) == Forbidden)
		}
		assert.Equal(t, len(r.Stats().Queues), 0)
		assert.Error(t, app.offer(nil, "fixed", "x").err, "User app is not authorized to create: queue://fixed")
		r.send("fixed", "1")
		app.send("fixed,app.a", "2")
		app.subscribe("app.*").expect("2")
	}, guarded(map[string]access.Grants{"app.*": everything, "fixed": noCreation}))
}

func TestAVirtualTopicCannotBeOverheardThroughAQueue(t *testing.T) {
	simulate(t, func(r *rig) {
		app := r.asApp("")
		assert.Error(t, app.trySubscribe("Consumer.app.VirtualTopic.secret"), "User app is not authorized to read from: topic://VirtualTopic.secret")
		app.subscribe("Consumer.app.VirtualTopic.open").Close(AllSeen)
		app.subscribe("Consumer.app.VirtualTopic.named").Close(AllSeen)

		r.subscribe("Consumer.a.VirtualTopic.secret").Close(AllSeen)
		all := app.subscribe("Consumer.>")
		r.subscribe("Consumer.b.VirtualTopic.secret").Close(AllSeen)
		for _, name := range []string{"secret", "open", "named"} {
			r.send("topic://VirtualTopic."+name, name)
		}
		all.expect("open named")
	}, guarded(map[string]access.Grants{
		"Consumer.>": everything, "topic://VirtualTopic.open": everything, "Consumer.*.VirtualTopic.named": everything,
	}))
}

func TestAdvisoriesShowOnlyMessagesThatTheSubscriberMayRead(t *testing.T) {
	simulate(t, func(r *rig) {
		app := r.asApp("")
		expired := app.subscribe("topic://ActiveMQ.Advisory.Expired.>")
		r.send("secret,open", "1", lasting(time.Second))
		r.pass(time.Second)
		assert.Equal(t, len(expired.unread), 1)
		assert.Equal(t, r.open(expired.unread[0]).Destination.Name, "ActiveMQ.Advisory.Expired.Queue.open")
		assert.Equal(t, CodeOf(app.offer(nil, "topic://ActiveMQ.Advisory.Connection", "forged").err), Forbidden)
	}, guarded(map[string]access.Grants{"open": everything, "topic://ActiveMQ.Advisory.>": everything}))
}

func TestABorrowedClientIDGivesNoHoldOnASubscription(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("topic://secret", durable("d"))
		r.send("topic://secret", "1")
		r.session.Close()

		app := r.asApp("rig")
		_, err := app.session.Subscribe(Subscription{Destination: message.NewTopic("open"), DurableName: "d"})
		assert.Equal(t, CodeOf(err), Forbidden)
		assert.Equal(t, CodeOf(app.session.DeleteDurable("d")), Forbidden)
		assert.Equal(t, r.Stats().Messages, int64(1))
	}, guarded(map[string]access.Grants{"topic://open": everything}))
}

func TestALinkForwardsOnlyWhatItsUserMayRead(t *testing.T) {
	simulate(t, func(r *rig) {
		var sent []string
		f, err := r.asApp("").session.Forward(LinkID{Peer: "peer"}, ForwardOptions{
			Reach: 1, Window: 10, Filter: LinkFilter{Static: []message.Destination{message.NewTopic(">")}},
			Resume:   func(Generation, []uint64) {},
			Transfer: func(t *Transfer) { sent = append(sent, t.queue.destination.String()) },
		})
		assert.NilError(t, err)
		f.SetDemand([]Demand{{Destination: message.NewQueue(">"), Path: []string{"peer"}}})
		r.send("secret,open,topic://secret", "1")
		assert.DeepEqual(t, sent, []string{"queue://open"})
		assert.Equal(t, r.Stats().Messages, int64(2))
	}, guarded(map[string]access.Grants{"open": everything}))
}

func TestOnlyIdleQueuesArePurged(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("full", "1")
		r.subscribe("attended")
		r.subscribe("idle").Close(AllSeen)
		r.pass(30 * time.Second)
		assert.Equal(t, len(r.Stats().Queues), 4)
		r.pass(time.Minute)
		r.crash()
		assert.Assert(t, len(r.queues) == 3 && r.queues[message.NewQueue("idle")] == nil)
	}, policy(">", func(p *Policy) { p.Purge = true }), func(o *Options) {
		o.PurgePeriod, o.Destinations = 10*time.Second, []message.Destination{message.NewQueue("declared")}
	})
}

func TestANameCannotHideAnotherInside(t *testing.T) {
	simulate(t, func(r *rig) {
		app, secret := r.asApp(""), r.subscribe("topic://secret")
		for _, address := range []string{"a,queue://topic://secret", "a,queue:// topic://secret"} {
			assert.Check(t, CodeOf(app.offer(nil, address, "forged").err) == Invalid, address)
		}
		secret.expect("")
	}, guarded(map[string]access.Grants{">": everything}))
}

func TestOnlyItsOwnerHearsATemporaryTopic(t *testing.T) {
	simulate(t, func(r *rig) {
		replies := message.Destination{Kind: message.TempTopic, Name: "replies"}
		app := r.asApp("")
		assert.NilError(t, app.session.ClaimTemporary(replies))
		earlier := app.subscribe(replies.String())
		assert.NilError(t, app.session.DeleteTemporary(replies))
		f, err := app.session.Forward(LinkID{Peer: "peer"}, ForwardOptions{
			Reach: 1, Window: 10, Resume: func(Generation, []uint64) {}, Transfer: func(*Transfer) {},
		})
		assert.NilError(t, err)
		f.SetDemand([]Demand{{Destination: replies, Path: []string{"peer"}}})

		assert.NilError(t, r.session.ClaimTemporary(replies))
		owner := r.subscribe(replies.String())
		r.send(replies.String(), "1")
		owner.expect("1")
		assert.Check(t, r.Stats().Transfers == 0)
		earlier.expect("")
	}, guarded(nil))
}

func TestPurgedQueueIsNotMadeAgainWithoutTheRight(t *testing.T) {
	simulate(t, func(r *rig) {
		r.subscribe("fixed").Close(AllSeen)
		app := r.asApp("")
		app.send("fixed", "1")
		app.send("fixed,app.a", "2")
		in := r.subscribe("fixed")
		in.consume("1 2")
		in.Close(AllSeen)
		r.pass(2 * time.Minute)
		for _, address := range []string{"fixed", "fixed,app.a"} {
			assert.Error(t, app.offer(nil, address, "x").err, "User app is not authorized to create: queue://fixed")
		}
	}, guarded(map[string]access.Grants{"app.*": everything, "fixed": noCreation}),
		policy(">", func(p *Policy) { p.Purge = true }), func(o *Options) { o.PurgePeriod = 10 * time.Second })
}
