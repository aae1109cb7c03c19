package config

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
)

func networkXML(connectors string) string {
	return brokerXML("", "<networkConnectors>"+connectors+"</networkConnectors>")
}

func TestNetworkConnectorIsMapped(t *testing.T) {
	c := mustLoad(t, networkXML(`<networkConnector name="east" uri="static:(tcp://a:1)" duplex="true" userName="u" password="p"
			messageTTL="3" networkTTL="-1" prefetchSize="7" decreaseNetworkConsumerPriority="false" staticBridge="true">
		<excludedDestinations><queue physicalName="a.secret"/></excludedDestinations>
		<dynamicallyIncludedDestinations><queue physicalName="a.>"/><topic physicalName="b"/></dynamicallyIncludedDestinations>
		<staticallyIncludedDestinations><queue physicalName="c"/></staticallyIncludedDestinations>
	</networkConnector>`))
	assert.DeepEqual(t, c.Network, []network.Connector{{Addresses: []string{"a:1"},
		Name: "east", User: "u", Password: "p", Duplex: true, Reach: 3, Window: 7, StaticOnly: true,
		Filter: broker.LinkFilter{
			Included: []message.Destination{message.NewQueue("a.>"), message.NewTopic("b")},
			Static:   []message.Destination{message.NewQueue("c")},
			Excluded: []message.Destination{message.NewQueue("a.secret")},
		}}})
}

func TestNetworkURIsAsPeopleWriteThem(t *testing.T) {
	for uri, oneOf := range map[string]bool{
		"static:(tcp://a:1,tcp://b:2)":                                                       false,
		"static://(tcp://a:1?keepAlive=true, nio://b:2)?maxReconnectDelay=5000":              false,
		"static:tcp://a:1,tcp://b:2":                                                         false,
		"masterslave:(tcp://a:1,\n tcp://b:2)":                                               true,
		"static:(failover:(tcp://a:1,tcp://b:2)?randomize=false&amp;maxReconnectAttempts=0)": true,
		"static:failover:(tcp://a:1,tcp://b:2)?randomize=false":                              true,
	} {
		c := mustLoad(t, networkXML(`<networkConnector uri="`+uri+`"/>`)).Network[0]
		assert.Check(t, strings.Join(c.Addresses, " ") == "a:1 b:2" && c.OneOf == oneOf, "%s gave %+v", uri, c)
	}
}

func TestNetworkConnectorIsRefused(t *testing.T) {
	for connectors, want := range map[string]string{
		`<networkConnector uri="multicast://default"/>`:                   "there is no discovery",
		`<networkConnector uri="static:(stomp://a:1)"/>`:                  "not stomp://",
		`<networkConnector uri="static:(tcp://u:hunter2@a:1)"/>`:          "credentials go in",
		strings.Repeat(`<networkConnector uri="static:(tcp://a:1)"/>`, 2): `another networkConnector is named "NC"`,
	} {
		_, err := Load(write(t, t.TempDir(), "activemq.xml", networkXML(connectors)), noVariables)
		assert.ErrorContains(t, err, want)
		assert.Assert(t, !strings.Contains(err.Error(), "hunter2"))
	}
}
