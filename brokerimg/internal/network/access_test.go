package network_test

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

// guarded lets the user "app" use every queue, and read the advisories that match a pattern.
func guarded(advisories string) func(*config.Config) {
	return func(c *config.Config) {
		c.Broker.Logins = &access.Logins{Users: []access.User{{Name: "app", Groups: []string{"apps"}, Password: "secret"}}}
		c.Broker.Rules = &access.Rules{Entries: []access.Entry{
			{Pattern: message.NewQueue(">"), Grants: access.Grants{{"apps"}, {"apps"}, {"apps"}}},
			{Pattern: message.NewTopic("ActiveMQ.Advisory." + advisories), Grants: access.Grants{{"apps"}}},
		}}
	}
}

func asApp(c *network.Connector) { c.User, c.Password = "app", "secret" }

func (n *node) subscribeAsApp(destinations ...string) *servertest.STOMP {
	c := n.STOMP("login", "app", "passcode", "secret")
	for _, destination := range destinations {
		c.Subscribe(destination)
	}
	return c
}

// logWatch notes that a text was logged.
type logWatch struct {
	text string
	seen atomic.Bool
}

func (w *logWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		w.seen.Store(true)
	}
	return len(line), nil
}

func TestLinkNeedsTheRightToHearOfConsumers(t *testing.T) {
	target := newNode(t).start(guarded("TempQueue"))
	source := newNode(t).start(linkTo(target, asApp))
	refusal := &logWatch{text: "not authorized to read from: topic://ActiveMQ.Advisory.Consumer.>"}
	source.Stop()
	source.Server.Log = slog.New(slog.NewTextHandler(refusal, nil))
	source.restart()
	source.Await("a refusal", func(broker.Stats) bool { return refusal.seen.Load() })
	assert.Equal(t, source.Stats().Links, 0)
}

func TestLinkHearsOnlyOfConsumersThatItsUserMay(t *testing.T) {
	target := newNode(t).start(guarded("Consumer.Queue.orders"))
	consumer := target.subscribeAsApp("/queue/hidden", orders)
	source := newNode(t).start(linkTo(target, asApp))
	source.STOMP().Send(orders, "1")
	consume(t, consumer, "1")
	assert.Equal(t, source.Stats().RemoteDemands, 1)
}

func TestStaticLinkNeedsNoAdvisories(t *testing.T) {
	target := newNode(t).start(guarded("TempQueue"))
	source := newNode(t).start(linkTo(target, asApp, func(c *network.Connector) {
		c.StaticOnly, c.Filter.Static = true, []message.Destination{message.NewQueue("orders")}
	}))
	source.STOMP().Send(orders, "1")
	consume(t, target.subscribeAsApp(orders), "1")
}
