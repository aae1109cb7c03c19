package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

const everythingFile = "testdata/everything.xml"

type environment map[string]string

func (e environment) lookup(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

var noVariables = environment{}.lookup

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	assert.NilError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// brokerXML returns a broker with one connector. Its start tag is line 1 and its content line 2.
func brokerXML(attributes, content string) string {
	if !strings.Contains(content, "<transportConnectors>") {
		content += "\n" + connectorXML("tcp://localhost:1")
	}
	return "<broker " + attributes + ">\n" + content + "</broker>"
}

func connectorXML(uri string) string {
	return `<transportConnectors><transportConnector uri="` + uri + `"/></transportConnectors>`
}

func policyXML(entries string) string {
	return "<destinationPolicy><policyMap><policyEntries>" + entries + "</policyEntries></policyMap></destinationPolicy>"
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Load(write(t, t.TempDir(), "activemq.xml", text), noVariables)
	assert.NilError(t, err)
	return c
}

func everyPolicy() []broker.Policy {
	a := broker.Policy{
		Pattern: message.NewQueue("a.>"), InMemory: true, MemoryLimit: 100 << 10, StorePercent: 80,
		WhenFull: &broker.WhenFull{Fail: true, FailAfter: 3 * time.Second}, AdviseWhenFull: true, AdvisoryBodies: true,
		ExpiryPeriod: 250 * time.Millisecond, Exclusive: true, Replay: true, PurgeAfter: time.Minute, PendingLimit: -1,
		QueuePrefetch: 1, BrowserPrefetch: 2, TopicPrefetch: 32767, DurablePrefetch: 100, DeadLetter: broker.DefaultDeadLetter(),
	}
	a.DeadLetter.ExpiredNonPersistent, a.DeadLetter.TimeToLive = true, time.Minute
	a.DeadLetter.Individual = &broker.IndividualDeadLetter{
		ForQueues:     broker.DeadLetterName{Suffix: ".dead"},
		ForTopics:     broker.DeadLetterName{Kind: message.Topic, Prefix: "ActiveMQ.DLQ.Topic."},
		PerSubscriber: true,
	}
	b := a
	b.Pattern = message.NewQueue("b")

	news := broker.DefaultPolicy()
	news.Pattern, news.DurableInMemory = message.NewTopic("news"), true
	news.PendingLimit, news.TopicPrefetch, news.DurablePrefetch = 5, 3, 4
	news.DeadLetter = broker.DeadLetter{Shared: message.NewQueue("morgue")}

	temporary := broker.DefaultPolicy()
	temporary.Pattern = message.Destination{Kind: message.TempTopic, Name: ">"}
	temporary.InMemory, temporary.DeadLetter.Discard = true, true
	return []broker.Policy{a, b, news, temporary}
}

func TestEveryOptionIsMapped(t *testing.T) {
	c, err := Load(everythingFile, noVariables)
	assert.NilError(t, err)
	assert.DeepEqual(t, c.Broker, broker.Options{
		Name:         "west_1",
		Destinations: []message.Destination{message.NewQueue("café"), message.NewTopic("news")},
		MemoryLimit:  512 << 20, StoreLimit: 2 << 30, TempLimit: 64 << 20,
		WhenFull:  broker.WhenFull{FailAfter: 3 * time.Second},
		Policies:  everyPolicy(),
		Scheduler: broker.Scheduler{Off: true, MaxRepeat: 7, Limit: 50 << 30},
		Redelivery: &broker.Redelivery{DiscardExhausted: true, DiscardUnmatched: true, Policies: []broker.RedeliveryPolicy{
			{
				Pattern: message.NewQueue("a.>"), Maximum: -1, Multiplier: 5, Jitter: 0.15,
				InitialDelay: 10 * time.Millisecond, Delay: 20 * time.Millisecond, MaxDelay: 30 * time.Millisecond,
			},
			{Pattern: message.NewTopic("news"), Maximum: 6, InitialDelay: time.Second, Delay: time.Second},
		}},
		VirtualTopics: []broker.VirtualTopic{{Topics: message.NewTopic("fan.>"), Prefix: "to.*.", Postfix: ".in", SelectorAware: true}},
		Composites: []broker.Composite{{From: message.NewQueue("in"), Keep: true, KeepUnmatched: true, To: []broker.Forward{
			{Destination: message.NewTopic("audit")}, {Destination: message.NewQueue("big"), Selector: "total > 100"},
		}}},
	})
	assert.Equal(t, c.StoreDir, "data/journal")
	assert.Assert(t, c.Persistent && c.FailIfLocked && c.DeleteAllMessages)

	all, stomp, amqp := transport.DefaultLimits(), transport.DefaultLimits(), transport.DefaultLimits()
	all.MaxConnections = 7
	stomp.MaxMessageBytes, stomp.DefaultHeartBeat[0], stomp.HeartBeatGrace, stomp.ConnectTimeout = 2048, 5*time.Second, 2, time.Second/2
	amqp.IdleTimeout, amqp.AMQPFrameBytes, amqp.ProducerCredit = 0, 512, 9
	assert.DeepEqual(t, c.Connectors, []Connector{
		{Name: "all", Address: "0.0.0.0:61616", Protocol: Auto, Limits: all},
		{Name: "[::1]:61613", Address: "[::1]:61613", Protocol: STOMP, Limits: stomp},
		{Name: "amqp", Address: "localhost:5672", Protocol: AMQP, Limits: amqp},
	})
}

func TestUnsaidSettingsHaveTheirDefaults(t *testing.T) {
	c := mustLoad(t, brokerXML("", "<plugins/><networkConnectors/>"))
	assert.DeepEqual(t, c.Broker, broker.DefaultOptions())
	assert.Equal(t, c.StoreDir, "activemq-data/localhost/KahaDB")
	assert.Assert(t, c.Persistent && !c.FailIfLocked && !c.DeleteAllMessages)
	assert.Equal(t, c.Ignored(), "")

	c = mustLoad(t, brokerXML(`dataDirectory="/var/mq" brokerName="a/b" persistent="false" useVirtualTopics="false"`, ""))
	assert.Equal(t, c.StoreDir, "/var/mq/a_b/KahaDB")
	assert.Assert(t, !c.Persistent && c.Broker.VirtualTopics == nil)
}

func TestNothingListensBeyondLoopbackUnasked(t *testing.T) {
	for _, connector := range Default().Connectors {
		assert.Check(t, strings.HasPrefix(connector.Address, "127.0.0.1:"), connector.Address)
	}
	assert.Equal(t, mustLoad(t, brokerXML("", connectorXML("tcp://:1"))).Connectors[0].Address, "localhost:1")
}

func TestDefaultEntryComesBeforeOthersAndCoversEveryKind(t *testing.T) {
	c := mustLoad(t, brokerXML("", `<destinationPolicy><policyMap>
		<policyEntries><policyEntry queue=">" queuePrefetch="2"/></policyEntries>
		<defaultEntry><policyEntry queuePrefetch="1"/></defaultEntry></policyMap></destinationPolicy>`))
	var got []string
	for _, p := range c.Broker.Policies {
		got = append(got, p.Pattern.String()+strings.Repeat("!", p.QueuePrefetch))
	}
	assert.DeepEqual(t, got, []string{"queue://>!", "topic://>!", "temp-queue://>!", "temp-topic://>!", "queue://>!!"})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Load(everythingFile, noVariables)
	assert.NilError(t, err)
	clean := string(golden.Get(t, "everything.xml"))
	for name, saved := range map[string]struct {
		declared string
		encoding encoding.Encoding
	}{
		"marked UTF-8":    {"UTF-8", unicode.UTF8BOM},
		"UTF-16":          {"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		"Notepad Unicode": {"UTF-8", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		"Windows-1252":    {"windows-1252", charmap.Windows1252},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := saved.encoding.NewEncoder().String(strings.NewReplacer("UTF-8", saved.declared, "\n", "\r\n").Replace(clean))
			assert.NilError(t, err)
			got := mustLoad(t, text)
			assert.DeepEqual(t, got.Broker, want.Broker)
			assert.DeepEqual(t, got.Connectors, want.Connectors)
			assert.Equal(t, got.Ignored(), want.Ignored())
		})
	}
}

func TestNamespacePrefixes(t *testing.T) {
	c := mustLoad(t, `<beans xmlns:q="urn:q" xmlns:xsi="urn:xsi" xsi:schemaLocation="a b"><q:broker brokerName="n">
		<q:transportConnectors><q:transportConnector uri="tcp://h:1"/></q:transportConnectors></q:broker></beans>`)
	assert.Equal(t, c.Broker.Name, "n")
}
