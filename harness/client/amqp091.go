package client

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// AMQP091 is AMQP 0-9-1, on amqp091-go. The zero value reaches each queue by its
// name, in RabbitMQ's default virtual host, as guest unless a user is given.
//
// A send is confirmed only if RabbitMQ routed it. A queue that exists is used as
// it is; a missing one is declared durable. The protocol has no reply to an
// acknowledgement, so each ends in [ErrUnconfirmed].
type AMQP091 struct {
	VirtualHost string
	// Exchange, if set, must exist. Sends go to it, and a queue that a consumer
	// has to declare is bound to it.
	Exchange string
	// RoutingKey goes with Exchange. The default is the destination's name.
	RoutingKey string
	// QueueType is for a queue that has to be declared: "classic" (the default) or "quorum".
	QueueType string
}

// Name is the protocol's URL scheme.
func (AMQP091) Name() string { return "amqp091" }

// Port is where brokers serve the protocol by convention.
func (AMQP091) Port() int { return 5672 }

func (p AMQP091) handshake(socket net.Conn, options Options) (Conn, error) {
	login := rabbit.Options{User: "guest", Password: "guest", VirtualHost: p.VirtualHost, Name: "mqchaos", Timeout: options.Timeout}
	if options.User != "" {
		login.User, login.Password = options.User, options.Password
	}
	conn, err := rabbit.Open(socket, login)
	if rabbit.Refused(err, amqp091.AccessRefused, amqp091.NotAllowed) {
		return nil, fmt.Errorf("%w: %w", ErrLogin, err)
	} else if err != nil {
		return nil, err
	}
	publisher, err := rabbit.NewPublisher(conn)
	if err != nil {
		return nil, err
	}
	c := &amqp091Conn{
		exchange: newExchange(socket, options), protocol: p, conn: conn, publisher: publisher,
		wake: make(chan struct{}, 1), known: map[string]bool{},
	}
	c.run(c.work, c.awaitEnd)
	return c, nil
}

func (p AMQP091) route(to Destination) rabbit.Route {
	if p.Exchange == "" {
		return rabbit.Route{Key: to.Name, Mandatory: true}
	}
	return rabbit.Route{Exchange: p.Exchange, Key: cmp.Or(p.RoutingKey, to.Name), Mandatory: true}
}

// validate refuses what the library would fail to write, and end the connection over.
func (p AMQP091) validate(d Destination) error {
	switch {
	case d.Kind != Queue:
		return fmt.Errorf("%w: AMQP 0-9-1 has only queues; reach a topic through an exchange", ErrRefused)
	case max(len(d.Name), len(p.Exchange), len(p.RoutingKey)) > rabbit.MaxNameBytes:
		return fmt.Errorf("%w: AMQP 0-9-1 names take at most %d bytes", ErrRefused, rabbit.MaxNameBytes)
	}
	return nil
}

// declare makes a queue unless there is one.
func (p AMQP091) declare(conn *amqp091.Connection, queue Destination, declared func(string)) error {
	err := onChannel(conn, func(channel *amqp091.Channel) error {
		_, err := channel.QueueDeclarePassive(queue.Name, true, false, false, false, nil)
		return err
	})
	if !rabbit.Refused(err, amqp091.NotFound) {
		return err
	}
	queueType := cmp.Or(p.QueueType, amqp091.QueueTypeClassic)
	what := fmt.Sprintf("the durable %s queue %q", queueType, queue.Name)
	err = onChannel(conn, func(channel *amqp091.Channel) error {
		if p.Exchange != "" { // First, or a misspelt exchange would leave an unbound queue.
			if err := channel.ExchangeDeclarePassive(p.Exchange, "", true, false, false, false, nil); err != nil {
				return markRefusal(err, amqp091.NotFound)
			}
		}
		arguments := amqp091.Table{amqp091.QueueTypeArg: queueType}
		if _, err := channel.QueueDeclare(queue.Name, true, false, false, false, arguments); err != nil || p.Exchange == "" {
			return markRefusal(err, amqp091.PreconditionFailed)
		}
		what += fmt.Sprintf(", bound to the exchange %q by the key %q", p.Exchange, p.route(queue).Key)
		return channel.QueueBind(queue.Name, p.route(queue).Key, p.Exchange, false, nil)
	})
	if err == nil && declared != nil {
		declared(what)
	}
	return err
}

// onChannel gives a request a channel of its own, since a refusal closes that.
func onChannel(conn *amqp091.Connection, request func(*amqp091.Channel) error) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return request(channel)
}

func markRefusal(err error, code int) error {
	if rabbit.Refused(err, code) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

// toAMQP091 takes the request's number for an id, by which a return is recognised.
func toAMQP091(m Message, number uint64) amqp091.Publishing {
	p := amqp091.Publishing{
		MessageId: strconv.FormatUint(number, 10), DeliveryMode: amqp091.Transient,
		Headers: make(amqp091.Table, len(m.Properties)), Body: m.Body,
		ContentType: m.Properties["content-type"], // Message converters look here, not in the headers.
	}
	if m.Persistent {
		p.DeliveryMode = amqp091.Persistent
	}
	for name, value := range m.Properties {
		p.Headers[name] = value
	}
	return p
}

func fromAMQP091(d amqp091.Delivery) Delivery {
	properties := make(map[string]string, len(d.Headers))
	for name, value := range d.Headers {
		properties[name] = fmt.Sprint(value)
	}
	return Delivery{
		Persistent: d.DeliveryMode == amqp091.Persistent, Properties: properties, Body: d.Body,
		Redelivered: d.Redelivered,
		settle:      ackOf(d.Acknowledger, d.DeliveryTag),
	}
}

// ackOf holds on to no body.
func ackOf(channel amqp091.Acknowledger, tag uint64) func(bool) error {
	return func(bool) error { return channel.Ack(tag, false) }
}
