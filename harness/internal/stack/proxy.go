package stack

import (
	"context"
	"io"
	"net"
	"sync"
)

type proxyKey struct {
	node *Node
	port int
}

// A proxy gives a container port one loopback address for the whole run.
type proxy struct {
	proxyKey
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Addr returns a loopback address that leads to the node's port on whichever
// boot is current. While nothing listens there, connections are closed at once.
func (n *Node) Addr(port int) (string, error) {
	if err := n.requirePort(port); err != nil {
		return "", err
	}
	s, key := n.stack, proxyKey{n, port}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proxies[key] == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		ctx, stop := context.WithCancel(context.Background())
		p := &proxy{proxyKey: key, listener: listener, stop: stop}
		p.running.Go(func() { p.accept(ctx) })
		s.proxies[key] = p
	}
	return s.proxies[key].listener.Addr().String(), nil
}

func (p *proxy) accept(ctx context.Context) {
	for {
		user, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.forward(ctx, user) })
	}
}

func (p *proxy) forward(ctx context.Context, user net.Conn) {
	defer user.Close()
	service, err := dialPort(ctx, p.node, p.port, func(addr string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	})
	if err != nil {
		return
	}
	defer service.Close()
	defer context.AfterFunc(ctx, func() { service.Close(); user.Close() })()

	// Either copy ends when its source does, and how makes no difference.
	p.running.Go(func() {
		_, _ = io.Copy(service, user)
		_ = service.(*net.TCPConn).CloseWrite() // Replies may still be on their way.
	})
	_, _ = io.Copy(user, service)
}

func (s *Stack) closeProxies() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.proxies {
		p.listener.Close()
		p.stop()
		p.running.Wait()
	}
}
