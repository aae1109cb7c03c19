package network

import (
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Protocol accepts links on a client connector.
var Protocol = transport.Protocol{
	Name:       "link",
	Recognizes: func(first byte) bool { return first == preamble[0] },
	Serve: func(conn *transport.Conn) error {
		l := newLink(conn)
		defer l.close()
		if err := l.accept(); err != nil {
			l.send(goodbyeFrame, fields.AppendText(nil, err.Error()))
			return err
		}
		_ = l.serve() // which has logged it
		return nil
	},
}

var errOwnStore = errors.New("a broker cannot link to its own store")

func (l *link) identity() []byte {
	return fields.AppendText(fields.AppendText(nil, l.Broker.StoreID()), l.Broker.Name())
}

// readGreeting reads the peer's first frame as far as its identity.
func (l *link) readGreeting(want frameType) (*fields.Reader, error) {
	if err := readPreamble(l.In); err != nil {
		return nil, err
	}
	kind, r, err := readFrame(l.Conn, maxGreetingBytes)
	switch {
	case err != nil:
		return nil, err
	case kind == goodbyeFrame:
		return nil, fmt.Errorf("the peer refused the link: %s", r.Text())
	case kind != want:
		return nil, fmt.Errorf("frame type %d is no greeting", kind)
	}
	l.id.Peer, l.peerName = r.Text(), r.Text()
	return &r, r.Err()
}

func (l *link) dial(terms Terms, address string) error {
	l.send(helloFrame, terms.append(l.identity()))
	if _, err := l.readGreeting(welcomeFrame); err != nil {
		return err
	}
	if l.id.Peer == l.Broker.StoreID() {
		return errOwnStore
	}
	l.id.Dialed, l.receives = true, terms.Duplex
	if err := l.open(terms); err != nil {
		return err
	}
	return l.forward(address)
}

func (l *link) accept() error {
	r, err := l.readGreeting(helloFrame)
	if err != nil {
		return err
	}
	terms := readTerms(r)
	if err := r.Err(); err != nil {
		return fmt.Errorf("link greeting: %w", err)
	}
	if err := l.LogIn(terms.User, terms.Password); err != nil {
		return err
	}
	if err := l.open(terms); err != nil {
		return err
	}
	if err := l.session.CheckLink(); err != nil && !terms.StaticOnly {
		return err
	}
	l.send(welcomeFrame, l.identity())
	l.receives = true
	if terms.Duplex && l.id.Peer != l.Broker.StoreID() {
		return l.forward("")
	}
	return nil
}

func (l *link) open(terms Terms) (err error) {
	l.terms, l.id.Name = terms, terms.Name
	l.session, err = l.Connect("", silenceLimit)
	return err
}

func (l *link) forward(address string) (err error) {
	l.forwarder, err = l.session.Forward(l.id, broker.ForwardOptions{
		Address:    address,
		Filter:     l.terms.Filter,
		Reach:      l.terms.Reach,
		StaticOnly: l.terms.StaticOnly,
		Window:     l.terms.Window,
		Priority:   l.terms.Priority,
		Resume: func(generation broker.Generation, pinned []uint64) {
			head := fields.AppendUints(nil, generation.Epoch, generation.Serial, uint64(len(pinned)))
			l.send(resumeFrame, fields.AppendUints(head, pinned...))
			if l.resumed = true; l.unannounced != nil {
				l.announce(l.unannounced)
			}
		},
		Transfer:  func(t *broker.Transfer) { l.outbox.Push(outgoing{kind: transferFrame, transfer: t}) },
		Forget:    func(number uint64) { l.outbox.Reply(outgoing{kind: forgetFrame, number: number}, 0) },
		Displaced: l.StopReading,
	})
	return err
}
