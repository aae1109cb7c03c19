// Package network joins brokers by links. It dials, reconnects and moves frames; what is forwarded,
// and that it arrives exactly once, is the core's business.
package network

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

const (
	// MaxReach is the most links that a message may cross, and what a networkTTL of -1 means.
	MaxReach = 64

	dialTimeout = 2 * time.Second
	// silenceLimit is how long a peer may send nothing, not even a ping, before it counts as gone.
	silenceLimit = 4 * time.Second

	firstPause, longestPause = 20 * time.Millisecond, 500 * time.Millisecond
)

// Connector is a networkConnector.
type Connector struct {
	Terms
	// Addresses are each host:port. There is a link to each or, with OneOf, to one at a time.
	Addresses []string
	OneOf     bool
	// TLS has the settings of those addresses that need it.
	TLS map[string]*tls.Config
}

// Terms are the settings that the dialing end tells the other.
type Terms struct {
	Name           string
	User, Password string
	// Duplex also forwards the other way, on the same terms.
	Duplex bool
	Filter broker.LinkFilter
	// Reach, StaticOnly, Window and Priority are as in broker.ForwardOptions.
	Reach      int
	StaticOnly bool
	Window     int
	Priority   int
}

// DefaultConnector returns the settings of a networkConnector that says nothing.
func DefaultConnector() Connector {
	return Connector{Name: "NC", Reach: 1, Window: 1000, Priority: -5}
}

func (t Terms) append(out []byte) []byte {
	out = t.Filter.Append(fields.AppendText(fields.AppendText(fields.AppendText(out, t.Name), t.User), t.Password))
	return fields.AppendUints(out, fields.Bit(t.Duplex), uint64(t.Reach), fields.Bit(t.StaticOnly), uint64(t.Window), uint64(t.Priority))
}

func readTerms(r *fields.Reader) Terms {
	return Terms{
		Name: r.Text(), User: r.Text(), Password: r.Text(), Filter: broker.ReadLinkFilter(r), Duplex: r.Uint() != 0,
		Reach: int(r.UpTo(MaxReach)), StaticOnly: r.Uint() != 0, Window: int(r.Uint()), Priority: int(r.Uint()),
	}
}

// Run keeps the connectors' links up until ctx ends.
func Run(ctx context.Context, b *broker.Broker, connectors []Connector, log *slog.Logger) {
	names := make([]string, len(connectors))
	for i, c := range connectors {
		names[i] = c.Name
	}
	b.KeepLinks(names)

	limits := transport.DefaultLimits()
	limits.ConnectTimeout = silenceLimit
	server := &transport.Server{Broker: b, Limits: limits, Log: log}
	var dialers sync.WaitGroup
	for _, c := range connectors {
		turn := make(chan struct{}, 1)
		for _, address := range c.Addresses {
			d := dialer{Connector: c, server: server, address: address, turn: turn}
			if !c.OneOf {
				d.turn = make(chan struct{}, 1)
			}
			dialers.Go(func() { d.run(ctx) })
		}
	}
	dialers.Wait()
}

// dialer keeps trying one address. The dialers of a master/slave pair try side by side, so that one
// dead address does not delay the other, and take turns at having a link.
type dialer struct {
	Connector
	server  *transport.Server
	address string
	turn    chan struct{} // full while a link is open
}

var errOtherAddress = errors.New("linked through another address")

func (d *dialer) run(ctx context.Context) {
	log := d.server.Log.With("link", d.Name, "address", d.address)
	var lastComplaint string
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		wasUp, err := d.attempt(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errOwnStore):
			log.Info("no link: the address is this broker's own")
			return
		case wasUp:
			lastComplaint = ""
			if time.Since(began) > longestPause {
				pause = firstPause
			}
		case !errors.Is(err, errOtherAddress) && complaint(err) != lastComplaint:
			lastComplaint = complaint(err)
			log.Warn("cannot link; still trying", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// complaint is err without the port numbers that differ from one try to the next.
func complaint(err error) string {
	text := err.Error()
	return text[strings.LastIndex(text, ": ")+1:]
}

func (d *dialer) attempt(ctx context.Context) (wasUp bool, err error) {
	if len(d.turn) > 0 {
		return false, errOtherAddress
	}
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return false, err
	}
	select {
	case d.turn <- struct{}{}:
	default:
		_ = socket.Close()
		return false, errOtherAddress
	}
	if settings := d.TLS[d.address]; settings != nil {
		socket = tls.Client(socket, settings)
	}
	place := d.address
	if d.OneOf {
		place = strings.Join(d.Addresses, ",")
	}
	err = d.server.Run(ctx, socket, broker.Client{Protocol: Protocol.Name, Trusted: true}, func(conn *transport.Conn) error {
		defer func() { <-d.turn }() // before the socket lingers
		l := newLink(conn)
		defer l.close()
		if err := l.dial(d.Terms, place); err != nil {
			return err
		}
		wasUp = true
		return l.serve()
	})
	return wasUp, err
}
