package bridge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/rabbit"
)

func noEnv(string) (string, bool) { return "", false }

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, servers string) (*Config, error) {
	return Load(write(t, "bridge.xml", "<config>\n"+servers+"\n</config>"), noEnv)
}

func TestConfigKeepsOrderAndDefaults(t *testing.T) {
	c, err := Load("testdata/everything.xml", func(string) (string, bool) { return "from-env", true })
	assert.NilError(t, err)

	assert.Equal(t, c.rabbit.String(), "rabbitmq:5672")
	assert.Equal(t, c.rabbit.password, "from-env")
	assert.Equal(t, c.rabbit.virtualHost, "feeds")
	assert.Equal(t, len(c.brokers), 1)
	assert.Equal(t, c.brokers[0].String(), "broker-a:61616,broker-b:62626,[::1]:61616")

	orders, trains := c.brokers[0].sources[0], c.brokers[0].sources[1]
	assert.Equal(t, trains.String(), "topic://trains")
	log, metric := trains.consumers[0].(*rateLog), trains.consumers[2].(*graphite)
	assert.Assert(t, log.label == "Züge" && log.min == 1 && log.period == time.Minute && log.initialDelay == likePeriod)
	assert.Assert(t, metric.exchange == "graphite" && !metric.nameInBody && metric.period == 10*time.Second)
	assert.Equal(t, *trains.consumers[1].(*outlet), outlet{route: rabbit.Route{Exchange: "amq.topic", Key: "trains.raw", Mandatory: true}})
	assert.Equal(t, *trains.consumers[3].(*outlet), outlet{route: rabbit.Route{Exchange: "feeds", Key: "trains", Mandatory: true}, gzip: true})
	assert.Equal(t, trains.consumers[4].(*idleExit).limit, 5*time.Minute)

	metric, log = orders.consumers[0].(*graphite), orders.consumers[1].(*rateLog)
	assert.Equal(t, orders.prefetch, 10)
	assert.Assert(t, metric.exchange == "metrics" && metric.nameInBody && metric.period == 5*time.Second && metric.initialDelay == 0)
	assert.Assert(t, log.min == 0 && log.period == 30*time.Second && log.initialDelay == 2*time.Second)
}

func TestSourceWithOnlyIdleExitIsRefused(t *testing.T) {
	const idleExit = `<exitAfterNoMessages idleTTL="5"/>`
	_, err := load(t, `<activemq hostname="a"><queue queue="q">`+idleExit+`</queue></activemq>`)
	assert.ErrorContains(t, err, "bridge.xml:2: <queue>: needs a <bridge>, <graphite> or <log>")
	_, err = load(t, `<activemq hostname="a"><queue queue="q">`+idleExit+`<log label="l"/></queue></activemq>`)
	assert.NilError(t, err)
}

func TestRefusalsGiveLineAndCauseButNoPassword(t *testing.T) {
	const (
		target = `<rabbitmq hostname="r">` + login + `</rabbitmq>`
		logged = `<queue queue="q"><log label="l"/></queue>`
		topic  = `<topic topic="t"><log label="l"/></topic>`
	)
	broker := func(attributes, content string) string {
		return `<activemq hostname="a" ` + attributes + `>` + content + `</activemq>`
	}
	queue := func(consumers string) string { return target + broker("", `<queue queue="q">`+consumers+`</queue>`) }
	for want, servers := range map[string]string{
		":1: <config>: has no <activemq>":                  target + broker(`disabled="true"`, logged),
		":1: <config>: has no <rabbitmq>":                  broker("", `<queue queue="q"><graphite metric="m"/></queue>`),
		":2: <rabbitmq>: only one may be enabled":          target + target + broker("", logged),
		":2: <rabbitmq>: needs <credentials>":              `<rabbitmq hostname="r"/>` + broker("", logged),
		":2: <rabbitmq hostname>: must be host":            `<rabbitmq hostname="amqp://u:hunter2@r"/>`,
		":2: <activemq hostname>: must be host":            `<activemq hostname="u:hunter2"/>`,
		":2: <activemq port>: \"0\" is not":                broker(`port="0"`, logged),
		":2: <activemq password>":                          broker(`password="hunter2"`, logged),
		":2: <activemq>: needs a <queue>":                  broker("", ""),
		":2: <activemq>: has certificates but not tls":     broker(`certFile="c" keyFile="k"`, logged),
		":2: <activemq>: needs both certFile and keyFile":  broker(`tls="true" certFile="c"`, logged),
		":2: <activemq>: client certificate: open c":       broker(`tls="true" certFile="c" keyFile="k"`, logged),
		":2: <activemq caFile>: holds no PEM":              broker(`tls="true" caFile="testdata/everything.xml"`, logged),
		":2: <credentials>: needs a <password>":            broker("", `<credentials><username>u</username></credentials>`+logged),
		":2: malformed XML: & must be written &amp;":       broker("", `<credentials><password>&hunter2</password></credentials>`),
		":2: <topic>: its durable subscription needs":      broker("", topic),
		":2: <topic>: names the same topic":                broker("", login+topic+topic),
		":2: <queue>: needs a <bridge>":                    queue(""),
		":2: <bridge routingKey>: is required":             queue(`<bridge/>`),
		":2: <bridge routingKey>: is longer than 255":      queue(`<bridge routingKey="` + strings.Repeat("k", 256) + `"/>`),
		":2: <bridge gzip>: \"maybe\" is not true":         queue(`<bridge routingKey="k" gzip="maybe"/>`),
		":2: <graphite metric>: has white space":           queue(`<graphite metric="a&#10;b"/>`),
		":2: <log period>: \"0\" is not a whole number fr": queue(`<log label="l" period="0"/>`),
	} {
		_, err := load(t, servers)
		assert.ErrorContains(t, err, "bridge.xml"+want)
		assert.Assert(t, !strings.Contains(err.Error(), "hunter2"), err)
	}
}
