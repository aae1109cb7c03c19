package history

import "github.com/mqchaos/mqchaos/harness/internal/event"

// Reason says why traffic is expected to pause during a [Period].
type Reason event.Reason

// The reasons for a pause.
const (
	AllDown = Reason(event.AllDown) // no node can serve: excuses confirms and deliveries
	Blocked = Reason(event.Blocked) // flow control is meant to bite: excuses both too
	Idle    = Reason(event.Idle)    // the producers have nothing to send: excuses confirms
	Held    = Reason(event.Held)    // the consumers are kept from consuming: excuses deliveries
)

// Period is a span in which a pause in traffic is expected, and so is no outage.
type Period struct {
	recorder *Recorder
	id       uint64
}

// Period begins such a span for one stream, or for all if stream is empty.
// Declare [AllDown] before the last serving node is taken down and end it when
// one is started; [Held] while consumers are stopped to build a backlog; [Idle]
// while producers are stopped or have sent all they were asked to.
func (r *Recorder) Period(reason Reason, stream string) *Period {
	p := &Period{recorder: r, id: r.periods.Add(1)}
	r.record(event.Event{Kind: event.Period, ID: p.id, Reason: event.Reason(reason), Stream: stream})
	return p
}

// End ends the period. One that is never ended lasts for the rest of the run.
func (p *Period) End() { p.recorder.record(event.Event{Kind: event.PeriodEnd, ID: p.id}) }
