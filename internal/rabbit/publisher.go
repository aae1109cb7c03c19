package rabbit

import (
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Window is how many publications a Publisher may have in flight.
const Window = 1024

var (
	// ErrUnroutable says that the exchange had no queue for a publication.
	ErrUnroutable = errors.New("unroutable")
	// ErrNacked says that a queue was full or failed. Other queues may have the publication.
	ErrNacked = errors.New("RabbitMQ did not take the message: a queue is full or has failed")
)

// A Route is where a publication goes.
type Route struct {
	Exchange, Key string
	// Mandatory makes it an error that no queue is bound there.
	Mandatory bool
}

// A Publisher pipelines publications on a channel of its own, and gives their outcomes in order. It is
// for one goroutine.
type Publisher struct {
	channel *amqp.Channel
	// returns has room for all that is in flight, since the library drops what it cannot hand over.
	returns  chan amqp.Return
	closing  chan *amqp.Error
	cause    error
	inFlight []publication
}

type publication struct {
	route Route
	id    string
	// The library's channel of confirmations would not do: it lets a later multiple ack hide a nack.
	confirmation *amqp.DeferredConfirmation
	returned     bool
}

// NewPublisher opens a channel.
func NewPublisher(connection *amqp.Connection) (*Publisher, error) {
	channel, err := connection.Channel()
	if err != nil {
		return nil, err
	}
	p := &Publisher{
		channel: channel,
		returns: channel.NotifyReturn(make(chan amqp.Return, Window)),
		closing: channel.NotifyClose(make(chan *amqp.Error, 1)),
	}
	return p, channel.Confirm(false)
}

// InFlight returns the number of publications whose outcome has not been taken.
func (p *Publisher) InFlight() int { return len(p.inFlight) }

// Publish sends a message, and needs fewer than Window to be in flight. It blocks while RabbitMQ does not
// read. After an error the publisher is of no more use, but for the outcomes of earlier messages.
func (p *Publisher) Publish(route Route, message amqp.Publishing) error {
	confirmation, err := p.channel.PublishWithDeferredConfirm(route.Exchange, route.Key, route.Mandatory, false, message)
	if err != nil && p.channel.IsClosed() {
		return p.closed()
	}
	if err == nil {
		p.inFlight = append(p.inFlight, publication{route: route, id: message.MessageId, confirmation: confirmation})
	}
	return err
}

// Answered is ready when Outcome would not block. With nothing in flight, it never is.
func (p *Publisher) Answered() <-chan struct{} {
	if len(p.inFlight) == 0 {
		return nil
	}
	return p.inFlight[0].confirmation.Done()
}

// Outcome waits for the oldest publication in flight, and returns nil if it was delivered.
func (p *Publisher) Outcome() error {
	confirmed := p.inFlight[0].confirmation.Wait()
	p.takeReturns() // a return comes before its confirmation
	oldest := p.inFlight[0]
	p.inFlight = p.inFlight[1:]
	switch {
	case oldest.returned:
		return fmt.Errorf("%w: exchange %q has no queue for the routing key %q", ErrUnroutable, oldest.route.Exchange, oldest.route.Key)
	case confirmed:
		return nil
	case p.channel.IsClosed():
		return p.closed()
	}
	return ErrNacked
}

// takeReturns marks whatever a return could be about, since it carries no number. Where two messages
// in flight share an id, that can cost a repeat but never a loss.
func (p *Publisher) takeReturns() {
	for range len(p.returns) {
		returned := <-p.returns
		for i := range p.inFlight {
			if sent := &p.inFlight[i]; sent.id == returned.MessageId && sent.route == (Route{returned.Exchange, returned.RoutingKey, true}) {
				sent.returned = true
			}
		}
	}
}

// closed says why the channel was closed.
func (p *Publisher) closed() error {
	if p.cause == nil {
		p.cause = amqp.ErrClosed
		if cause := <-p.closing; cause != nil {
			p.cause = cause
		}
	}
	return p.cause
}

// Close closes the channel. It blocks while RabbitMQ does not read.
func (p *Publisher) Close() { _ = p.channel.Close() }
