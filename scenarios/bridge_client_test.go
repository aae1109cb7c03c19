package scenarios

import (
	"errors"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// The AMQP 0-9-1 client's verdicts rest on what the real RabbitMQ answers, so it is tested on this stack.
func amqp091Client(t *testing.T, b *bridged) {
	dial := func(protocol client.AMQP091, password string) (client.Conn, error) {
		conn, err := client.Dial(t.Context(), protocol, b.Addr("rabbitmq", 5672),
			client.Options{User: rabbitUser, Password: password, Timeout: bridgePatience})
		if err == nil {
			t.Cleanup(conn.Close)
		}
		return conn, err
	}
	connect := func(protocol client.AMQP091) client.Conn {
		conn, err := dial(protocol, rabbitPassword)
		assert.NilError(t, err)
		return conn
	}
	send := func(conn client.Conn, queue string) error {
		return client.Await(func(done func(error)) error { return conn.Send(harness.Queue(queue), client.Message{}, done) })
	}

	_, err := dial(harness.AMQP091, "wrong")
	assert.ErrorIs(t, err, client.ErrLogin)
	_, err = dial(client.AMQP091{VirtualHost: "nowhere"}, rabbitPassword)
	assert.ErrorIs(t, err, client.ErrLogin)

	assert.ErrorContains(t, send(connect(client.AMQP091{Exchange: "amq.direct"}), "unbound"), "unroutable")
	err = client.Await(func(done func(error)) error {
		return connect(client.AMQP091{Exchange: "misspelt"}).Subscribe(harness.Queue("new"), 1, func(client.Delivery) {}, done)
	})
	assert.ErrorIs(t, err, client.ErrRefused)

	// A queue that exists keeps its own settings. This one is full after a message.
	_, err = b.channel().QueueDeclare("small", false, false, false, false, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	assert.NilError(t, err)
	conn := connect(client.AMQP091{QueueType: "quorum"})
	assert.NilError(t, send(conn, "small"))
	err = send(conn, "small")
	assert.Assert(t, err != nil && !errors.Is(err, client.ErrRefused), "a nack is neither a confirm nor a refusal, but was: %v", err)

	quorum := client.AMQP091{Exchange: "amq.direct", RoutingKey: "vote", QueueType: "quorum"}
	votes := b.Traffic(harness.Queue("votes"), harness.Via(b.Nodes("rabbitmq"), quorum), harness.Login(rabbitUser, rabbitPassword),
		harness.Messages(200), harness.Rate(harness.Unlimited), harness.InFlight(32))
	assert.Equal(t, votes.Verify(check.NoFaults(), check.InOrder()).Counts.Delivered, 200)
	_, err = b.channel().QueueDeclare("votes", true, false, false, false, nil)
	assert.Assert(t, err != nil && strings.Contains(err.Error(), "'quorum'"), "votes is not a quorum queue: %v", err)
}
