// Package transport holds what every wire protocol needs and none should write again: accepting
// connections, recognising their protocol, buffered input with deadlines, and an ordered outbox.
//
// A connection has two goroutines. The reader, which runs Protocol.Serve, turns frames into calls on
// the broker. The writer drains an Outbox, which the reader and the broker's callbacks fill.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

const (
	// acceptPause keeps a listener that is out of descriptors from spinning.
	acceptPause = 50 * time.Millisecond
	// maxRefusing is how many clients past the connection limit may wait to be told of it. Any more are
	// closed without a word.
	maxRefusing = 64
)

// Protocol is one wire protocol.
type Protocol struct {
	Name string
	// Recognizes reports whether a client of this protocol may open with the byte.
	Recognizes func(first byte) bool
	// Serve reads the connection until it ends, and says why.
	Serve func(*Conn) error
}

// Server serves one connector.
type Server struct {
	Broker *broker.Broker
	// Protocols are tried in order. The last gets a client that none recognises, and tells it so.
	Protocols []Protocol
	Limits    Limits
	Budgets   Budgets
	Log       *slog.Logger

	open, refusing atomic.Int64
}

// Serve accepts clients until ctx ends, and then closes the listener. It returns once each client has
// had the answers that it is owed and has been disconnected.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	full := &broker.Error{Code: broker.NoRoom, Text: fmt.Sprintf("the connector has its limit of %d connections", s.Limits.MaxConnections)}
	start := func(socket net.Conn, count *atomic.Int64, refusal error) {
		count.Add(1)
		connections.Go(func() {
			defer count.Add(-1)
			s.serve(ctx, socket, refusal)
		})
	}
	logRefusal := rate.Sometimes{Interval: time.Second}
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		case s.open.Load() < int64(s.Limits.MaxConnections):
			start(socket, &s.open, nil)
		default:
			logRefusal.Do(func() {
				s.Log.Warn("connection refused: maximumConnections reached", "client", socket.RemoteAddr().String(), "limit", s.Limits.MaxConnections)
			})
			if s.refusing.Load() < maxRefusing {
				start(socket, &s.refusing, full)
			} else {
				_ = socket.Close()
			}
		}
	}
}

func (s *Server) serve(ctx context.Context, socket net.Conn, refusal error) {
	_ = s.Run(ctx, socket, broker.Client{}, func(c *Conn) error {
		c.refusal = refusal
		first, err := c.In.Peek(1)
		if err != nil {
			return err // a port probe
		}
		i := slices.IndexFunc(s.Protocols, func(p Protocol) bool { return p.Recognizes(first[0]) })
		if i < 0 {
			i = len(s.Protocols) - 1
		}
		c.client.Protocol = s.Protocols[i].Name
		if err = s.Protocols[i].Serve(c); err != nil && refusal == nil && !isOrdinary(err) && ctx.Err() == nil {
			s.Log.Warn("connection dropped", "protocol", c.client.Protocol, "client", c.client.Address, "error", err)
		}
		return err
	})
}

// Run makes a Conn of an open socket, hands it to serve, and closes it. The Conn stops when ctx ends.
func (s *Server) Run(ctx context.Context, socket net.Conn, client broker.Client, serve func(*Conn) error) error {
	c := newConn(s, socket)
	client.Address = socket.RemoteAddr().String()
	c.client = client
	defer c.close(ctx)
	defer context.AfterFunc(ctx, c.shutDown)()
	return serve(c)
}

// isOrdinary reports whether err only means that one side went away.
func isOrdinary(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, ErrStopped, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE},
		func(target error) bool { return errors.Is(err, target) })
}
