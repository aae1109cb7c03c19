package harness

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// Delay has the broker's scheduler hold each message for a whole number of
// milliseconds. One that comes sooner is early; to judge late, promise check.OnTime.
// The drain waits until the last is due.
func Delay(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Schedule.Delay = d }}
}

// Repeat has the scheduler deliver each message that many more times, a period
// apart. With no [Delay], the first comes after one period.
func Repeat(times int, period time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Schedule.Repeat, c.Schedule.Period = times, period }}
}

// AwaitConsumed waits until n more messages have been consumed, or the last of a
// fixed number of [Messages]. The consumers leave the [Backlog] until the drain.
func (tr *Traffic) AwaitConsumed(n int) {
	tr.t.Helper()
	must(tr.t, tr.stream.AwaitConsumed(tr.t.Context(), n))
}
