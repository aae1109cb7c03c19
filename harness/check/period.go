package check

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// A period is a declared span in which a pause is expected.
type period struct {
	reason   event.Reason
	stream   *stream // nil for all
	from, to time.Duration
}

func (r *run) beginPeriod(e *event.Event) (err error) {
	if r.periodsByID[e.ID] != nil {
		return fmt.Errorf("period %d begins twice", e.ID)
	}
	p := &period{reason: e.Reason, from: r.now, to: never}
	if e.Stream != "" {
		p.stream, err = r.stream(e.Stream)
	}
	r.periods, r.periodsByID[e.ID] = append(r.periods, p), p
	return err
}

func (r *run) endPeriod(e *event.Event) error {
	p := r.periodsByID[e.ID]
	if p == nil {
		return fmt.Errorf("period %d never began", e.ID)
	}
	p.to = min(p.to, r.now)
	return nil
}

func (p *period) excuses(s *stream, side side) bool {
	otherSide := p.reason == event.Idle && side == consumers || p.reason == event.Held && side == producers
	return !otherSide && (p.stream == nil || p.stream == s)
}

// unexcused returns how much of a span lies outside the declared periods.
func (s *stream) unexcused(side side, from, to time.Duration) time.Duration {
	length := to - from
	for _, p := range s.run.periods { // in order of their beginnings
		if begin, end := max(p.from, from), min(p.to, to); begin < end && p.excuses(s, side) {
			length -= end - begin
			from = end
		}
	}
	return length
}
