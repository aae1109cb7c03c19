package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/harness/client"
)

// A Listener says that a service serves a protocol on a container port. A service
// that has any is asked whether it serves there, and on no conventional port.
type Listener struct {
	Service  string
	Protocol client.Protocol
	Port     int
}

func (n *Node) listeners() (endpoints []Endpoint) {
	for _, l := range n.stack.Listeners {
		if l.Service == n.Name {
			endpoints = append(endpoints, Endpoint{n, l.Protocol, l.Port})
		}
	}
	return endpoints
}

// An Endpoint is where one node serves one protocol.
type Endpoint struct {
	Node     *Node
	Protocol client.Protocol
	Port     int
}

// Endpoint says where the node serves a protocol.
func (n *Node) Endpoint(protocol client.Protocol) (Endpoint, error) {
	port := cmp.Or(n.stack.Ports[protocol.Name()], protocol.Port())
	for _, listener := range n.listeners() {
		if listener.Protocol.Name() == protocol.Name() {
			port = listener.Port
		}
	}
	return Endpoint{n, protocol, port}, n.requirePort(port)
}

// endpoints lists the protocols in which the node can be asked whether it serves.
// Two may share a port, of which the broker speaks only one.
func (n *Node) endpoints() (endpoints []Endpoint, err error) {
	if declared := n.listeners(); len(declared) > 0 {
		return declared, nil
	}
	for _, protocol := range client.Protocols() {
		if endpoint, missing := n.Endpoint(protocol); missing == nil {
			endpoints = append(endpoints, endpoint)
		} else {
			err = cmp.Or(err, missing)
		}
	}
	if len(endpoints) == 0 {
		return nil, err
	}
	return endpoints, nil
}

// anyServing returns nil if one of the endpoints answers a handshake.
func anyServing(ctx context.Context, endpoints []Endpoint) (reasons error) {
	for _, endpoint := range endpoints {
		err := endpoint.Serving(ctx)
		if err == nil {
			return nil
		}
		reasons = errors.Join(reasons, err)
	}
	return reasons
}

// Dial connects to the node as it runs now.
func (e Endpoint) Dial(ctx context.Context, options client.Options) (client.Conn, error) {
	options.ServerName = e.Node.Name
	conn, err := dialPort(ctx, e.Node, e.Port, func(addr string) (client.Conn, error) {
		return client.Dial(ctx, e.Protocol, addr, options)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Node.Name, err)
	}
	e.Node.restart.pending.Store(false)
	return conn, nil
}

// Serving returns nil if the endpoint answers a handshake. An open port would
// prove nothing, since Docker's proxy accepts connections for a standby too.
func (e Endpoint) Serving(ctx context.Context) error {
	if v := e.Node.view.Load(); v.State.Paused {
		return fmt.Errorf("%s %s", e.Node.Name, v)
	}
	conn, err := e.Dial(ctx, client.Options{})
	if err == nil {
		conn.Close()
	}
	if errors.Is(err, client.ErrLogin) {
		e.Node.restart.pending.Store(false)
		return nil // Only a broker that serves checks credentials.
	}
	return err
}
