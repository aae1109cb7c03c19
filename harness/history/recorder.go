// Package history is the record of a run: what clients asked of the brokers,
// what they were told, and which faults struck, all on one monotonic clock.
//
// The harness records its own traffic. Use a [Recorder] to have check.Judge
// judge that of your own clients. The file is versioned text, one event a line
// (see docs/history.md). It ends with a count of its events, so one that was cut
// short is an error and never a shorter run.
//
// A verdict is only as sound as the record, which must keep one rule: record a
// request BEFORE its first byte is written, and a reply or delivery AFTER it is
// read. What the broker did then lies between the two stamps, however the
// goroutines are scheduled. A delivery may well precede its own confirm.
package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

const maxDetailBytes = 1024

// Recorder writes the history of a live run. It and its handles are safe for
// concurrent use. Each event is stamped and appended under one lock, so the
// file is in the order of observation. Recording reports no errors: the first
// one sticks, and Snapshot and Close return it.
type Recorder struct {
	began                  time.Time
	conns, faults, periods atomic.Uint64
	redact                 atomic.Pointer[func(string) string]

	mu            sync.Mutex
	file          *os.File
	writer        *event.Writer
	last          time.Duration
	latestFaultAt map[string]time.Duration // by kind
	closed        bool
}

// Create begins a history in a new file at path, and starts its clock.
func Create(path string) (*Recorder, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("create the history: %w", err)
	}
	r := &Recorder{began: time.Now(), file: file, writer: event.NewWriter(file), latestFaultAt: map[string]time.Duration{}}
	r.record(event.Event{Kind: event.Start, Wall: r.began.UTC().Format(time.RFC3339Nano)})
	return r, nil
}

// Redact makes all later free text pass through redact before it is written.
// Names, which verdicts rest on, do not.
func (r *Recorder) Redact(redact func(string) string) { r.redact.Store(&redact) }

// Elapsed returns the time on the history's clock.
func (r *Recorder) Elapsed() time.Duration { return time.Since(r.began) }

// Flush writes what is buffered, so that the death of the process cannot lose it.
func (r *Recorder) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.writer.Flush() // The error sticks.
}

func (r *Recorder) record(e event.Event) {
	if redact := r.redact.Load(); redact != nil && len(e.Detail)+len(e.SendTo)+len(e.ReceiveFrom) > 0 {
		e.Detail, e.SendTo, e.ReceiveFrom = (*redact)(e.Detail), (*redact)(e.SendTo), (*redact)(e.ReceiveFrom)
	}
	e.Detail = e.Detail[:min(len(e.Detail), maxDetailBytes)]
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	// Stamps rise strictly, so that a coarse clock hides no ordering.
	r.last = max(time.Since(r.began), r.last+1)
	e.At = r.last
	if e.Kind == event.Fault {
		r.latestFaultAt[e.Fault] = e.At
	}
	r.writer.Write(e)
}

// Snapshot returns a reader of all that is recorded so far, as a whole history.
// Recording may go on meanwhile. The reader is valid until Close.
func (r *Recorder) Snapshot() (io.Reader, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	flushErr := r.writer.Flush()
	size, seekErr := r.file.Seek(0, io.SeekCurrent)
	if err := errors.Join(flushErr, seekErr); err != nil {
		return nil, fmt.Errorf("write the history: %w", err)
	}
	end := bytes.NewReader(r.writer.EndLine())
	return io.MultiReader(io.NewSectionReader(r.file, 0, size), end), nil
}

// Close ends the history. Later events are dropped, and a second Close does nothing.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	if err := errors.Join(r.writer.Close(), r.file.Close()); err != nil {
		return fmt.Errorf("write the history: %w", err)
	}
	return nil
}
