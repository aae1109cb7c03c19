// Package load drives persistent messages through a broker as fast as it takes them, and checks that
// each arrives as often as it should. It keeps no history, so that little of the machine goes to it.
//
//	run := load.New(shape)
//	defer run.Close()
//	began, err := run.Consume(ctx, broker)
//	sent, err := run.Produce(ctx, broker, load.For(2*time.Second))
//	ended, err := run.Drain(ctx)
package load

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
)

const (
	// patience is how long a broker may go without confirming or delivering anything.
	patience = 2 * time.Minute
	// idBytes start each body, and number the message from 0.
	idBytes = 8
)

// A Shape is a workload. Producers and consumers each have a connection, and are dealt out over the
// destinations.
type Shape struct {
	Destinations         []client.Destination
	Producers, Consumers int
	// InFlight is how many sends, or transactions, each producer keeps unanswered.
	InFlight  int
	BodyBytes int
	Prefetch  int
	// Batch, if set, is the number of sends in each transaction.
	Batch int
	// Dress, if set, adds headers to a message.
	Dress func(m *client.Message, id uint64)
	// Narrow, if set, changes what a consumer subscribes to.
	Narrow func(s *client.Subscription, consumer int)
}

// copies is how many deliveries each message is owed.
func (s Shape) copies() int {
	if s.Destinations[0].Kind == client.Topic {
		return s.Consumers / len(s.Destinations)
	}
	return 1
}

// An Endpoint is where a broker listens.
type Endpoint struct {
	Protocol client.Protocol
	Addr     string
	// User is also the password, and may be empty.
	User string
}

// Dial connects. A client id may be empty.
func (e Endpoint) Dial(ctx context.Context, clientID string) (client.Conn, error) {
	return client.Dial(ctx, e.Protocol, e.Addr, client.Options{User: e.User, Password: e.User, ClientID: clientID, Timeout: patience})
}

// A Run is one workload's messages, from the first send until all are accounted for. Its methods must
// be called from one goroutine.
type Run struct {
	shape     Shape
	consumers []*consumer

	numbered  atomic.Uint64
	delivered atomic.Int64
	// arrival is signalled by the delivery that reaches awaited, and by a failure.
	awaited atomic.Int64
	arrival chan struct{}

	mu sync.Mutex
	// doubtful are the messages whose sends got no answer, which may arrive or not.
	doubtful map[uint64]bool
	failure  error
}

// New returns a Run that has sent nothing.
func New(shape Shape) *Run {
	return &Run{shape: shape, arrival: make(chan struct{}, 1), doubtful: map[uint64]bool{}}
}

// Close drops the consumers' connections.
func (r *Run) Close() {
	for _, c := range r.consumers {
		c.conn.Close()
	}
}

func (r *Run) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, err)
	r.signal()
}

func (r *Run) failed() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

func (r *Run) signal() {
	select {
	case r.arrival <- struct{}{}:
	default:
	}
}
