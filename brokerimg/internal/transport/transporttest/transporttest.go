// Package transporttest fuzzes a protocol whole: its parser, its handlers and the broker behind them.
package transporttest

import (
	"bytes"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

// Fuzz feeds a new broker all that one client says. Whatever that is, memory must follow what was sent,
// the connection must leave no session or goroutine, the broker must go on, and the next must be able to read the
// store. The conversation is the seed; it must leave one persistent message behind.
func Fuzz(f *testing.F, protocol transport.Protocol, conversation []byte) {
	f.Add(conversation)
	f.Fuzz(func(t *testing.T, input []byte) {
		const fixedBytes = 32 << 20 // buffers, segments, and an AMQP array of values that take no space
		synctest.Test(t, func(t *testing.T) {
			disk := journaltest.NewStore(t)
			term(t, disk, func(b *broker.Broker) {
				server := transport.Server{Broker: b, Limits: transport.DefaultLimits(), Budgets: transport.NewBudgets(0), Log: quiet}
				fuzztest.AssertFrugal(t, len(input), fixedBytes, func() {
					_ = server.Run(t.Context(), script{bytes.NewReader(input)}, broker.Client{}, protocol.Serve)
				})
				assert.NilError(t, b.Err())
				assert.Equal(t, b.Stats().OpenConnections, 0)
			})
			term(t, disk, func(b *broker.Broker) {
				if bytes.Equal(input, conversation) {
					assert.Equal(t, b.Stats().Messages, int64(1))
				}
			})
		})
	})
}

var quiet = slog.New(slog.DiscardHandler)

func term(t *testing.T, disk *journaltest.Store, use func(*broker.Broker)) {
	recovered := broker.NewRecovery()
	store := disk.Open(recovered)
	defer func() { assert.Check(t, store.Close()) }()
	b, err := broker.Open(broker.DefaultOptions(), store, recovered, quiet)
	assert.NilError(t, err)
	defer b.Close()
	use(b)
}

// script is the socket of a client that says its piece, hears nothing and hangs up.
type script struct{ input *bytes.Reader }

// Read lets the broker answer between one piece and the next, so that the client has credit to use and
// deliveries to acknowledge.
func (s script) Read(into []byte) (int, error) {
	const pieceBytes = 16
	synctest.Wait()
	return s.input.Read(into[:min(len(into), pieceBytes)])
}

func (script) Write(data []byte) (int, error)   { return len(data), nil }
func (script) Close() error                     { return nil }
func (script) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (script) SetDeadline(time.Time) error      { return nil }
func (script) SetReadDeadline(time.Time) error  { return nil }
func (script) SetWriteDeadline(time.Time) error { return nil }
