package traffic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const (
	// Clients retry briskly, so that an outage is the broker's and not their own back-off.
	redialInterval = 10 * time.Millisecond
	// Later they wait a twentieth of the time so far, since a probe dials a standby for the whole run.
	slowestRedial = 100 * time.Millisecond
	// A node that has not answered by now may be frozen, so the next is tried beside it.
	headStart = 100 * time.Millisecond
)

// A link is a connection together with its record in the history.
type link struct {
	client.Conn
	node   string
	record *history.Conn
}

// stayConnected is keepDialling for a client whose connections are recorded.
func (t *Traffic) stayConnected(who history.Client, via route, serve func(link) error) {
	t.keepDialling(who.Name, via, func(conn client.Conn, node string) error {
		who.Node = node
		l := link{conn, node, t.recorder.Connect(who)}
		err := serve(l)
		conn.Close()
		if t.alive.Err() != nil && errors.Is(err, net.ErrClosed) {
			err = nil
		}
		l.record.Close(err)
		return err
	})
}

// keepDialling keeps one client connected to one of the endpoints. It calls
// serve for each connection until that reports the client's work done, or the
// traffic ends. serve returns the error that made it give the connection up.
func (t *Traffic) keepDialling(name string, via route, serve func(conn client.Conn, node string) error) {
	endpoints := via.endpoints
	options := func() client.Options {
		options := via.options
		if options.ClientID == "" { // New each time, since a broker may still hold the last.
			options.ClientID = fmt.Sprint(t.clientID(name), "-", t.dials.Add(1))
		}
		return options
	}
	for {
		conn, winner := t.dialAny(endpoints, options)
		if conn == nil {
			return
		}
		release := context.AfterFunc(t.alive, conn.Close)
		err := serve(conn, endpoints[winner].Node.Name)
		release()
		conn.Close()
		if err == nil {
			return
		}
		t.ledger.note(err)
		// The node that failed us is now the last choice.
		endpoints = slices.Concat(endpoints[winner+1:], endpoints[:winner+1])
		if wait.Sleep(t.alive, time.Millisecond) != nil {
			return
		}
	}
}

func (t *Traffic) clientID(name string) string { return "mqchaos-" + t.Stream + "-" + name }

// lacks ends the traffic, because it needs what the client at one end cannot do.
func (t *Traffic) lacks(end End, feature string) error {
	err := fmt.Errorf("the %s client has no %s", end.Protocol.Name(), feature)
	t.abort(err)
	return err
}

// dialAny returns a connection to the first endpoint that completes a handshake,
// or nil if the traffic ends first. Each endpoint joins in once the one before
// it has failed or used up its head start, and then keeps trying.
func (t *Traffic) dialAny(endpoints []stack.Endpoint, options func() client.Options) (conn client.Conn, winner int) {
	ctx, stop := context.WithCancel(t.alive)
	defer stop()
	var first sync.Once
	var dialers sync.WaitGroup
	for i, endpoint := range endpoints {
		failed := make(chan struct{}, 1)
		dialers.Go(func() {
			if dialled := t.redial(ctx, endpoint, options, failed); dialled != nil {
				first.Do(func() { conn, winner = dialled, i })
				stop()
				if conn != dialled {
					dialled.Close()
				}
			}
		})
		select {
		case <-failed:
		case <-time.After(headStart):
		case <-ctx.Done():
		}
	}
	dialers.Wait()
	return conn, winner
}

func (t *Traffic) redial(ctx context.Context, endpoint stack.Endpoint, options func() client.Options, failed chan<- struct{}) client.Conn {
	for began := time.Now(); ctx.Err() == nil; {
		conn, err := endpoint.Dial(ctx, options())
		switch {
		case err == nil:
			return conn
		case errors.Is(err, client.ErrLogin):
			t.abort(err)
		case ctx.Err() == nil:
			t.ledger.note(err)
		}
		signal(failed)
		_ = wait.Sleep(ctx, min(max(redialInterval, time.Since(began)/20), slowestRedial)) // The loop's condition sees the end.
	}
	return nil
}

// send makes one recorded attempt, and calls done with its outcome.
func (l link) send(to client.Destination, message client.Message, entry history.Message, done func(error)) {
	answered := func(err error) {
		switch {
		case err == nil:
			l.record.Confirmed(entry.ID)
		case errors.Is(err, client.ErrRefused):
			l.record.Refused(entry.ID, err)
		default:
			l.record.Unknown(entry.ID, err)
		}
		done(err)
	}
	l.record.Send(entry)
	if err := l.Send(to, message, answered); err != nil {
		answered(err)
	}
}
