package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"strings"
)

// TLS is another protocol inside TLS. A certificate that either side rejects is
// an [ErrLogin], since trying again would be no use.
type TLS struct {
	Protocol Protocol
	// Config may be nil. Unless it names a server, the broker's certificate must
	// be valid for Options.ServerName.
	Config *tls.Config
}

// Name is the protocol's URL scheme.
func (t TLS) Name() string { return t.Protocol.Name() + "+ssl" }

// Port is where brokers serve the protocol by convention.
func (t TLS) Port() int {
	plain := t.Protocol.Port()
	if plain == AMQP.Port() {
		return plain - 1
	}
	return plain + 1
}

func (t TLS) handshake(socket net.Conn, options Options) (Conn, error) {
	config := cmp.Or(t.Config.Clone(), new(tls.Config))
	config.ServerName = cmp.Or(config.ServerName, options.ServerName)
	secure := tls.Client(socket, config)
	if err := secure.Handshake(); err != nil {
		return nil, markMistrust(err)
	}
	conn, err := t.Protocol.handshake(abruptConn{secure}, options)
	return conn, markMistrust(err) // In TLS 1.3, the broker judges our certificate only now.
}

// An abruptConn closes without TLS's farewell, which a frozen broker could hold up.
type abruptConn struct{ *tls.Conn }

func (c abruptConn) Close() error { return c.NetConn().Close() }

// A rejection is an [ErrLogin] that is not about the password, and so keeps its own words.
type rejection struct{ error }

func (r rejection) Unwrap() []error { return []error{r.error, ErrLogin} }

func markMistrust(err error) error {
	if err == nil {
		return nil
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	// An alert has no exported type, and the protocols' libraries keep only its text.
	_, alert, _ := strings.Cut(err.Error(), "remote error: tls: ")
	if unverified || notTLS || strings.Contains(alert, "certificate") {
		return rejection{err}
	}
	return err
}
