package transport

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Once another has waited patience for its memory, a client must move paceBytes in each patience spent on
// its socket.
const (
	paceBytes = 1 << 20
	patience  = 2 * time.Second
	// lookInterval is how often those that wait look for a client that has fallen behind.
	lookInterval = 20 * time.Millisecond
)

var errTooSlow = fmt.Errorf("the client moved less than %d bytes of a large message in %v, while others waited for its memory", paceBytes, patience)

// Budgets bound the memory of the large messages that are on their way in, and out, over all
// connectors. Messages that fit a connection's own buffer are never counted. The zero value bounds
// nothing.
type Budgets struct{ in, out *budget }

// NewBudgets returns the budgets of a broker with the given memory limit. Output gets more, since a
// healthy consumer may leave its socket unread while it works.
func NewBudgets(memoryLimit int64) Budgets {
	return Budgets{newBudget(memoryLimit / 4), newBudget(memoryLimit)}
}

// budget makes connections wait, and refuses none. One connection at a time may overdraw it, so a
// message of any size gets through, and connections that each hold part of one cannot deadlock.
type budget struct {
	limit   int64
	waiting atomic.Int64

	mu        sync.Mutex
	used      int64
	shares    map[*share]struct{}
	overdrawn *share
	freed     chan struct{} // nil unless someone waits
	nextLook  time.Time
}

func newBudget(limit int64) *budget { return &budget{limit: limit, shares: map[*share]struct{}{}} }

// share is one connection's part of a budget. It belongs to the reader or to the writer.
type share struct {
	budget *budget
	conn   *Conn
	bytes  int
	// done is the part of bytes that is to be given back.
	done int
	// irreplaceable says that the memory holds the last copy of a confirmed message, which is worth more than
	// the budget. If the client falls behind, the bytes are excused from counting, and it is not dropped.
	irreplaceable atomic.Bool
	excused       int // guarded by the budget's mutex

	// The client has moved so many bytes in so much time since it last met the pace.
	moved   int
	spent   time.Duration
	started time.Time
	// due is when it falls behind, or nil while it is not the client that is waited for.
	due atomic.Pointer[time.Time]
}

// take waits for room, or until the connection is stopped. Meanwhile it writes beat, unless that is nil.
func (s *share) take(bytes int, beat *heartBeat) error {
	s.stopClock(0)
	if s.tryTake(bytes) == nil {
		return nil
	}
	s.budget.waiting.Add(1)
	defer s.budget.waiting.Add(-1)
	var beatDue <-chan time.Time
	if beat != nil {
		beatDue = time.Tick(beat.interval)
	}
	began := time.Now()
	for freed := s.tryTake(bytes); freed != nil; freed = s.tryTake(bytes) {
		if err := s.conn.stopCause(); err != nil {
			return err
		}
		if time.Since(began) >= patience {
			s.budget.dropSlowest()
		}
		select {
		case <-freed:
		case <-beatDue:
			if err := beat.write(); err != nil {
				s.conn.StopReading()
				return err
			}
		case <-time.After(lookInterval):
		}
	}
	return nil
}

// tryTake returns nil if it succeeds, and otherwise a channel to wait on.
func (s *share) tryTake(bytes int) <-chan struct{} {
	b := s.budget
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+int64(bytes) > b.limit {
		if b.overdrawn != nil && b.overdrawn != s {
			if b.freed == nil {
				b.freed = make(chan struct{})
			}
			return b.freed
		}
		b.overdrawn = s
	}
	b.used += int64(bytes)
	b.shares[s] = struct{}{}
	s.bytes += bytes
	return nil
}

// dropSlowest drops no more clients than are waiting, since that may free enough.
func (b *budget) dropSlowest() {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if now.Before(b.nextLook) {
		return
	}
	b.nextLook = now.Add(lookInterval)
	behind := map[*Conn]time.Time{}
	for s := range b.shares {
		switch due := s.due.Load(); {
		case due == nil || !due.Before(now):
		case s.irreplaceable.Load():
			b.release(s, s.bytes-s.excused, true)
			s.excused = s.bytes
		default:
			behind[s.conn] = *due
		}
	}
	slowest := slices.SortedFunc(maps.Keys(behind), func(c, other *Conn) int { return behind[c].Compare(behind[other]) })
	for _, c := range slowest[:min(len(slowest), int(b.waiting.Load()))] {
		c.drop(errTooSlow)
	}
}

// keep marks all but so many bytes as done.
func (s *share) keep(bytes int) { s.done = max(s.bytes-bytes, 0) }

// giveBack returns what is done.
func (s *share) giveBack() {
	if s.done == 0 {
		return
	}
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	uncounted := min(s.done, s.excused)
	b.release(s, s.done-uncounted, s.done == s.bytes)
	if s.bytes, s.done, s.excused = s.bytes-s.done, 0, s.excused-uncounted; s.bytes == 0 {
		delete(b.shares, s)
		s.stopClock(paceBytes)
	}
}

// release stops counting some bytes of a share, which may be its last.
func (b *budget) release(s *share, bytes int, last bool) {
	b.used -= int64(bytes)
	if b.used <= b.limit || (b.overdrawn == s && last) {
		b.overdrawn = nil
	}
	if b.freed != nil && bytes > 0 {
		close(b.freed)
		b.freed = nil
	}
}

// startClock says that from now on the memory is held only because of the client.
func (s *share) startClock() {
	if s.bytes > 0 && s.started.IsZero() {
		s.started = time.Now()
		s.due.Store(new(s.started.Add(patience - s.spent)))
	}
}

func (s *share) stopClock(moved int) {
	if !s.started.IsZero() {
		s.due.Store(nil)
		s.spent, s.started = s.spent+time.Since(s.started), time.Time{}
	}
	if s.moved += moved; s.moved >= paceBytes {
		s.moved, s.spent = 0, 0
	}
}
