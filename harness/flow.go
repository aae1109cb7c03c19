package harness

import (
	"math"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// Forever is a [SendTimeout] that never ends a send.
const Forever time.Duration = math.MaxInt64

// SendTimeout is how long a send may wait for a broker that is alive but has no
// room. It then ends as unknown, and is repeated on the same connection. Without
// this option, a send that outlasts the [Timeout] makes its producer fail over.
func SendTimeout(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.SendTimeout = d }}
}

// HoldConsumers leaves a queue without consumers until [Traffic.Release] or the drain.
func HoldConsumers() TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.HoldConsumers = true }}
}

// Release starts the consumers if they were held, and lets them take the [Backlog] too.
func (tr *Traffic) Release() { tr.stream.Release() }

// AwaitBlocked waits until the producers have been blocked for d: all that time
// they kept their connections and a send waited, but none was confirmed or
// refused. From this call until [Traffic.AwaitResumed], a pause is no outage.
func (tr *Traffic) AwaitBlocked(d time.Duration) {
	tr.t.Helper()
	must(tr.t, tr.stream.AwaitBlocked(tr.t.Context(), d))
}

// AwaitResumed waits until producers that were found blocked get a send confirmed.
func (tr *Traffic) AwaitResumed() {
	tr.t.Helper()
	must(tr.t, tr.stream.AwaitResumed(tr.t.Context()))
}

// AwaitRefused waits until n sends in all have been refused, and returns the latest reason.
func (tr *Traffic) AwaitRefused(n int) (reason error) {
	tr.t.Helper()
	reason, err := tr.stream.AwaitRefused(tr.t.Context(), n)
	must(tr.t, err)
	return reason
}

// AwaitUnknown waits until n sends in all have ended with an unknown outcome, as
// by a timeout, and returns the latest reason.
func (tr *Traffic) AwaitUnknown(n int) (reason error) {
	tr.t.Helper()
	reason, err := tr.stream.AwaitUnknown(tr.t.Context(), n)
	must(tr.t, err)
	return reason
}

// Connections returns how many connections the producers have made so far.
func (tr *Traffic) Connections() int { return tr.stream.Counts().Connections }
