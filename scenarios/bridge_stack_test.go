package scenarios

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

const (
	rabbitUser, rabbitPassword = "bridge", "rabbit-secret"
	bridgePatience             = 3 * time.Minute // RabbitMQ starts slowly on a busy machine.
)

var rabbitImage, carbonImage = once(images.RabbitMQ), once(images.Carbon)

func upBridge(t *testing.T, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	stack := up(t, "bridge", append(options, harness.Patience(bridgePatience),
		withImage(t, "BRIDGE_IMAGE", mqbroker.image), withImage(t, "RABBITMQ_IMAGE", rabbitImage))...)
	// A topic keeps nothing for the bridge until it has first subscribed.
	stack.Node("bridge").AwaitLog("msg=subscribed source=topic://prices")
	return stack
}

// bridged is the bridge's topology as one subtest sees it, with plain clients for both ends.
type bridged struct {
	*harness.Stack
	t                *testing.T
	pair             harness.Group
	bridge, rabbitmq *harness.Node
	source           *openwire.Client
}

func newBridged(t *testing.T, stack *harness.Stack) *bridged {
	return &bridged{Stack: stack, t: t, pair: stack.Nodes("broker-a", "broker-b"), bridge: stack.Node("bridge"), rabbitmq: stack.Node("rabbitmq")}
}

// traffic sends to the pair, and receives from a RabbitMQ queue of the same name.
func (b *bridged) traffic(to client.Destination, options ...harness.TrafficOption) *harness.Traffic {
	return b.Traffic(to, slices.Concat(options, fromRabbitMQ(b.Stack, to), []harness.TrafficOption{harness.Via(b.pair, harness.STOMP)})...)
}

// fromRabbitMQ has a stream's consumers read where the bridge puts a destination's messages.
func fromRabbitMQ(stack *harness.Stack, bridged client.Destination) []harness.TrafficOption {
	return []harness.TrafficOption{
		harness.ReceiveVia(stack.Nodes("rabbitmq"), client.AMQP091{Exchange: "amq.topic"}),
		harness.ReceiveFrom(harness.Queue(bridged.Name)), harness.ReceiveLogin(rabbitUser, rabbitPassword),
	}
}

func (b *bridged) broker() *openwire.Client {
	if b.source == nil {
		var err error
		b.source, err = openwire.Dial(b.t.Context(), b.Addr(b.pair.Active().Name(), 61616), openwire.Options{})
		assert.NilError(b.t, err)
		b.t.Cleanup(b.source.Close)
	}
	return b.source
}

func (b *bridged) send(queue string, m *openwire.Message, body []byte) {
	m.Type, m.Destination, m.Content = openwire.BytesMessage, openwire.Destination{Kind: openwire.Queue, Name: queue}, body
	assert.NilError(b.t, openwire.Await(func(done func(error)) error { return b.broker().Send(m, done) }))
}

func (b *bridged) sendBodies(queue string, bodies ...string) {
	for _, body := range bodies {
		b.send(queue, &openwire.Message{Persistent: true}, []byte(body))
	}
}

// subscribe shows the first messages of one of the pair's queues.
func (b *bridged) subscribe(queue string) <-chan *openwire.Delivery {
	info := openwire.ConsumerInfo{Destination: openwire.Destination{Kind: openwire.Queue, Name: queue}, Prefetch: 10}
	deliveries := make(chan *openwire.Delivery, info.Prefetch)
	assert.NilError(b.t, b.broker().Subscribe(info, func(d *openwire.Delivery) { deliveries <- d }, nil))
	return deliveries
}

func (b *bridged) channel() *amqp.Channel {
	conn, err := amqp.Dial("amqp://" + rabbitUser + ":" + rabbitPassword + "@" + b.Addr("rabbitmq", 5672))
	assert.NilError(b.t, err)
	b.t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(bridgePatience)) })
	channel, err := conn.Channel()
	assert.NilError(b.t, err)
	return channel
}

// bind consumes from a new RabbitMQ queue, which is named for its routing key.
func (b *bridged) bind(exchange, key string) <-chan amqp.Delivery {
	channel := b.channel()
	_, err := channel.QueueDeclare(key, false, false, false, false, nil)
	assert.NilError(b.t, err)
	assert.NilError(b.t, channel.QueueBind(key, key, exchange, false, nil))
	deliveries, err := channel.Consume(key, "", true, false, false, false, nil)
	assert.NilError(b.t, err)
	return deliveries
}

func nextOf[T any](t *testing.T, deliveries <-chan T) (delivery T) {
	t.Helper()
	select {
	case delivery = <-deliveries:
	case <-time.After(bridgePatience):
		t.Fatal("no message came")
	}
	return delivery
}
