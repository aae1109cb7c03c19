// Package server is the life of a broker process: wait as a standby, take over, serve clients, and
// on being deposed wait again.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler/redis"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Server runs one configured broker.
type Server struct {
	Config *config.Config
	Log    *slog.Logger
	// OnActive, if set, is called at each takeover with the address of each connector.
	OnActive func([]net.Addr)

	active atomic.Pointer[broker.Broker]
}

// Active returns the broker, or nil while this process is a standby.
func (s *Server) Active() *broker.Broker { return s.active.Load() }

// Run serves until ctx ends, and then hands over cleanly. An error means that this process must not
// go on: its store failed, or it cannot listen.
func (s *Server) Run(ctx context.Context) error {
	for first := true; ; first = false {
		err := s.runTerm(ctx, first)
		switch {
		case errors.Is(err, journal.ErrDeposed):
			s.Log.Warn("deposed", "reason", err)
		case err == nil || errors.Is(err, context.Canceled):
			s.Log.Info("stopped")
			return nil
		default:
			return err
		}
	}
}

// runTerm waits for the store, and serves from it for as long as it is this broker's.
func (s *Server) runTerm(ctx context.Context, first bool) (err error) {
	recovered := broker.NewRecovery()
	var began time.Time
	options := standby.Options{
		Dir: s.StoreDir(), StoreExists: !first, Log: s.Log, FailIfLocked: s.Config.FailIfLocked,
		OnVacancy: func() { began = time.Now() },
	}
	store, err := standby.Await(ctx, options, recovered)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := store.Close(); err == nil {
			err = closeErr
		}
	}()
	if !s.Config.Persistent || (s.Config.DeleteAllMessages && first) {
		recovered.Discard()
	}
	b, err := broker.Open(s.brokerOptions(), store, recovered, s.Log)
	if err != nil {
		return err
	}
	defer b.Close()
	listeners, err := listenAll(ctx, s.Config.Connectors)
	if err != nil {
		return err
	}
	addresses := make([]net.Addr, len(listeners))
	for i, listener := range listeners {
		addresses[i] = listener.Addr()
	}
	s.active.Store(b)
	s.Log.Info(fmt.Sprintf("now active, recovered %d messages in %v", b.Stats().Messages, time.Since(began).Round(10*time.Microsecond)),
		"epoch", store.Epoch(), "listening", addresses)
	if s.OnActive != nil {
		s.OnActive(addresses)
	}
	s.serve(ctx, b, listeners)
	return b.Err()
}

// serve returns once ctx has ended or the broker has stopped, and every client has been let go.
func (s *Server) serve(ctx context.Context, b *broker.Broker, listeners []net.Listener) {
	ctx, stop := context.WithCancel(ctx)
	var connectors sync.WaitGroup
	budgets := transport.NewBudgets(s.Config.Broker.MemoryLimit)
	for i, connector := range s.Config.Connectors {
		server := &transport.Server{Broker: b, Protocols: protocols[connector.Protocol], Limits: connector.Limits, Budgets: budgets, Log: s.Log}
		connectors.Go(func() { server.Serve(ctx, listeners[i]) })
	}
	connectors.Go(func() { network.Run(ctx, b, s.Config.Network, s.Log) })
	select {
	case <-ctx.Done():
	case <-b.Done():
	}
	s.active.Store(nil)
	stop()
	connectors.Wait()
}

// brokerOptions gives each term a job store of its own, which connects once the term has begun.
func (s *Server) brokerOptions() broker.Options {
	options := s.Config.Broker
	if s.Config.Redis != nil {
		options.Scheduler.Store = redis.New(*s.Config.Redis, s.Log)
	}
	return options
}

// StoreDir gives a broker that is not persistent a store of its own, for what overflows memory.
func (s *Server) StoreDir() string {
	if s.Config.Persistent {
		return s.Config.StoreDir
	}
	return filepath.Join(filepath.Dir(s.Config.StoreDir), s.Config.Broker.Name+"-tmp_storage")
}
