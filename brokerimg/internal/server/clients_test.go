package server_test

import (
	"context"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/go-stomp/stomp/v3"
	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// client is a real client of one protocol, over a socket that the test controls.
type client struct {
	send func(topic string, body []byte, properties map[string]string) error
	// subscribe reports the length of each body.
	subscribe func(topic string, lengths chan<- int) error
}

type protocol func(ctx context.Context, socket net.Conn) (client, error)

func overEachProtocol(t *testing.T, story func(*testing.T, protocol)) {
	t.Parallel()
	// They mostly wait, so they need not take turns as parallel subtests would.
	var subtests sync.WaitGroup
	for name, p := range map[string]protocol{"stomp": overSTOMP, "amqp": overAMQP, "openwire": overOpenWire} {
		subtests.Go(func() { t.Run(name, func(t *testing.T) { story(t, p) }) })
	}
	subtests.Wait()
}

func overSTOMP(_ context.Context, socket net.Conn) (client, error) {
	conn, err := stomp.Connect(socket, stomp.ConnOpt.HeartBeat(0, 0))
	return client{
		send: func(topic string, body []byte, properties map[string]string) error {
			return conn.Send("/topic/"+topic, "", body, stomp.SendOpt.Receipt, func(f *frame.Frame) error {
				for name, value := range properties {
					f.Header.Add(name, value)
				}
				return nil
			})
		},
		subscribe: func(topic string, lengths chan<- int) error {
			s, err := conn.Subscribe("/topic/"+topic, stomp.AckAuto)
			if err != nil {
				return err
			}
			go func() {
				for m := range s.C {
					lengths <- len(m.Body)
				}
			}()
			return conn.Send("/topic/nobody", "", nil, stomp.SendOpt.Receipt) // the library cannot await a SUBSCRIBE
		},
	}, err
}

func overAMQP(ctx context.Context, socket net.Conn) (client, error) {
	conn, err := amqp.NewConn(ctx, socket, nil)
	if err != nil {
		return client{}, err
	}
	session, err := conn.NewSession(ctx, nil)
	return client{
		send: func(topic string, body []byte, properties map[string]string) error {
			sender, err := session.NewSender(ctx, "topic://"+topic, nil)
			if err != nil {
				return err
			}
			m := amqp.NewMessage(body)
			m.ApplicationProperties = map[string]any{}
			for name, value := range properties {
				m.ApplicationProperties[name] = value
			}
			return sender.Send(ctx, m, nil)
		},
		subscribe: func(topic string, lengths chan<- int) error {
			receiver, err := session.NewReceiver(ctx, "topic://"+topic, &amqp.ReceiverOptions{Credit: 100})
			if err != nil {
				return err
			}
			go func() {
				for m, err := receiver.Receive(ctx, nil); err == nil; m, err = receiver.Receive(ctx, nil) {
					lengths <- len(m.GetData())
				}
			}()
			return nil
		},
	}, err
}

func overOpenWire(_ context.Context, socket net.Conn) (client, error) {
	conn, err := openwire.Connect(socket, openwire.Options{})
	return client{
		send: func(topic string, body []byte, properties map[string]string) (err error) {
			m := &openwire.Message{Type: openwire.BytesMessage, Destination: openwire.Destination{Kind: openwire.Topic, Name: topic}, Content: body}
			var entries []openwire.Entry
			for name, value := range properties {
				entries = append(entries, openwire.Entry{Name: name, Value: openwire.Value{Type: openwire.String, Text: value}})
			}
			if m.Properties, err = openwire.AppendMap(nil, entries); err != nil {
				return err
			}
			return openwire.Await(func(done func(error)) error { return conn.Send(m, done) })
		},
		subscribe: func(topic string, lengths chan<- int) error {
			info := openwire.ConsumerInfo{Destination: openwire.Destination{Kind: openwire.Topic, Name: topic}, Prefetch: 100}
			return openwire.Await(func(done func(error)) error {
				return conn.Subscribe(info, func(d *openwire.Delivery) { lengths <- len(d.Content) }, done)
			})
		},
	}, err
}

// valve is a socket whose reads, or writes, can be made to hang until the test ends.
type valve struct {
	net.Conn
	ctx  context.Context
	deaf atomic.Bool
	// unwritten is how many more bytes get through.
	unwritten atomic.Int64
	// stuck is closed when one hangs.
	stuck chan struct{}
	once  sync.Once
	// trickle, if set, then lets one byte through at each tick.
	trickle <-chan time.Time
}

func newValve(t *testing.T, socket net.Conn) *valve {
	v := &valve{Conn: socket, ctx: t.Context(), stuck: make(chan struct{})}
	v.unwritten.Store(math.MaxInt64)
	return v
}

func (v *valve) Read(into []byte) (int, error) {
	n, err := v.Conn.Read(into)
	if v.deaf.Load() {
		v.once.Do(func() { close(v.stuck) })
		<-v.ctx.Done()
		return 0, net.ErrClosed
	}
	return n, err
}

func (v *valve) Write(data []byte) (int, error) {
	held := -v.unwritten.Add(-int64(len(data)))
	if held <= 0 {
		return v.Conn.Write(data)
	}
	n, err := v.Conn.Write(data[:max(0, int64(len(data))-held)])
	v.once.Do(func() { close(v.stuck) })
	for ; err == nil && n < len(data); n++ {
		select {
		case <-v.trickle:
			_, err = v.Conn.Write(data[n : n+1])
		case <-v.ctx.Done():
			err = net.ErrClosed
		}
	}
	return n, err
}

func connect(t *testing.T, b *servertest.Broker, over protocol) (client, *valve) {
	t.Helper()
	socket := newValve(t, b.Dial().Socket)
	c, err := over(t.Context(), socket)
	assert.NilError(t, err)
	return c, socket
}
