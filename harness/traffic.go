package harness

import (
	"fmt"
	"testing"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/run"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// Traffic is a running stream of recorded messages.
type Traffic struct {
	t      testing.TB
	run    *run.Run
	stream *traffic.Traffic
}

// Traffic starts producers and consumers on a destination. They fail over by
// themselves, repeat a send whose outcome is unknown, and run until Verify.
func (s *Stack) Traffic(destination client.Destination, options ...TrafficOption) *Traffic {
	s.t.Helper()
	stream, err := s.run.StartTraffic(s.t.Context(), trafficConfig(destination, options))
	must(s.t, err)
	return &Traffic{s.t, s.run, stream}
}

// AwaitConfirmed waits until the brokers have confirmed n more sends, or the
// last of a fixed number of [Messages].
func (tr *Traffic) AwaitConfirmed(n int) {
	tr.t.Helper()
	must(tr.t, tr.stream.AwaitConfirmed(tr.t.Context(), n))
}

// AwaitBacklog waits until a fixed number of [Messages] are all confirmed, and
// all but the [Backlog] are acknowledged.
func (tr *Traffic) AwaitBacklog() {
	tr.t.Helper()
	must(tr.t, tr.stream.AwaitBacklog(tr.t.Context()))
}

// Confirmed returns how many messages have been confirmed so far.
func (tr *Traffic) Confirmed() int { return tr.stream.Counts().Confirmed }

// ServedBy returns the name of the node that confirmed the latest send.
func (tr *Traffic) ServedBy() string { return tr.stream.ServedBy() }

// Verify judges the traffic, and fails the test unless the verdict is a pass.
// An inconclusive run fails it too.
func (tr *Traffic) Verify(promises ...check.Promise) check.Result {
	tr.t.Helper()
	result := tr.Judge(promises...)
	must(tr.t, tr.run.CheckVerdict(result))
	return result
}

// Judge heals every fault, lets the producers finish, drains the destination
// and judges the history by the promises. It prints the report and returns the
// result, whatever the verdict: it is for tests that expect a violation.
func (tr *Traffic) Judge(promises ...check.Promise) check.Result {
	tr.t.Helper()
	result, err := tr.run.Judge(tr.t.Context(), tr.stream, promises...)
	must(tr.t, err)
	fmt.Fprint(tr.t.Output(), tr.run.Report(result).Text())
	return result
}
