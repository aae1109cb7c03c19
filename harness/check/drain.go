package check

import (
	"cmp"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// A drain gives the broker every chance to deliver, so that what is still missing
// afterwards can be called lost.
type drain struct {
	beganAt, endedAt time.Duration
	quiet            time.Duration
	complete         bool
	failure          string
}

func (d *drain) undo(why string) {
	if d.beganAt != never || d.endedAt != never {
		*d = drain{beganAt: never, endedAt: never, failure: why}
	}
}

func (r *run) advanceDrain(e *event.Event) error {
	s, err := r.stream(e.Stream)
	if err != nil {
		return err
	}
	switch d := &s.drain; {
	case e.Kind == event.Drain:
		*d = drain{beganAt: r.now, endedAt: never, failure: "it never ended"}
	case e.Kind == event.DrainFailed:
		d.endedAt, d.complete, d.failure = r.now, false, cmp.Or(e.Detail, "it was given up")
	case d.beganAt != never:
		d.endedAt, d.complete, d.quiet = r.now, true, e.Quiet
	}
	return nil
}
