package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/mqchaos/mqchaos/internal/openwire"
)

// A reader keeps the one connection to a broker that a client id may have, and runs a relay on it for
// each source. What a lost connection held, the broker delivers again on the next.
type reader struct {
	bridge  *Bridge
	server  *brokerServer
	state   *condition
	sources map[*source]*condition
}

const subscribing = "subscribing"

func newReader(b *Bridge, server *brokerServer) *reader {
	r := &reader{b, server, b.newCondition("activemq", server.String(), "connecting"), map[*source]*condition{}}
	for _, s := range server.sources {
		r.sources[s] = b.newCondition("source", s.String(), subscribing)
	}
	return r
}

func (r *reader) run(ctx, abort context.Context) {
	r.server.stayConnected(ctx, abort, r.state, func(socket net.Conn, connected func()) error {
		client, err := r.login(socket)
		if err != nil {
			return err
		}
		connected()
		alive, end := context.WithCancel(ctx)
		var relays sync.WaitGroup
		for s, state := range r.sources {
			relays.Go(func() { r.read(alive, client, s, state) })
		}
		select {
		case <-client.Done():
			r.state.expect("reconnecting")
			r.state.log.Warn("connection lost", "error", client.Err())
		case <-ctx.Done():
		}
		end()
		relays.Wait()
		return fmt.Errorf("connection lost: %w", cmp.Or(client.Disconnect(), openwire.ErrClosed))
	})
}

func (r *reader) login(socket net.Conn) (*openwire.Client, error) {
	client, err := openwire.Connect(socket, openwire.Options{
		User: r.server.user, Password: r.server.password, ClientID: cmp.Or(r.server.clientID, r.server.user), Timeout: silence,
	})
	if _, answered := errors.AsType[openwire.Exception](err); err != nil && !answered {
		return nil, fmt.Errorf(`the port is open but did not answer in OpenWire; name the broker's tcp:// connector, usually 61616, `+
			`or an ssl:// one with tls="true" (%w)`, err)
	}
	return client, err
}

// read relays one source. If the broker refuses it, the other sources go on.
func (r *reader) read(ctx context.Context, client *openwire.Client, s *source, state *condition) {
	defer state.expect(subscribing)
	info := openwire.ConsumerInfo{Destination: s.destination, Prefetch: int32(s.prefetch)}
	if s.destination.Kind == openwire.Topic {
		info.SubscriptionName = s.destination.Name + r.server.user
	}
	relay := newRelay(s, client, r.bridge.target.open, state)
	for ctx.Err() == nil {
		err := openwire.Await(func(done func(error)) error { return client.Subscribe(info, relay.arrivals.put, done) })
		if err == nil {
			state.clear("subscribed")
			relay.run(ctx)
		}
		state.wait(ctx, err)
	}
}

// An inbox takes deliveries from the client's goroutine, which must never block. The prefetch bounds it.
type inbox struct {
	filled     chan struct{}
	mu         sync.Mutex
	deliveries []*openwire.Delivery
}

func (i *inbox) put(d *openwire.Delivery) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.deliveries = append(i.deliveries, d)
	signal(i.filled)
}

func (i *inbox) take() (all []*openwire.Delivery) {
	i.mu.Lock()
	defer i.mu.Unlock()
	all, i.deliveries = i.deliveries, nil
	return all
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
