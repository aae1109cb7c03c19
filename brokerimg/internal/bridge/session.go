package bridge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"
)

const (
	// dialTimeout bounds the opening of a socket, and silence bounds each wait for a server after that.
	dialTimeout = 5 * time.Second
	silence     = 15 * time.Second
)

// A session uses one socket until that fails or the bridge stops. It calls connected once it has logged in.
type session func(socket net.Conn, connected func()) error

// stayConnected runs one session after another, on each address in turn, until ctx ends. A session's
// socket is closed when it returns, and at the latest when abort ends.
func (s *server) stayConnected(ctx, abort context.Context, state *condition, run session) {
	// One line tells of every address, so that a standby's refusal does not hide the master's reason.
	var failures []string
	for turn := 0; ctx.Err() == nil; turn++ {
		address := s.addresses[turn%len(s.addresses)]
		var loggedIn time.Time
		err := s.connect(ctx, abort, address, run, func() {
			failures, loggedIn = nil, time.Now()
			state.clear("connected", slog.String("address", address))
		})
		sleep(ctx, longestPause-time.Since(loggedIn)) // spares a server that drops each session at once
		if failures = append(failures, fmt.Sprintf("%s: %v", address, err)); len(failures) == len(s.addresses) {
			state.wait(ctx, errors.New(strings.Join(failures, "; ")))
			failures = nil
		}
	}
}

func (s *server) connect(ctx, abort context.Context, address string, run session, connected func()) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(abort, func() { _ = socket.Close() })()
	if s.tls == nil {
		return run(socket, connected)
	}
	config := s.tls.Clone()
	config.ServerName, _ = splitHost(address)
	secure := tls.Client(socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return run(secure, connected)
}
