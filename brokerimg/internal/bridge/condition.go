package bridge

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// reminder is how often the log repeats that a part is still waiting.
	reminder = 30 * time.Second
	// newsInterval spaces out the lines of a wait whose reason keeps changing.
	newsInterval = 2 * time.Second
)

// A condition is what one part of the bridge is waiting for, if anything. It keeps every wait visible,
// in the log and in Bridge.Waiting, without a line for each attempt.
type condition struct {
	name string
	log  *slog.Logger

	mu         sync.Mutex
	reason     string // empty if it is not waiting
	since      time.Time
	pause      time.Duration
	lastLogged string
	loggedAt   time.Time
}

// report says why the part cannot go on.
func (c *condition) report(reason error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reason == "" {
		c.since = time.Now()
	}
	c.reason = reason.Error()
	if age := time.Since(c.loggedAt); age >= reminder || c.reason != c.lastLogged && age >= newsInterval {
		c.log.Warn("waiting", "reason", c.reason, "for", time.Since(c.since).Round(time.Second))
		c.lastLogged, c.loggedAt = c.reason, time.Now()
	}
}

// wait reports a failure and pauses, for longer each time, unless the bridge is stopping.
func (c *condition) wait(ctx context.Context, reason error) {
	if ctx.Err() != nil {
		return
	}
	c.report(reason)
	c.mu.Lock()
	c.pause = min(max(2*c.pause, firstPause), longestPause)
	pause := c.pause
	c.mu.Unlock()
	sleep(ctx, pause)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// clear ends the wait, if there is one, and logs the news.
func (c *condition) clear(news string, details ...slog.Attr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reason != "" {
		c.log.LogAttrs(context.Background(), slog.LevelInfo, news, details...)
		c.reason, c.pause, c.loggedAt = "", 0, time.Time{}
	}
}

// expect begins a wait that is no cause for alarm, and so is not logged.
func (c *condition) expect(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reason, c.since = reason, time.Now()
}

func (c *condition) waitingFor() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reason
}
