package bridge

import (
	"context"
	"fmt"
	"net"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// A publisher is a *rabbit.Publisher.
type publisher interface {
	Publish(rabbit.Route, amqp.Publishing) error
	Answered() <-chan struct{}
	Outcome() error
	Close()
}

// target keeps the one connection to RabbitMQ, on which each source and each metric has a channel.
type target struct {
	server *rabbitServer
	state  *condition

	mu         sync.Mutex
	connection *amqp.Connection // nil until the first is made
	replaced   chan struct{}    // closed when there is a newer one
}

func newTarget(b *Bridge, server *rabbitServer) *target {
	return &target{server: server, state: b.newCondition("rabbitmq", server.String(), "connecting"), replaced: make(chan struct{})}
}

// run stops reconnecting when ctx ends, but keeps a connection for the last confirmations until abort does.
func (t *target) run(ctx, abort context.Context) {
	t.server.stayConnected(ctx, abort, t.state, func(socket net.Conn, connected func()) error {
		connection, err := rabbit.Open(socket, rabbit.Options{
			User: t.server.user, Password: t.server.password, VirtualHost: t.server.virtualHost, Name: "mqbroker bridge", Timeout: silence,
		})
		if err != nil {
			return fmt.Errorf("AMQP 0-9-1 handshake: %w", err)
		}
		closing := connection.NotifyClose(make(chan *amqp.Error, 1))
		alarms := connection.NotifyBlocked(make(chan amqp.Blocking, 1))
		connected()
		t.replace(connection)
		for alarm := range alarms { // closed with the connection
			if alarm.Active {
				t.state.report(fmt.Errorf("RabbitMQ has blocked publishers: %s", alarm.Reason))
			} else {
				t.state.clear("unblocked")
			}
		}
		t.state.expect("reconnecting")
		if cause := <-closing; cause != nil {
			return fmt.Errorf("connection lost: %w", cause)
		}
		return amqp.ErrClosed
	})
}

func (t *target) replace(connection *amqp.Connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.replaced)
	t.connection, t.replaced = connection, make(chan struct{})
}

// open waits for a connection, and opens a channel on it.
func (t *target) open(ctx context.Context) (publisher, error) {
	for {
		t.mu.Lock()
		connection, replaced := t.connection, t.replaced
		t.mu.Unlock()
		if connection != nil && !connection.IsClosed() {
			return rabbit.NewPublisher(connection)
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
