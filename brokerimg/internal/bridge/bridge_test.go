package bridge

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

// These tests read from a real mqbroker. What needs a real RabbitMQ is among the scenarios.

const (
	login       = `<credentials><username>reader</username><password>hunter2</password></credentials>`
	countOrders = `<queue queue="orders"><log label="orders"/></queue>`
)

// start runs a bridge until stop is called or the test ends. Its log must hold no password.
func start(t *testing.T, servers string, args ...any) (b *Bridge, stop func()) {
	settings, err := load(t, fmt.Sprintf(servers, args...))
	assert.NilError(t, err)
	var log bytes.Buffer
	b = New(settings, slog.New(slog.NewTextHandler(&log, nil)))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.Check(t, b.Run(ctx))
		assert.Check(t, !strings.Contains(log.String(), "hunter2"), log.String())
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return b, stop
}

// awaitWaiting waits until the bridge gives the reason or, for an empty one, waits for nothing.
func awaitWaiting(t *testing.T, b *Bridge, reason string) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if all := strings.Join(b.Waiting(), "\n"); !strings.Contains(all, reason) || reason == "" && all != "" {
			return poll.Continue("the bridge is waiting for: %s", all)
		}
		return poll.Success()
	}, poll.WithTimeout(servertest.Patience))
}

func holds(messages int64) func(broker.Stats) bool {
	return func(s broker.Stats) bool { return s.Messages == messages }
}

func TestTopicIsReadDurablyUnderTheUsualName(t *testing.T) {
	source := servertest.Start(t)
	const servers = `<activemq hostname="%s">` + login + `<topic topic="trains"><log label="trains"/></topic></activemq>`
	b, stop := start(t, servers, source.Addr)
	awaitWaiting(t, b, "")
	stop()

	source.STOMP().Send("/topic/trains", "late")
	assert.Equal(t, source.Stats().Queues[0].Subscription, "reader:trainsreader")
	assert.Equal(t, source.Stats().Messages, int64(1))
	start(t, servers, source.Addr)
	source.Await("the message to be consumed", holds(0))
}

// However often the bridge restarts, a message that RabbitMQ never had stays in its queue.
func TestNothingLeavesTheSourceWhileRabbitMQIsSilent(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer silent.Close()
	source := servertest.Start(t)
	source.STOMP().Send("/queue/orders", "kept")

	for range 8 {
		b, stop := start(t, `<rabbitmq hostname="%s">`+login+`</rabbitmq>
			<activemq hostname="%s"><queue queue="orders"><bridge routingKey="orders"/></queue></activemq>`, silent.Addr(), source.Addr)
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			if waits := b.Waiting(); len(waits) != 1 || !strings.HasPrefix(waits[0], "rabbitmq") {
				return poll.Continue("the bridge is waiting for: %q", waits)
			}
			return poll.Success()
		}, poll.WithTimeout(servertest.Patience))
		stop()
	}
	consumer := source.STOMP()
	consumer.Subscribe("/queue/orders")
	assert.Equal(t, string(consumer.Receive().Body), "kept")
}

func TestPortThatDoesNotSpeakOpenWire(t *testing.T) {
	stompOnly := servertest.Start(t, func(c *config.Config) { c.Connectors[0].Protocol = config.STOMP })
	web := httptest.NewServer(nil)
	defer web.Close()
	for _, address := range []string{stompOnly.Addr, web.Listener.Addr().String()} {
		b, stop := start(t, `<activemq hostname="%s">`+login+countOrders+`</activemq>`, address)
		awaitWaiting(t, b, address+": the port is open but did not answer in OpenWire")
		stop()
	}
}

func TestWrongPasswordAndForbiddenSource(t *testing.T) {
	settings, err := config.Load(write(t, "activemq.xml", `<broker dataDirectory="`+t.TempDir()+`"><plugins>
		<simpleAuthenticationPlugin><users><authenticationUser username="reader" password="hunter2" groups="g"/></users></simpleAuthenticationPlugin>
		<authorizationPlugin><map><authorizationMap><authorizationEntries>
			<authorizationEntry queue="orders" read="g" write="g" admin="g"/>
		</authorizationEntries></authorizationMap></map></authorizationPlugin></plugins>
		<transportConnectors><transportConnector uri="auto://127.0.0.1:0"/></transportConnectors></broker>`), noEnv)
	assert.NilError(t, err)
	source := servertest.Start(t, func(c *config.Config) { *c = *settings })

	b, _ := start(t, `<activemq hostname="%s">%s`+countOrders+`</activemq>`, source.Addr, strings.Replace(login, "hunter2", "hunter22", 1))
	awaitWaiting(t, b, "password is invalid")

	source.STOMP("login", "reader", "passcode", "hunter2").Send("/queue/orders", "allowed")
	b, _ = start(t, `<activemq hostname="%s">`+login+countOrders+`<queue queue="pay"><log label="pay"/></queue></activemq>`, source.Addr)
	awaitWaiting(t, b, "not authorized to")
	source.Await("the other source to be read", holds(0))
}

func TestTLSChecksTheBrokerAndShowsACertificate(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	web.Close()
	identity := web.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	assert.NilError(t, err)
	certFile := write(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate[0]})))
	keyFile := write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	source := servertest.Start(t, func(c *config.Config) {
		c.Connectors[0].TLS = &tls.Config{Certificates: web.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert}
	})

	trust := fmt.Sprintf(`tls="true" caFile=%q`, certFile)
	mutual := fmt.Sprintf(`%s certFile=%q keyFile=%q`, trust, certFile, keyFile)
	for _, c := range []struct{ address, attributes, reason string }{
		{source.Addr, mutual, ""},
		{source.Addr, `tls="true"`, "unknown authority"},
		{strings.Replace(source.Addr, "127.0.0.1", "localhost", 1), mutual, "not localhost"},
		{source.Addr, trust, "OpenWire handshake"},
		{source.Addr, "", `with tls="true"`},
	} {
		b, stop := start(t, `<activemq hostname="%s" %s>`+countOrders+`</activemq>`, c.address, c.attributes)
		awaitWaiting(t, b, c.reason)
		stop()
	}
}
