package config

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"
)

func TestRefusalsNameLineElementAndCause(t *testing.T) {
	inBroker := func(content string) string { return brokerXML("", content) }
	composite := func(content string) string {
		return inBroker(`<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations><compositeQueue name="a">` +
			content + `</compositeQueue></virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`)
	}
	for _, c := range []struct{ text, want string }{
		{"", ":1: malformed XML"},
		{"<beans>\n<broker>", ":2: malformed XML: unexpected EOF"},
		{strings.Repeat("<a>", 100), "nest more than 64 deep"},
		{strings.Repeat(" ", 5<<20), "is larger than 4194304 bytes"},
		{"<beans/>", ":1: <beans>: needs a <broker>"},
		{"<configuration/>", ":1: <configuration>: unknown or not supported"},
		{"<beans>" + inBroker("") + inBroker("") + "</beans>", ":3: <broker>: repeats the one at line 1"},
		{`<beans><import resource="camel.xml"/></beans>`, "<import>: other files are not read"},
		{`<beans><bean class="com.example.Router"/></beans>`, `<bean class="com.example.Router">: unknown or not supported`},
		{brokerXML(`brokername="a"`, ""), ":1: <broker brokername>: unknown; did you mean brokerName?"},
		{brokerXML(`persistent="ture"`, ""), `<broker persistent>: "ture" is not true or false`},
		{brokerXML(`persistent="true" persistent="false"`, ""), "<broker persistent>: is given twice"},
		{brokerXML(`rejectDurableConsumers="true"`, ""), `only "false" is supported`},
		{brokerXML(`sendFailIfNoSpace="true"`, ""), "it is a setting of <systemUsage>"},
		{inBroker("<brokerName>a</brokerName>"), ":2: <brokerName>: must be an attribute of <broker>"},
		{inBroker("<persistanceAdapter/>"), ":2: <persistanceAdapter>: unknown; did you mean persistenceAdapter?"},
		{inBroker("<plugins>oops</plugins>"), ":2: <plugins>: has stray text"},
		{inBroker("<plugins><jaasAuthenticationPlugin/></plugins>"), ":2: <jaasAuthenticationPlugin>: not supported, and the broker will not run open"},
		{inBroker("<plugins><authorizationPlugin><map/></authorizationPlugin></plugins>"), "needs a simpleAuthenticationPlugin"},
		{inBroker("<persistenceAdapter><jdbcPersistenceAdapter/></persistenceAdapter>"), "use kahaDB"},
		{inBroker("<persistenceAdapter><kahaDB/><memoryPersistenceAdapter/></persistenceAdapter>"), "holds one element"},
		{inBroker(`<persistenceAdapter><kahaDB directory=" "/></persistenceAdapter>`), "<kahaDB directory>: is empty"},
		{inBroker(`<destinations><queue physicalName="a.>"/></destinations>`), "wildcard"},
		{inBroker(policyXML(`<policyEntry/>`)), ":2: <policyEntry>: needs a queue or topic"},
		{inBroker(policyXML(`<policyEntry queue="a" topic="b"/>`)), "<policyEntry topic>: the element already names"},
		{inBroker(policyXML(`<policyEntry queue="a" memoryLimit="1.5gb"/>`)), `"1.5gb" is not a size`},
		{inBroker(policyXML(`<policyEntry queue="a" memoryLimit="9999999999999gb"/>`)), "too large"},
		{composite(""), "<compositeQueue>: forwards to nothing"},
		{composite(`<forwardTo><filteredDestination queue="b" selector="a ="/></forwardTo>`), "invalid selector at position 4"},
		{inBroker("<transportConnectors><transportConnector/></transportConnectors>"), "<transportConnector uri>: is required"},
		{inBroker(connectorXML("stomp+ssl://h:1")), ":2: <transportConnector>: a TLS connector needs an sslContext"},
		{inBroker(connectorXML("stmop://h:1")), "did you mean stomp?"},
		{inBroker(connectorXML("tcp://h:65536")), "must be SCHEME://HOST:PORT"},
		{inBroker(connectorXML("tcp://h:1?maxConnections=1")), "option maxConnections: unknown; did you mean maximumConnections?"},
		{inBroker(connectorXML("tcp://h:1?needClientAuth=true")), "option needClientAuth: needs a TLS connector"},
		{inBroker(connectorXML("tcp://h:1?a&#10;b=1")), "option a\uFFFDb: unknown"},
		{inBroker(connectorXML(`tcp://h:1"/><transportConnector uri="stomp://h:1`)), "already listens on h:1"},
		{inBroker(connectorXML("mqtt://h:1")), ":1: <broker>: has no transportConnector that mqbroker serves"},
	} {
		path := write(t, t.TempDir(), "activemq.xml", c.text)
		config, err := Load(path, noVariables)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, path)
		assert.Check(t, config.Connectors == nil)
	}
}

func TestReportAndErrorHoldEveryFinding(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := Load(write(t, ".", "a.xml", brokerXML(`useJmx="true" persistnt="true"`, "<services/><shutdownHooks/>")), noVariables)
	assert.Error(t, err, "a.xml:1: <broker persistnt>: unknown; did you mean persistent?\na.xml:2: <services>: not supported")
	assert.Equal(t, c.Ignored(), "line 1 <broker useJmx>: there is no JMX; line 2 <shutdownHooks>: JVM plumbing")

	var report strings.Builder
	assert.NilError(t, c.Findings.WriteReport(&report))
	assert.Equal(t, report.String(), `honoured  a.xml:3: <transportConnector uri>
ignored   a.xml:1: <broker useJmx>: there is no JMX
ignored   a.xml:2: <shutdownHooks>: JVM plumbing
refused   a.xml:1: <broker persistnt>: unknown; did you mean persistent?
refused   a.xml:2: <services>: `+notSupported+`
1 honoured, 2 ignored, 2 refused
`)
}

func TestNoFindingShowsAPassword(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "bad.properties", `password=\uhunter2`)
	for _, text := range []string{
		brokerXML("", `<services><sslContext keyStorePassword="hunter2"/></sslContext>`),
		brokerXML(`pasword="hunter2"`, "<password>hunter2</password>"),
		brokerXML(`password="a&hunter2"`, ""),
		brokerXML(`password="a"2hunter2"`, ""),
		brokerXML(`brokerName="${SECRET}"`, ""),
		brokerXML("", connectorXML("tcp://user:hunter2@h:1")),
		brokerXML("", connectorXML("tcp://user:hunter2")),
		brokerXML("", connectorXML("tcp://h:1?password=hunter2")),
		withBean(`<property name="location" value="bad.properties"/>`, "a"),
	} {
		c, err := Load(write(t, dir, "activemq.xml", text), environment{"SECRET": "a${hunter2}"}.lookup)
		assert.Assert(t, err != nil, text)
		var report strings.Builder
		assert.NilError(t, c.Findings.WriteReport(&report))
		assert.Check(t, !strings.Contains(report.String()+err.Error(), "hunter2"), report.String())
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(string(golden.Get(f, "everything.xml")))
	f.Add(brokerXML(`brokerName="${a${b:c}:${d:e}}"`, connectorXML("static:(a?b)?c")))
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "location") {
			t.Skip("would read files outside the test's directory")
		}
		c, err := Load(write(t, t.TempDir(), "activemq.xml", text), noVariables)
		assert.Equal(t, err == nil, len(c.Connectors) > 0 && c.StoreDir != "")
		if err != nil {
			assert.ErrorContains(t, err, "activemq.xml")
		}
	})
}
