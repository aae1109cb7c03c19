package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

// A standby waits for every connection to end. The clock is a fake one.
func TestTLSClientThatDoesNotReadCannotDelayAHandover(t *testing.T) {
	public, key, err := ed25519.GenerateKey(nil)
	assert.NilError(t, err)
	certificate, err := x509.CreateCertificate(nil, &x509.Certificate{SerialNumber: big.NewInt(1)}, &x509.Certificate{}, public, key)
	assert.NilError(t, err)
	settings := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}, SessionTicketsDisabled: true}
	synctest.Test(t, func(t *testing.T) {
		client, socket := net.Pipe()
		ctx, handOver := context.WithCancel(t.Context())
		go func() {
			defer handOver()
			_, err := tls.Client(client, &tls.Config{InsecureSkipVerify: true}).Write([]byte{0})
			assert.Check(t, err)
		}()
		began := time.Now()
		err := (&Server{Limits: DefaultLimits()}).Run(ctx, tls.Server(socket, settings), broker.Client{}, func(c *Conn) error {
			_, err := c.In.Peek(2)
			return err
		})
		assert.ErrorIs(t, err, ErrStopped)
		assert.Equal(t, time.Since(began), hurriedFarewell)
	})
}
