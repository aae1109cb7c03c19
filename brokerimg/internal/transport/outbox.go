package transport

import (
	"errors"
	"sync"
	"time"
)

const (
	// MaxUnreadReplyBytes bounds the replies that a client has left unread. Past it, the client's
	// requests are not read either.
	MaxUnreadReplyBytes = 16 << 20
	replyOverheadBytes  = 128
	// maxConfirmBytes bounds the confirms that the reader writes itself.
	maxConfirmBytes = BufferBytes / 4
)

var errUnreadBeforeLogin = errors.New("the client has not logged in, and leaves its replies unread")

// Outbox is a connection's ordered queue of things to write. Adding to it never blocks, so broker
// callbacks may do it.
//
// Items are written by a goroutine, the writer. While that sleeps, the reader may borrow its part, to
// write the confirms that its own flush has brought about.
type Outbox[T any] struct {
	conn     *Conn
	write    func(T) error
	finished chan struct{}

	mu         sync.Mutex
	filled     sync.Cond // the writer waits on it
	drained    sync.Cond // the reader waits on it
	items      []T
	replyBytes int
	closed     bool
	asleep     bool // the writer waits, and has not been woken; any items are confirms
	flushing   bool // the reader is about to look for confirms
	keepAlive  *time.Timer
	active     bool // something was added since the last keep-alive tick
}

// NewOutbox starts the connection's writer. It calls write for each item, which encodes it into
// c.Out, and flushes whenever it has caught up. An error ends the connection.
func NewOutbox[T any](c *Conn, write func(T) error) *Outbox[T] {
	o := &Outbox[T]{conn: c, write: write, finished: make(chan struct{})}
	o.filled.L, o.drained.L = &o.mu, &o.mu
	c.outbox = o
	go func() {
		defer close(o.finished)
		if err := o.run(); err != nil {
			o.stop()
			c.StopReading()
		}
	}()
	return o
}

// Push adds an item whose number is bounded elsewhere, as deliveries are by prefetch.
func (o *Outbox[T]) Push(item T) { o.add(item, 0, false) }

// Reply adds the answer to a request. textBytes is the length of any text that it holds.
func (o *Outbox[T]) Reply(item T, textBytes int) { o.add(item, replyOverheadBytes+textBytes, false) }

// Confirm is Reply for an answer whose write only encodes it: that cannot fail, wait, or call the
// broker or the outbox.
func (o *Outbox[T]) Confirm(item T, textBytes int) { o.add(item, replyOverheadBytes+textBytes, true) }

// Extend lets join add to the last item, if that is yet to be written, and reports whether it did.
// join runs with the outbox locked. It must not take more memory, since that would go uncounted.
func (o *Outbox[T]) Extend(join func(last *T) bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.items) > 0 && !o.closed && join(&o.items[len(o.items)-1])
}

func (o *Outbox[T]) add(item T, replyBytes int, isConfirm bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	o.items = append(o.items, item)
	o.replyBytes += replyBytes
	o.active = true
	if !isConfirm || !o.flushing || o.replyBytes > maxConfirmBytes {
		o.wake()
	}
}

func (o *Outbox[T]) wake() {
	o.asleep = false
	o.filled.Signal()
}

// heartBeat is what the writer sends while it waits for memory, and so takes no items from its outbox.
type heartBeat struct {
	interval time.Duration
	write    func() error
}

// KeepAlive adds item as often as is needed to keep every gap in the output shorter than limit.
func (o *Outbox[T]) KeepAlive(limit time.Duration, item T) {
	tick := limit / 3 // a gap spans two ticks at most
	o.conn.heartBeat.Store(&heartBeat{interval: tick, write: func() error { return o.writeAll([]T{item}) }})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keepAlive = time.AfterFunc(tick, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.closed {
			return
		}
		if !o.active && len(o.items) == 0 {
			o.items = append(o.items, item)
		}
		if len(o.items) > 0 { // also confirms, if a stalled disk holds the reader
			o.wake()
		}
		o.active = false
		o.keepAlive.Reset(tick)
	})
}

// Close writes what is queued, if the client takes it soon, and ends the writer.
func (o *Outbox[T]) Close() {
	_ = o.conn.socket.SetWriteDeadline(o.conn.farewellDeadline())
	o.stop()
	<-o.finished
}

func (o *Outbox[T]) stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.keepAlive != nil {
		o.keepAlive.Stop()
	}
	o.wake()
	o.drained.Signal()
}

// attend is the reader's turn, before it waits for input. It flushes the session and sends the confirms
// that this gave, which spares a lone producer the waking of a second thread.
func (o *Outbox[T]) attend() error {
	o.mu.Lock()
	o.flushing = true
	o.mu.Unlock()
	o.conn.prepareToWait()

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.flushing = false; o.asleep && len(o.items) > 0 {
		o.conn.impatient = true
		err := o.writeAll(o.items)
		clear(o.items)
		o.conn.impatient, o.items, o.replyBytes = false, o.items[:0], 0
		if err != nil {
			return err
		}
		if len(o.conn.unsent) > 0 {
			o.wake()
		}
	}
	return o.awaitRoom()
}

// awaitRoom has no deadline, so it is not for a client that has yet to log in.
func (o *Outbox[T]) awaitRoom() error {
	if o.replyBytes > BufferBytes && o.conn.session.Load() == nil {
		return errUnreadBeforeLogin
	}
	for o.replyBytes > MaxUnreadReplyBytes && !o.closed {
		o.drained.Wait()
	}
	return nil
}

func (o *Outbox[T]) run() error {
	var batch []T
	for {
		if batch = o.take(batch); len(batch) == 0 && len(o.conn.unsent) == 0 {
			return nil
		}
		if err := o.conn.sendUnsent(); err != nil {
			return err
		}
		if err := o.writeAll(batch); err != nil {
			return err
		}
		o.conn.outputFlushed()
		if o.conn.owesFlush {
			o.conn.owesFlush = false
			o.conn.flushSession()
		}
	}
}

func (o *Outbox[T]) writeAll(items []T) error {
	for _, item := range items {
		if err := o.write(item); err != nil {
			return err
		}
	}
	return o.conn.Out.Flush()
}

// take waits for work, and swaps the items for the batch that is done. There is none once closed.
func (o *Outbox[T]) take(done []T) []T {
	clear(done)
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.items) == 0 && len(o.conn.unsent) == 0 && !o.closed {
		o.asleep = true
		o.filled.Wait()
	}
	batch := o.items
	o.items, o.replyBytes = done[:0], 0
	o.drained.Signal()
	return batch
}
