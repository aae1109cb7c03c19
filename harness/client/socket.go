package client

import (
	"bytes"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/internal/sockets"
)

// A batchedSocket never blocks in Write. A goroutine sends what has gathered, so that pipelined requests
// share their system calls. What gathers is bounded by the requests that callers keep in flight.
type batchedSocket struct {
	net.Conn

	mu     sync.Mutex
	output bytes.Buffer
	// sending says that the goroutine is running. It ends when it has caught up.
	sending bool
	spare   bytes.Buffer // The goroutine's.
	// held keeps Write from starting it.
	held bool
}

func (s *batchedSocket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output.Write(data)
	s.startSending()
	return len(data), nil
}

// atOnce is for writes that no others are likely to join. It sends them without the goroutine, if it can.
func (s *batchedSocket) atOnce(write func() error) error {
	s.mu.Lock()
	s.held = true
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held = false; !s.sending {
		s.output.Next(sockets.TryWrite(s.Conn, s.output.Bytes()))
	}
	s.startSending()
	return err
}

func (s *batchedSocket) startSending() {
	if !s.sending && !s.held && s.output.Len() > 0 {
		s.sending = true
		go s.send()
	}
}

func (s *batchedSocket) send() {
	for runtime.Gosched(); s.swap(); runtime.Gosched() { // Lets goroutines that are about to write go first.
		if _, err := s.spare.WriteTo(s.Conn); err != nil {
			return // The reader meets the same trouble, after what the broker last said.
		}
	}
}

func (s *batchedSocket) swap() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output, s.spare = s.spare, s.output
	s.sending = s.spare.Len() > 0
	return s.sending
}

// SetWriteDeadline does nothing, since the exchange keeps the time.
func (*batchedSocket) SetWriteDeadline(time.Time) error { return nil }
