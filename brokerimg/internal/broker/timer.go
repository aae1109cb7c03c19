package broker

import "time"

// A timer belongs to one term, and is used with the broker's mutex held. Close stops those that are
// set: one for a distant expiry would keep all of a deposed broker's memory until then.
type timer struct {
	broker *Broker
	clock  *time.Timer
	// firings counts those that are set, or that have begun and wait for the mutex.
	firings int
}

// after runs action as an operation of its own, unless the broker has stopped by then.
func (b *Broker) after(delay time.Duration, action func()) *timer {
	t := &timer{broker: b}
	t.clock = time.AfterFunc(delay, func() {
		b.mu.Lock()
		defer b.unlock()
		t.count(-1)
		if !b.stopped() {
			action()
			b.flush()
		}
	})
	t.count(1)
	return t
}

// Reset sets the timer anew, whether or not it has fired.
func (t *timer) Reset(delay time.Duration) {
	if !t.clock.Reset(delay) {
		t.count(1)
	}
}

// Stop cannot hold back a firing that already waits for the mutex.
func (t *timer) Stop() {
	if t.clock.Stop() {
		t.count(-1)
	}
}

func (t *timer) count(change int) {
	b := t.broker
	if t.firings += change; t.firings == 0 {
		delete(b.timers, t)
	} else {
		b.timers[t] = struct{}{}
	}
	if b.stopped() { // Close may have come already.
		t.Stop()
	}
}
