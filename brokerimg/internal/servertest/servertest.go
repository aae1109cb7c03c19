// Package servertest runs a real broker inside a test, on loopback and a temporary directory.
package servertest

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/server"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 30 * time.Second

// Broker is a running broker with one connector that serves every protocol.
type Broker struct {
	// Addr changes at Restart.
	Addr   string
	Server *server.Server

	t    testing.TB
	stop func()
}

// Start runs a broker until the test ends. Each adjust may change its default configuration.
func Start(t testing.TB, adjust ...func(*config.Config)) *Broker {
	t.Helper()
	settings := config.Default()
	settings.StoreDir = t.TempDir()
	settings.Connectors = []config.Connector{
		{Name: "test", Address: "127.0.0.1:0", Protocol: config.Auto, Limits: transport.DefaultLimits()},
	}
	for _, change := range adjust {
		change(settings)
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	b := &Broker{t: t, Server: &server.Server{Config: settings, Log: log}}
	b.Restart()
	t.Cleanup(b.Stop)
	return b
}

// Stop stops the broker cleanly, if it is running.
func (b *Broker) Stop() {
	if stop := b.stop; stop != nil {
		b.stop = nil
		stop()
	}
}

// Restart stops the broker and starts it again on the same store.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Stop()
	active, ended := make(chan string, 1), make(chan error, 1)
	b.Server.OnActive = func(addresses []net.Addr) { active <- addresses[0].String() }
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- b.Server.Run(ctx) }()
	select {
	case b.Addr = <-active:
	case err := <-ended:
		b.t.Fatalf("the broker did not start: %v", err)
	}
	b.stop = func() {
		cancel()
		assert.Check(b.t, <-ended)
	}
}

// Stats returns the broker's snapshot.
func (b *Broker) Stats() broker.Stats { return b.Server.Active().Stats() }

// Await waits until the broker's snapshot meets the condition.
func (b *Broker) Await(what string, condition func(broker.Stats) bool) {
	b.t.Helper()
	poll.WaitOn(b.t, func(poll.LogT) poll.Result {
		if stats := b.Stats(); !condition(stats) {
			return poll.Continue("waiting for %s: %+v", what, stats)
		}
		return poll.Success()
	}, poll.WithTimeout(Patience), poll.WithDelay(2*time.Millisecond))
}
