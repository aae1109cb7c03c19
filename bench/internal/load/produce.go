package load

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
)

// A Limit says when producers stop.
type Limit struct {
	messages int64
	duration time.Duration
	ready    func()
}

// For stops after a time.
func For(d time.Duration) Limit { return Limit{duration: d} }

// Count stops after a number of messages.
func Count(messages int) Limit { return Limit{messages: int64(messages)} }

// After has ready called between connecting and the first send.
func (l Limit) After(ready func()) Limit {
	l.ready = ready
	return l
}

// Sent describes the confirmed sends of one call of Produce.
type Sent struct {
	Messages     int
	Began, Ended time.Time
	// latencies are from each send, or begin, to its confirm.
	latencies []time.Duration
}

// Percentile returns the latency that a share of the confirms, such as 0.99, kept within.
func (s Sent) Percentile(share float64) time.Duration {
	slices.Sort(s.latencies)
	return s.latencies[int(share*float64(len(s.latencies)-1))]
}

// Produce connects the producers, sends until the limit, and returns when every send has its answer.
// If one fails, the Run is still good: that message is in doubt.
func (r *Run) Produce(ctx context.Context, to Endpoint, limit Limit) (Sent, error) {
	p := &production{Run: r, limit: limit}
	var slots []*slot
	for i := range r.shape.Producers {
		conn, err := to.Dial(ctx, "")
		if err != nil {
			return Sent{}, err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		for range r.shape.InFlight {
			slots = append(slots, p.newSlot(conn, r.shape.Destinations[i%len(r.shape.Destinations)]))
		}
	}
	if limit.ready != nil {
		limit.ready()
	}
	p.began = time.Now()
	p.busy.Add(len(slots))
	for _, s := range slots {
		s.next(p.began)
	}
	p.busy.Wait()

	sent := Sent{Began: p.began, Ended: time.Now()}
	var err error
	for _, s := range slots {
		sent.Messages += len(s.latencies) * len(s.bodies)
		sent.latencies = append(sent.latencies, s.latencies...)
		err = cmp.Or(err, s.err)
	}
	return sent, err
}

// production is one call of Produce.
type production struct {
	*Run
	limit   Limit
	began   time.Time
	started atomic.Int64
	busy    sync.WaitGroup
}

func (p *production) allows(messages int, now time.Time) bool {
	if p.limit.duration > 0 {
		return now.Sub(p.began) < p.limit.duration
	}
	return p.started.Add(int64(messages)) <= p.limit.messages
}

// A slot keeps one send or transaction in flight: each answer starts the next, on the connection's own
// goroutine.
type slot struct {
	*production
	conn     client.Conn
	to       client.Destination
	bodies   [][]byte // are used again once answered
	onAnswer func(error)

	firstID   uint64
	sentAt    time.Time
	latencies []time.Duration
	err       error
}

func (p *production) newSlot(conn client.Conn, to client.Destination) *slot {
	s := &slot{production: p, conn: conn, to: to, bodies: make([][]byte, max(1, p.shape.Batch))}
	s.onAnswer = s.answered
	noise := rand.NewChaCha8([32]byte{}) // so that nothing gains by compressing
	for i := range s.bodies {
		s.bodies[i] = make([]byte, max(idBytes, p.shape.BodyBytes))
		_, _ = noise.Read(s.bodies[i]) // It cannot fail.
	}
	return s
}

func (s *slot) next(now time.Time) {
	if !s.allows(len(s.bodies), now) {
		s.busy.Done()
		return
	}
	s.sentAt, s.firstID = now, s.numbered.Add(uint64(len(s.bodies)))-uint64(len(s.bodies))
	if err := s.send(); err != nil {
		s.answered(err)
	}
}

func (s *slot) send() error {
	if s.shape.Batch == 0 {
		return s.conn.Send(s.to, s.message(0), s.onAnswer)
	}
	transactor, ok := s.conn.(client.Transactor)
	if !ok {
		return fmt.Errorf("a %T has no transactions", s.conn)
	}
	// Only the commit's answer counts. Whether it told the truth shows in the drain.
	tx, err := transactor.Begin(nil)
	for i := 0; i < len(s.bodies) && err == nil; i++ {
		err = tx.Send(s.to, s.message(i), nil)
	}
	if err != nil {
		return err
	}
	return tx.Commit(s.onAnswer)
}

func (s *slot) message(i int) client.Message {
	id, m := s.firstID+uint64(i), client.Message{Persistent: true, Body: s.bodies[i]}
	binary.BigEndian.PutUint64(m.Body, id)
	if s.shape.Dress == nil {
		return m
	}
	dressed := m // Only this copy escapes to the heap.
	s.shape.Dress(&dressed, id)
	return dressed
}

func (s *slot) answered(err error) {
	if err == nil {
		now := time.Now()
		s.latencies = append(s.latencies, now.Sub(s.sentAt))
		s.next(now)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.bodies {
		s.doubtful[s.firstID+uint64(i)] = true
	}
	s.err = fmt.Errorf("send to %s: %w", s.to, err)
	s.busy.Done()
}
