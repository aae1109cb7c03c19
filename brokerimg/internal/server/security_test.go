package server_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/go-stomp/stomp/v3"
	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"gotest.tools/v3/assert"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/keys"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

const storePassword = "changeit"

// party is a self-signed identity for the host "broker", in a store of each format.
type party struct {
	dir      string
	identity []tls.Certificate
	pool     *x509.CertPool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newParty(t *testing.T) party {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"broker"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	certificate, pkcs8 := must(x509.ParseCertificate(der)), must(x509.MarshalPKCS8PrivateKey(key))

	store, jks := keystore.New(), new(bytes.Buffer)
	entry := keystore.PrivateKeyEntry{PrivateKey: pkcs8, CertificateChain: []keystore.Certificate{{Type: "X509", Content: der}}}
	assert.NilError(t, store.SetPrivateKeyEntry("broker", entry, []byte(storePassword)))
	assert.NilError(t, store.Store(jks, []byte(storePassword)))

	p := party{t.TempDir(), []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, x509.NewCertPool()}
	p.pool.AddCert(certificate)
	for name, data := range map[string][]byte{
		"jks": jks.Bytes(),
		"p12": must(pkcs12.Modern.Encode(key, certificate, nil, storePassword)),
		"pem": append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8})...),
	} {
		assert.NilError(t, os.WriteFile(filepath.Join(p.dir, name), data, 0o600))
	}
	return p
}

func sslContext(own, trusted party, format string) string {
	return fmt.Sprintf(`<sslContext><sslContext keyStore="file:%s" keyStorePassword="${store}" trustStore="%s" trustStorePassword="${store}"/></sslContext>`,
		filepath.Join(own.dir, format), filepath.Join(trusted.dir, format))
}

const plugins = `<plugins>
	<authorizationPlugin><map><authorizationMap><authorizationEntries>
		<authorizationEntry queue="orders.>" read="apps, ops" write="apps" admin="apps"/>
		<authorizationEntry topic="ActiveMQ.Advisory.>" read="apps"/>
	</authorizationEntries></authorizationMap></map></authorizationPlugin>
	<simpleAuthenticationPlugin><users><authenticationUser username="app" password="${store}" groups="apps"/></users></simpleAuthenticationPlugin>
</plugins>`

func load(t *testing.T, uri, content, password string) (*config.Config, error) {
	dir := t.TempDir()
	text := `<broker populateJMSXUserID="true" dataDirectory="` + dir + `">` + content +
		`<transportConnectors><transportConnector uri="` + uri + `"/></transportConnectors></broker>`
	path := filepath.Join(dir, "activemq.xml")
	assert.NilError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Load(path, func(name string) (string, bool) { return password, name == "store" })
}

func start(t *testing.T, uri, content string) *servertest.Broker {
	loaded, err := load(t, uri, content, storePassword)
	assert.NilError(t, err)
	return servertest.Start(t, func(c *config.Config) { *c = *loaded })
}

// sendOver logs in over TLS and sends one message.
func sendOver(settings *tls.Config, address, password, destination string) error {
	socket, err := tls.Dial("tcp", address, settings)
	if err != nil {
		return err
	}
	defer socket.Close()
	conn, err := stomp.Connect(socket, stomp.ConnOpt.Login("app", password))
	if err != nil {
		return err
	}
	return conn.Send(destination, "", []byte("over TLS"), stomp.SendOpt.Receipt)
}

func TestTLSAndLoginsFromEachKindOfStore(t *testing.T) {
	broker, client, stranger := newParty(t), newParty(t), newParty(t)
	known := keys.Client("broker", true, broker.pool, client.identity)
	for _, format := range []string{"jks", "p12", "pem"} {
		b := start(t, "stomp+ssl://127.0.0.1:0?needClientAuth=true", sslContext(broker, client, format)+plugins)
		assert.NilError(t, sendOver(known, b.Addr, storePassword, "/queue/orders.new"), format)
		assert.ErrorContains(t, sendOver(known, b.Addr, "wrong", "/queue/orders.new"), "password is invalid")
		assert.ErrorContains(t, sendOver(known, b.Addr, storePassword, "/queue/other"), "not authorized to write to")
		for _, identity := range [][]tls.Certificate{nil, stranger.identity} {
			assert.Assert(t, sendOver(keys.Client("broker", true, broker.pool, identity), b.Addr, storePassword, "/queue/orders.new") != nil)
		}
		assert.Equal(t, b.Stats().Messages, int64(1))
	}
}

func TestSkippingTheHostNameStillChecksTheChain(t *testing.T) {
	broker, other := newParty(t), newParty(t)
	b := start(t, "ssl://127.0.0.1:0", sslContext(broker, broker, "pem"))
	assert.ErrorContains(t, sendOver(keys.Client("elsewhere", true, broker.pool, nil), b.Addr, "", "q"), "not elsewhere")
	assert.ErrorContains(t, sendOver(keys.Client("elsewhere", false, other.pool, nil), b.Addr, "", "q"), "unknown authority")
	assert.NilError(t, sendOver(keys.Client("elsewhere", false, broker.pool, nil), b.Addr, "", "q"))
}

func TestWrongStorePasswordStopsTheStartAndIsNotShown(t *testing.T) {
	p := newParty(t)
	for _, format := range []string{"jks", "p12"} {
		_, err := load(t, "ssl://127.0.0.1:0", sslContext(p, p, format), "hunter2")
		assert.ErrorContains(t, err, "password")
		assert.Assert(t, !strings.Contains(err.Error(), "hunter2"))
	}
}

func TestLinkLogsInOverTLS(t *testing.T) {
	east, west := newParty(t), newParty(t)
	target := start(t, "ssl://127.0.0.1:0?needClientAuth=true", sslContext(west, east, "jks")+plugins)
	link := func(name, password string) string {
		return `<networkConnector name="` + name + `" userName="app" password="` + password + `" duplex="true"
			uri="static:(ssl://` + target.Addr + `?verifyHostName=false)">
			<staticallyIncludedDestinations><queue physicalName="orders.back"/></staticallyIncludedDestinations></networkConnector>`
	}
	source := start(t, "tcp://127.0.0.1:0",
		sslContext(east, west, "p12")+"<networkConnectors>"+link("wrong", "guess")+link("right", "${store}")+"</networkConnectors>")
	consumer := source.STOMP()
	consumer.Subscribe("/queue/orders.new")
	assert.NilError(t, sendOver(keys.Client("broker", true, west.pool, east.identity), target.Addr, storePassword, "/queue/orders.new"))
	assert.Equal(t, consumer.Receive().Header.Get("JMSXUserID"), "app")
	assert.Equal(t, source.Stats().Links, 1)
}

func TestOpenWireLoginAndRightsOverTLS(t *testing.T) {
	broker := newParty(t)
	b := start(t, "ssl://127.0.0.1:0", sslContext(broker, broker, "pem")+plugins)
	logIn := func(password string) (*openwire.Client, error) {
		socket, err := tls.Dial("tcp", b.Addr, keys.Client("broker", true, broker.pool, nil))
		assert.NilError(t, err)
		return openwire.Connect(socket, openwire.Options{User: "app", Password: password})
	}
	assertDenied := func(err error, text string) {
		t.Helper()
		assert.ErrorContains(t, err, text)
		exception, _ := errors.AsType[openwire.Exception](err)
		assert.Equal(t, exception.Class, "java.lang.SecurityException")
	}
	_, err := logIn("wrong")
	assertDenied(err, "password is invalid")

	client, err := logIn(storePassword)
	assert.NilError(t, err)
	defer client.Close()
	send := func(queue string) error {
		m := &openwire.Message{Type: openwire.BytesMessage, Destination: openwire.Destination{Kind: openwire.Queue, Name: queue}}
		return openwire.Await(func(done func(error)) error { return client.Send(m, done) })
	}
	assertDenied(send("other"), "not authorized to write to: queue://other")
	assert.NilError(t, send("orders.new"))
	assert.Equal(t, b.Stats().Messages, int64(1))
}

func TestAMQPLoginAndRights(t *testing.T) {
	b, ctx := start(t, "tcp://127.0.0.1:0", plugins), t.Context()
	assertDenied := func(err error) {
		t.Helper()
		assert.ErrorContains(t, err, string(amqp.ErrCondUnauthorizedAccess))
	}
	_, err := amqp.Dial(ctx, "amqp://app:wrong@"+b.Addr, nil)
	assert.ErrorContains(t, err, "SASL")

	conn, err := amqp.Dial(ctx, "amqp://app:"+storePassword+"@"+b.Addr, nil)
	assert.NilError(t, err)
	defer conn.Close()
	session := must(conn.NewSession(ctx, nil))
	_, err = session.NewSender(ctx, "other", nil)
	assertDenied(err)

	relay := must(session.NewSender(ctx, "", nil))
	send := func(queue string) error {
		return relay.Send(ctx, &amqp.Message{Properties: &amqp.MessageProperties{To: &queue}, Value: "text"}, nil)
	}
	assertDenied(send("other"))
	assert.NilError(t, send("orders.new"))
	assert.Equal(t, b.Stats().Messages, int64(1))
}
