package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/stomp"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// protocols says what each kind of connector serves.
var protocols = map[config.Protocol][]transport.Protocol{
	config.Auto:  {amqp.Protocol, openwire.Protocol, network.Protocol, stomp.Protocol},
	config.STOMP: {stomp.Protocol},
	config.AMQP:  {amqp.Protocol},
}

// A killed predecessor on the same host can lose its lock a moment before it loses its ports.
const (
	portPatience = time.Second
	portRetry    = 5 * time.Millisecond
)

func listenAll(ctx context.Context, connectors []config.Connector) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, connector := range connectors {
		listener, err := listen(ctx, connector.Address)
		if err != nil {
			for _, open := range listeners {
				_ = open.Close()
			}
			return nil, fmt.Errorf("connector %s: %w", connector.Name, err)
		}
		if connector.TLS != nil {
			listener = tls.NewListener(listener, connector.TLS)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	for deadline := time.Now().Add(portPatience); ; time.Sleep(portRetry) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}
