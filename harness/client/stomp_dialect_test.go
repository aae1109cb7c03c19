package client_test

import (
	"bufio"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

// These are values of the CONNECTED frame's "server" header.
const (
	rabbitMQServer = "RabbitMQ/4.3.5"
	artemisServer  = "ActiveMQ-Artemis/2.44.0 ActiveMQ Artemis Messaging Engine"
	activeMQServer = "ActiveMQ/6.3.1"
)

const testTimeout = time.Minute

var prices = client.Destination{Kind: client.Topic, Name: "prices"}

func connectToServer(t *testing.T, server string) (client.JMSConn, *peer) {
	t.Helper()
	greeting := connected
	if server != "" {
		greeting = "CONNECTED\nversion:1.2\nserver:" + server + "\n\n\x00"
	}
	conn, broker := connect(t, greeting, testTimeout)
	return conn.(client.JMSConn), broker
}

// startRequest makes a request, and returns the channel that gets its answer.
func startRequest(t *testing.T, request func(done func(error)) error) <-chan error {
	t.Helper()
	answer := make(chan error, 1)
	assert.NilError(t, request(func(err error) { answer <- err }))
	return answer
}

func (p *peer) writeReceipt(request *frame.Frame) *frame.Frame {
	p.t.Helper()
	p.write(frame.RECEIPT, frame.ReceiptId, request.Header.Get(frame.Receipt))
	return request
}

// assertHeaders takes names and values in turn. An empty value means an absent header.
func assertHeaders(t *testing.T, f *frame.Frame, expected ...string) {
	t.Helper()
	for i := 0; i < len(expected); i += 2 {
		assert.Equal(t, f.Header.Get(expected[i]), expected[i+1], "header %s of %s", expected[i], f.Command)
	}
}

func beginTransaction(t *testing.T, conn client.Conn, broker *peer) client.Transaction {
	t.Helper()
	tx, err := conn.(client.Transactor).Begin(func(error) {})
	assert.NilError(t, err)
	broker.writeReceipt(broker.read())
	return tx
}

// waitForReceipts returns once the client has handled every frame that the broker wrote before the call.
func waitForReceipts(t *testing.T, conn client.Conn, broker *peer) {
	t.Helper()
	answer := send(t, conn, nil)
	broker.writeReceipt(broker.read())
	assert.NilError(t, <-answer)
}

func TestAckReceiptConfirmsExceptOnRabbitMQ(t *testing.T) {
	for server, expected := range map[string]error{
		rabbitMQServer: client.ErrUnconfirmed, artemisServer: nil, activeMQServer: nil, "mqbroker (ActiveMQ-compatible)": nil, "Other/1": nil, "": nil,
	} {
		t.Run(server, func(t *testing.T) {
			conn, broker := connectToServer(t, server)
			assert.Equal(t, conn.ConfirmsAcks(), expected == nil)
			answer := startRequest(t, func(done func(error)) error { return conn.Ack(client.Delivery{}, done) })
			broker.writeReceipt(broker.read())
			assert.Equal(t, <-answer, expected)
		})
	}
}

func TestAckWithoutReceiptIsUnknownOnRabbitMQ(t *testing.T) {
	conn, broker := connectToServer(t, rabbitMQServer)
	answer := startRequest(t, func(done func(error)) error { return conn.Ack(client.Delivery{}, done) })
	broker.read()
	broker.Close()
	assertUnknown(t, <-answer, "connection lost")
}

func TestRabbitMQCommitWaitsForEverySendReceipt(t *testing.T) {
	for name, crashes := range map[string]bool{"all stored": false, "crash before the last is stored": true} {
		t.Run(name, func(t *testing.T) {
			conn, broker := connectToServer(t, rabbitMQServer)
			tx := beginTransaction(t, conn, broker)
			for range 2 {
				err := client.Await(func(done func(error)) error { return tx.Send(orders, client.Message{}, done) })
				assert.ErrorIs(t, err, client.ErrUnconfirmed)
			}
			committed := startRequest(t, tx.Commit)
			firstSend, lastSend, commit := broker.read(), broker.read(), broker.read()
			assertHeaders(t, lastSend, frame.Transaction, commit.Header.Get(frame.Transaction))
			broker.writeReceipt(commit)
			broker.writeReceipt(firstSend)
			waitForReceipts(t, conn, broker)
			assert.Equal(t, len(committed), 0, "the commit was answered with a send's receipt outstanding")

			if crashes {
				broker.Close()
				assertUnknown(t, <-committed, "connection lost")
				return
			}
			broker.writeReceipt(lastSend)
			assert.NilError(t, <-committed)
		})
	}
}

func TestCommitReceiptSufficesOnActiveMQ(t *testing.T) {
	conn, broker := connectToServer(t, activeMQServer)
	tx := beginTransaction(t, conn, broker)
	for _, request := range []func(func(error)) error{
		func(done func(error)) error { return tx.Send(orders, client.Message{}, done) },
		func(done func(error)) error { return tx.Ack(client.Delivery{}, done) },
		tx.Commit,
	} {
		answer := startRequest(t, request)
		broker.writeReceipt(broker.read())
		assert.NilError(t, <-answer)
	}
}

func TestTransactedAckIsRefusedWhereCommitDoesNotCoverIt(t *testing.T) {
	for _, server := range []string{rabbitMQServer, artemisServer} {
		conn, broker := connectToServer(t, server)
		assert.Assert(t, !conn.(client.Transactor).TransactsAcks(), server)
		assert.ErrorIs(t, beginTransaction(t, conn, broker).Ack(client.Delivery{}, nil), client.ErrRefused)
	}
}

func TestUnsupportedSubscriptionIsRefused(t *testing.T) {
	selector := client.Subscription{From: orders, Selector: "a = 1"}
	optionalSelector := client.Subscription{From: orders, Selector: "a = 1", OptionalSelector: true}
	rejection := client.Subscription{From: orders, UsesReject: true}
	for _, test := range []struct {
		server        string
		subscription  client.Subscription
		expectedError string
	}{
		{rabbitMQServer, selector, `RabbitMQ over STOMP does not support the selector "a = 1" on /queue/orders`},
		{rabbitMQServer, optionalSelector, ""},
		{rabbitMQServer, rejection, ""},
		{artemisServer, rejection, "Artemis over STOMP does not support rejecting a delivery"},
		{artemisServer, selector, ""},
		{activeMQServer, rejection, ""},
		{"", selector, ""},
	} {
		conn, _ := connectToServer(t, test.server)
		err := conn.Open(test.subscription, nil, func(error) {})
		if test.expectedError == "" {
			assert.NilError(t, err)
			continue
		}
		assert.ErrorIs(t, err, client.ErrRefused)
		assert.ErrorContains(t, err, test.expectedError)
	}
}

func TestArtemisGetsRoutingTypesAndBytePrefetch(t *testing.T) {
	conn, broker := connectToServer(t, artemisServer)
	send(t, conn, nil)
	assertHeaders(t, broker.read(), frame.Destination, "orders", "destination-type", "ANYCAST")
	assert.NilError(t, conn.Subscribe(prices, 10, nil, nil))
	assertHeaders(t, broker.read(), frame.Destination, "prices", "subscription-type", "MULTICAST",
		"consumer-window-size", "1280", "activemq.prefetchSize", "")
	assert.ErrorIs(t, conn.Reject(client.Delivery{}, nil), client.ErrRefused)
	assert.DeepEqual(t, conn.DeadLetterQueues(), []client.Destination{{Kind: client.Queue, Name: "DLQ"}, {Kind: client.Queue, Name: "ExpiryQueue"}})

	conn, broker = connectToServer(t, activeMQServer)
	send(t, conn, nil)
	assertHeaders(t, broker.read(), frame.Destination, "/queue/orders", "destination-type", "")
	assert.DeepEqual(t, conn.DeadLetterQueues(), []client.Destination{{Kind: client.Queue, Name: "ActiveMQ.DLQ"}})
}

func TestClientSendsHeartBeatsThatBrokerRequests(t *testing.T) {
	_, broker := connect(t, "CONNECTED\nversion:1.2\nheart-beat:0,50\n\n\x00", time.Second)
	assert.NilError(t, broker.SetReadDeadline(time.Now().Add(testTimeout)))
	for range 2 {
		assert.Assert(t, broker.read() == nil, "expected a heart-beat")
	}
}

func TestErrorBodyIsReportedOnlyOnRabbitMQ(t *testing.T) {
	for server, expected := range map[string]string{
		rabbitMQServer: "connection failed: ERROR frame: precondition_failed: inequivalent arg",
		activeMQServer: "connection failed: ERROR frame: precondition_failed", // Its body is a stack trace.
	} {
		conn, broker := connectToServer(t, server)
		_, err := broker.Write([]byte("ERROR\nmessage:precondition_failed\n\ninequivalent\narg\n\x00"))
		assert.NilError(t, err)
		<-conn.Done()
		assert.Error(t, conn.Err(), expected)
	}
}

func TestExpiryMarkers(t *testing.T) {
	for _, test := range []struct {
		name, value string
		expected    bool
	}{
		{"dlqDeliveryFailureCause", "java.lang.Throwable: Message Expired. Expiration:1", true},
		{"dlqDeliveryFailureCause", "java.lang.Throwable: Delivery[7] exceeds redelivery policy limit", false},
		{"_AMQ_ACTUAL_EXPIRY", "1700000000000", true},
		{"_AMQ_ORIG_ADDRESS", "orders", false},
		{"x-first-death-reason", "expired", true},
		{"x-first-death-reason", "rejected", false},
	} {
		delivery := client.Delivery{Properties: map[string]string{test.name: test.value}}
		assert.Equal(t, delivery.IsExpired(), test.expected, "%s: %s", test.name, test.value)
	}
}

func TestPasswordWithBackslashFallsBackToEscapedForm(t *testing.T) {
	for name, test := range map[string]struct {
		password, acceptedPasscode string
		expectedAttempts           int
		expectedError              error
	}{
		"broker that follows the specification": {`a\nb`, `a\nb`, 1, nil},
		"broker that unescapes":                 {`a\nb`, `a\\nb`, 2, nil},
		"wrong password":                        {`a\nb`, "other", 2, client.ErrLogin},
		"wrong password with no backslash":      {"ab", "other", 1, client.ErrLogin},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			assert.NilError(t, err)
			var server sync.WaitGroup
			attempts := 0
			server.Go(func() {
				for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
					attempts++
					reply := "ERROR\nmessage:User name [app] or password is invalid.\n\n\x00"
					request, _ := bufio.NewReader(socket).ReadString(0)
					if strings.Contains(request, "\npasscode:"+test.acceptedPasscode+"\n") {
						reply = connected
					}
					_, _ = socket.Write([]byte(reply))
					socket.Close()
				}
			})
			conn, err := client.Dial(t.Context(), client.STOMP, listener.Addr().String(), client.Options{User: "app", Password: test.password, Timeout: testTimeout})
			if err == nil {
				conn.Close()
			}
			listener.Close()
			server.Wait()
			assert.Assert(t, errors.Is(err, test.expectedError), "Dial returned %v", err)
			assert.Equal(t, attempts, test.expectedAttempts)
		})
	}
}
