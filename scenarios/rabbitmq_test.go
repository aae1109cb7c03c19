package scenarios

import (
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

const rabbitMQTimeout = 3 * time.Minute // RabbitMQ starts slowly on a busy machine.

// TestRabbitMQDialects checks the STOMP and AMQP 1.0 dialects against the real RabbitMQ.
func TestRabbitMQDialects(t *testing.T) {
	skipOnActiveMQ(t, "it uses only RabbitMQ")
	t.Parallel()
	stack := harness.Up(t, "../compose/rabbitmq/compose.yaml", withImage(t, "RABBITMQ_IMAGE", rabbitImage), harness.Patience(rabbitMQTimeout))
	tests := subtests{t: t, stack: stack}
	tests.run("transactions", testRabbitMQTransactions)
	tests.run("dead letters", testRabbitMQDeadLetters)
	tests.run("durable topic", testRabbitMQDurableTopic)
	tests.run("redelivered flag", testRabbitMQRedeliveredFlag)
	tests.run("link credit", testRabbitMQLinkCredit)
	tests.Wait()
}

func viaRabbitMQ(stack *harness.Stack, protocol client.Protocol) harness.TrafficOption {
	return harness.Via(stack.Nodes("rabbitmq"), protocol)
}

func dialRabbitMQ(t *testing.T, stack *harness.Stack, protocol client.Protocol) session {
	t.Helper()
	conn, err := client.Dial(t.Context(), protocol, stack.Addr("rabbitmq", protocol.Port()), client.Options{Timeout: rabbitMQTimeout})
	assert.NilError(t, err)
	t.Cleanup(conn.Close)
	return session{t, conn.(client.JMSConn)}
}

func testRabbitMQTransactions(t *testing.T, stack *harness.Stack) {
	batches := stack.Traffic(harness.Queue("batches"), viaRabbitMQ(stack, harness.STOMP), harness.Timeout(rabbitMQTimeout),
		harness.Messages(100), harness.Rate(harness.Unlimited), harness.Transactions(5), harness.RollBackEvery(4))
	batches.AwaitConfirmed(100)
	counts := batches.Verify(check.NoFaults(), check.AtLeastOnce()).Counts
	assert.Equal(t, counts.Confirmed, 75)
	assert.Equal(t, counts.Delivered, 75)
}

func testRabbitMQDeadLetters(t *testing.T, stack *harness.Stack) {
	orders, deadLetters := harness.Queue("orders"), harness.Queue("orders.dead")
	connection := dialRabbitMQ(t, stack, harness.STOMP)
	letters := connection.subscribe(deadLetters)
	connection.send(orders, client.Message{Body: []byte("expired"), TTL: time.Millisecond})
	assert.Assert(t, letters.expect("expired").IsExpired())

	connection.send(orders, persistent("rejected"))
	delivery := connection.subscribe(orders).expect("rejected")
	assert.ErrorIs(t, client.Await(func(done func(error)) error { return connection.Reject(delivery, done) }), client.ErrUnconfirmed)
	assert.Assert(t, !letters.expect("rejected").IsExpired())
}

func testRabbitMQDurableTopic(t *testing.T, stack *harness.Stack) {
	subscription := client.Subscription{From: harness.Topic("prices"), Durable: "archive"}
	_, err := dialRabbitMQ(t, stack, harness.AMQP).tryOpen(subscription)
	assert.ErrorIs(t, err, client.ErrRefused)

	first, second := dialRabbitMQ(t, stack, harness.STOMP), dialRabbitMQ(t, stack, harness.STOMP)
	first.open(subscription)
	first.Close()
	second.send(subscription.From, persistent("retained"))
	second.open(subscription).expect("retained")
}

func testRabbitMQRedeliveredFlag(t *testing.T, stack *harness.Stack) {
	queue := harness.Queue("redeliveries")
	first := dialRabbitMQ(t, stack, harness.AMQP)
	first.send(queue, persistent("order"))
	assert.Assert(t, !first.subscribe(queue).expect("order").Redelivered)
	first.Close()
	assert.Assert(t, dialRabbitMQ(t, stack, harness.AMQP).subscribe(queue).expect("order").Redelivered)
}

// A backlog keeps deliveries in flight whenever credit is replenished, which is when RabbitMQ 3 exceeds it.
func testRabbitMQLinkCredit(t *testing.T, stack *harness.Stack) {
	const messageCount, prefetch = 2000, 10
	queue, connection := harness.Queue("backlog"), dialRabbitMQ(t, stack, harness.AMQP)
	for range messageCount {
		assert.NilError(t, connection.Send(queue, client.Message{}, func(err error) { assert.Check(t, err) }))
	}
	connection.send(queue, persistent("last"))

	var unackedCount atomic.Int64
	received := inbox{connection, queue, make(chan client.Delivery, messageCount+1)}
	connection.do(func(done func(error)) error {
		return connection.Subscribe(queue, prefetch, func(d client.Delivery) {
			count := unackedCount.Add(1)
			assert.Check(t, count <= prefetch, "%d deliveries are unacknowledged, with a prefetch of %d", count, prefetch)
			received.deliveries <- d
		}, done)
	})
	for range messageCount {
		delivery := received.next()
		unackedCount.Add(-1)
		assert.NilError(t, connection.Ack(delivery, nil))
	}
	received.expect("last")
}
