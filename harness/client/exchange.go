package client

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// An exchange is the part of a connection that no protocol changes: it gives
// each request exactly one answer, in time. Whichever of the connection's
// goroutines meets trouble closes the socket, which frees the others.
type exchange struct {
	socket  net.Conn
	options Options
	workers sync.WaitGroup
	ending  chan struct{} // Closed with the socket.
	done    chan struct{}

	calling sync.Mutex // Held during each callback.

	mu      sync.Mutex
	last    uint64
	pending map[uint64]request
	err     error
}

// unanswered is the number of a request that wants no reply.
const unanswered = 0

type request struct {
	made time.Time
	// patient means that the request is a send under Options.SendTimeout.
	patient bool
	done    func(error)
}

func newExchange(socket net.Conn, options Options) *exchange {
	return &exchange{
		socket: socket, options: options, pending: map[uint64]request{},
		ending: make(chan struct{}), done: make(chan struct{}),
	}
}

// run starts the connection's loops. The first to return ends it.
func (x *exchange) run(loops ...func() error) {
	for _, loop := range append(loops, x.watchClock) {
		x.workers.Go(func() { x.end(loop()) })
	}
	go func() {
		x.workers.Wait()
		for _, number := range slices.Sorted(maps.Keys(x.pending)) {
			x.pending[number].done(x.err)
		}
		close(x.done)
	}()
}

// begin numbers a request, from 1. Unless the connection has ended, it calls
// start, under the lock, so requests start in the order of their numbers. One
// with no done is numbered unanswered.
func (x *exchange) begin(isSend bool, done func(error), start func(number uint64) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.err != nil {
		return x.err
	}
	if done == nil {
		return start(unanswered)
	}
	x.last++
	if err := start(x.last); err != nil {
		return err
	}
	x.pending[x.last] = request{time.Now(), isSend && x.options.SendTimeout > 0, done}
	return nil
}

// answer completes a request, and reports whether there ever was one. An answer
// that comes after a send timeout is dropped.
func (x *exchange) answer(number uint64, outcome error) bool {
	x.mu.Lock()
	r, waiting := x.pending[number]
	delete(x.pending, number)
	known := 0 < number && number <= x.last
	x.mu.Unlock()
	if waiting {
		x.call(func() { r.done(outcome) })
	}
	return known
}

func (x *exchange) awaits(number uint64) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, waiting := x.pending[number]
	return waiting
}

func (x *exchange) call(callback func()) {
	x.calling.Lock()
	defer x.calling.Unlock()
	callback()
}

// everyTick calls check, often compared with the timeouts, until it fails or the connection ends.
func (x *exchange) everyTick(check func() error) error {
	shortest := x.options.Timeout
	if x.options.SendTimeout > 0 {
		shortest = min(shortest, x.options.SendTimeout)
	}
	ticker := time.NewTicker(max(time.Millisecond, shortest/20))
	defer ticker.Stop()
	for {
		select {
		case <-x.ending:
			return nil
		case <-ticker.C:
			if err := check(); err != nil {
				return err
			}
		}
	}
}

func (x *exchange) watchClock() error {
	return x.everyTick(func() error {
		sends, err := x.overdue()
		for _, number := range sends {
			x.answer(number, fmt.Errorf("%w after %v", ErrSendTimeout, x.options.SendTimeout))
		}
		return err
	})
}

// overdue returns the patient sends whose time is up, or an error if that of another request is.
func (x *exchange) overdue() (sends []uint64, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	now := time.Now()
	for number, r := range x.pending {
		switch age := now.Sub(r.made); {
		case r.patient && age > x.options.SendTimeout:
			sends = append(sends, number)
		case !r.patient && age > x.options.Timeout:
			return nil, x.timedOut()
		}
	}
	slices.Sort(sends)
	return sends, nil
}

func (x *exchange) timedOut() error { return fmt.Errorf("%w for %v", ErrTimeout, x.options.Timeout) }

// end closes the socket. The first cause is the one that is reported.
func (x *exchange) end(cause error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.err == nil {
		x.err = cause
		x.socket.Close()
		close(x.ending)
	}
}

func (x *exchange) Done() <-chan struct{} { return x.done }

func (x *exchange) Err() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.err
}

func (x *exchange) Close() {
	x.end(net.ErrClosed)
	<-x.done
}

// signal wakes the goroutine that waits on a channel with room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
