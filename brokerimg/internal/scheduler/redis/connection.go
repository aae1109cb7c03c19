package redis

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	// Timeout bounds a call, which gets a second more for each bytesPerSecond that it carries.
	Timeout        = 2 * time.Second
	bytesPerSecond = 4 << 20
)

// disableLibraryLog stops go-redis from logging each failed dial: the broker logs an outage once.
var disableLibraryLog = sync.OnceFunc(logging.Disable)

var errDisconnected = errors.New("the connection to Redis was lost")

// A connection never retries or dials again: after a failure the broker claims the store anew, and
// compares it with the journal, since another server may now have the address.
type connection struct {
	*goredis.Client
	lifetime context.Context
	close    context.CancelFunc
}

// newConnection returns a connection that dials at its first call. It closes when ctx ends, which also
// ends a call in flight.
func newConnection(ctx context.Context, options Options) (*connection, error) {
	settings, err := options.parse()
	if err != nil {
		return nil, err
	}
	disableLibraryLog()
	settings.Protocol, settings.DisableIdentity = 2, true
	// For go-redis, -1 disables a feature and 0 selects its default.
	settings.PoolSize, settings.PipelinePoolSize, settings.ConnMaxIdleTime = 1, -1, -1
	settings.MaxRetries, settings.DialerRetries = -1, 1
	settings.ContextTimeoutEnabled, settings.DialTimeout, settings.ReadTimeout, settings.WriteTimeout = true, Timeout, -1, -1

	dial := goredis.NewDialer(settings)
	var hasDialed atomic.Bool
	settings.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		if hasDialed.Swap(true) {
			return nil, errDisconnected
		}
		return dial(ctx, network, address)
	}

	c := &connection{Client: goredis.NewClient(settings)}
	c.lifetime, c.close = context.WithCancel(ctx)
	context.AfterFunc(c.lifetime, func() { _ = c.Close() })
	return c, nil
}

// newCallContext returns the context for one call that carries byteCount bytes.
func (c *connection) newCallContext(byteCount int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.lifetime, Timeout+time.Duration(byteCount/bytesPerSecond)*time.Second)
}
