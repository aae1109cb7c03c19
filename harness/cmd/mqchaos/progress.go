package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

const (
	redrawInterval = 100 * time.Millisecond
	// In a log, a line this often shows that the run is alive.
	heartbeatInterval = 10 * time.Second
	eraseLine         = "\r\x1b[K"
)

// A progress prints each event as a line. On a terminal it keeps a live line of
// totals below them, and elsewhere it writes no control characters.
type progress struct {
	out  io.Writer
	live bool
	stop func()

	mu             sync.Mutex
	began, printed time.Time
	totals         drill.Progress
}

func watch() *progress {
	return newProgress(os.Stdout, term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "")
}

func newProgress(out io.Writer, live bool) *progress {
	p := &progress{out: out, live: live}
	stopping := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(redrawInterval); ; {
			select {
			case <-ticks:
				p.tick()
			case <-stopping:
				p.erase()
				return
			}
		}
	})
	p.stop = func() { close(stopping); ticking.Wait() }
	return p
}

// Planned shows only the first plan, since each replay has the same.
func (p *progress) Planned(plan string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.began.IsZero() {
		plan = ""
	}
	p.erase()
	fmt.Fprintln(p.out, plan)
	p.began, p.printed, p.totals = time.Now(), time.Now(), drill.Progress{}
}

func (p *progress) Happened(event string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.println(time.Since(p.began), event)
}

func (p *progress) HappenedAt(at time.Duration, event string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.println(at, event)
}

func (p *progress) Progressed(totals drill.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals = totals
}

func (p *progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := "setting up"
	if p.totals.Confirmed > 0 {
		status = fmt.Sprintf("%d confirmed, %d received", p.totals.Confirmed, p.totals.Received)
	}
	switch {
	case p.began.IsZero():
	case p.live:
		fmt.Fprint(p.out, eraseLine, formatStamp(time.Since(p.began)), status)
	case time.Since(p.printed) >= heartbeatInterval:
		p.println(time.Since(p.began), status)
	}
}

func (p *progress) println(at time.Duration, text string) {
	p.erase()
	stamp := formatStamp(at)
	fmt.Fprint(p.out, stamp, words.Indent(text, len(stamp)), "\n")
	p.printed = time.Now()
}

func formatStamp(at time.Duration) string { return fmt.Sprintf("%6.1fs  ", at.Seconds()) }

func (p *progress) erase() {
	if p.live {
		fmt.Fprint(p.out, eraseLine)
	}
}
