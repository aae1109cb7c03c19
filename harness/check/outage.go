package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// A side is one end of a stream, which feels an outage in its own way.
type side int

const (
	producers side = iota
	consumers
	sides
)

// pause judges a span without confirms or deliveries. Each fault that began within
// it is charged all of it, and the fault before only the part up to the next.
func (s *stream) pause(side side, sub *subscription, from, to time.Duration) {
	if from >= to {
		return
	}
	next := to
	for _, f := range slices.Backward(s.run.faults) {
		if f.beganAt <= from {
			s.charge(f, side, from, next)
			break
		}
		if f.beganAt < to {
			s.charge(f, side, from, to)
			next = f.beganAt
		}
	}
	budget := s.run.terms.maxOutage
	if to-from <= budget || s.counts.Stuck > 0 && side == consumers { // A stuck message is not an outage as well.
		return
	}
	if length := s.unexcused(side, from, to); length > budget {
		what := fmt.Sprintf("%s paused for %v from %v, over the budget of %v",
			[sides]string{"confirms", "deliveries"}[side], words.Round(length), words.Round(from), budget)
		s.findings = append(s.findings, incident(cause{class: Outage, sub: sub, what: what}, from, to))
	}
}

func (s *stream) charge(f *fault, side side, from, to time.Duration) {
	if longest := &s.exposures.at(f.number).outage[side]; to-from > *longest {
		*longest = max(*longest, s.unexcused(side, from, to))
	}
}

func (s *stream) endConfirmPause(at time.Duration) {
	s.pause(producers, nil, s.lastConfirmAt, at)
	s.lastConfirmAt = at
}

// endDeliveryPause counts only the time in which there was something to deliver:
// this message, or any other that was waiting.
func (sub *subscription) endDeliveryPause(m *message, r *receipt) {
	s := sub.stream
	available := m.sentAt
	if m.scheduled {
		available = s.latestDue(m, r)
	}
	s.pause(consumers, sub, max(sub.lastDeliveryAt, min(available, sub.awaitedSince)), s.run.now)
	sub.lastDeliveryAt = s.run.now
}

// judgeFinalPauses judges the pauses that nothing ended. After a complete drain
// an undelivered message is lost, and not an outage as well.
func (s *stream) judgeFinalPauses() {
	end := min(s.drain.endedAt, s.run.now)
	if s.inFlight > 0 || s.lastTroubleAt >= s.lastConfirmAt {
		s.endConfirmPause(min(s.drain.beganAt, end))
	}
	for _, sub := range s.subs {
		if !s.drain.complete {
			s.pause(consumers, sub, max(sub.lastDeliveryAt, sub.awaitedSince), end)
		}
	}
}

func summarize(faults []Fault, outage func(Fault) time.Duration) Outages {
	var lengths []time.Duration
	for _, f := range faults {
		if f.TookEffect {
			lengths = append(lengths, outage(f))
		}
	}
	n := len(lengths)
	if n == 0 {
		return Outages{}
	}
	slices.Sort(lengths)
	return Outages{Median: (lengths[(n-1)/2] + lengths[n/2]) / 2, Worst: lengths[n-1]}
}
