package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	faults "github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

type fault struct {
	number  uint32
	kind    string
	nodes   []string
	beganAt time.Duration
	// endedAt is when it could harm no more messages: a crash once it has taken
	// effect, any other fault once it is healed.
	endedAt    time.Duration
	healedAt   time.Duration
	tookEffect bool
	// onService means that it hit an application's consumer, and so gives no broker cause to deliver again.
	onService bool
	failure   string
}

// An exposure is what one fault did to one stream.
type exposure struct {
	overlapped bool
	outage     [sides]time.Duration
	// hitServingNode means that one of its nodes was confirming sends, and takeover that another went on.
	hitServingNode, takeover bool
	unprocessed              *int
	newestDeliveredSentAt    time.Duration // when it began
}

func (f *fault) isCrash() bool { return faults.Kind(f.kind).EndsProcess() }

func (f *fault) String() string { return Fault{Kind: f.kind, Nodes: f.nodes, At: f.beganAt}.String() }

// String names the fault, as in "the kill of broker-a at 1.5s".
func (f Fault) String() string {
	if len(f.Nodes) == 0 {
		return fmt.Sprintf("the %s at %v", f.Kind, words.Round(f.At))
	}
	return fmt.Sprintf("the %s of %s at %v", f.Kind, strings.Join(f.Nodes, " and "), words.Round(f.At))
}

func (r *run) beginFault(e *event.Event) error {
	if r.faultsByID[e.ID] != nil {
		return fmt.Errorf("fault %d begins twice", e.ID)
	}
	f := &fault{number: uint32(len(r.faults)), kind: e.Fault, nodes: e.Nodes, beganAt: r.now, endedAt: never, healedAt: never}
	r.faults, r.striking, r.faultsByID[e.ID] = append(r.faults, f), append(r.striking, f), f
	for _, s := range r.streams {
		s.faulted = true
		*s.exposures.at(f.number) = exposure{
			overlapped: s.hasSomethingToLose(), hitServingNode: s.isServedBy(f.nodes),
			unprocessed: s.consumeUnprocessed(f.nodes), newestDeliveredSentAt: s.newestDeliveredSentAt,
		}
		f.onService = f.onService || s.exposures.at(f.number).unprocessed != nil && len(f.nodes) == 1
		if s.drain.endedAt == never {
			s.drain.undo(f.String() + " interrupted it")
		}
	}
	if !f.onService {
		r.unhealed = append(r.unhealed, f)
		r.epoch++
	}
	return nil
}

func (r *run) advanceFault(e *event.Event) error {
	f := r.faultsByID[e.ID]
	if f == nil {
		return fmt.Errorf("fault %d never began", e.ID)
	}
	if !f.onService {
		r.epoch++
	}
	if e.Kind == event.Heal && !f.onService {
		r.lastHealAt = r.now
		for _, s := range r.streams {
			for _, sub := range s.subs {
				sub.order.renewWindows(f)
			}
		}
	}
	if e.Kind != event.Effect {
		f.healedAt = min(f.healedAt, r.now)
		r.unhealed = slices.DeleteFunc(r.unhealed, func(other *fault) bool { return other == f })
	}
	switch e.Kind {
	case event.Effect:
		f.tookEffect = true
		if f.isCrash() || faults.Kind(f.kind) == faults.KindPause {
			for _, name := range f.nodes {
				r.node(name).servingSince = never
			}
		}
		if !f.isCrash() {
			return nil
		}
	case event.NoEffect:
		f.tookEffect, f.failure = false, e.Detail
	}
	f.endedAt = min(f.endedAt, r.now)
	r.striking = slices.DeleteFunc(r.striking, func(other *fault) bool { return other == f })
	return nil
}

func (r *run) recordUnprocessed(e *event.Event) error {
	s, err := r.stream(e.Stream)
	if err != nil {
		return err
	}
	s.unprocessed[e.Node] = int(e.Count)
	return nil
}

// consumeUnprocessed returns the count that was recorded for the next fault of one of the nodes, or nil.
func (s *stream) consumeUnprocessed(nodes []string) *int {
	for _, name := range nodes {
		if count, recorded := s.unprocessed[name]; recorded {
			delete(s.unprocessed, name)
			return &count
		}
	}
	return nil
}

func (s *stream) hasSomethingToLose() bool {
	return s.inFlight > 0 || slices.ContainsFunc(s.subs, func(sub *subscription) bool { return sub.backlog > 0 })
}

// overlapFaults notes that the stream has a message in flight now.
func (s *stream) overlapFaults() {
	for _, f := range s.run.striking {
		s.exposures.at(f.number).overlapped = true
	}
}

// faults yields those in the stream's lifetime.
func (s *stream) faults(yield func(*fault) bool) {
	for _, f := range s.run.faults {
		if f.endedAt > s.declaredAt && f.beganAt < s.drain.endedAt && !yield(f) {
			return
		}
	}
}

// blame picks, of the faults that struck between from and to, the one that began
// nearest to pivot. It returns nil if none did.
func (s *stream) blame(from, to, pivot time.Duration) *fault {
	var nearest *fault
	for f := range s.faults {
		if f.beganAt > to {
			break
		}
		if f.endedAt > from && (nearest == nil || (f.beganAt-pivot).Abs() < (nearest.beganAt-pivot).Abs()) {
			nearest = f
		}
	}
	return nearest
}

func (s *stream) faultResult(f *fault) Fault {
	x := s.exposures.at(f.number)
	return Fault{
		Kind: f.kind, Nodes: f.nodes, At: f.beganAt, TookEffect: f.tookEffect, Overlapped: x.overlapped,
		ProducerOutage: x.outage[producers], ConsumerOutage: x.outage[consumers],
		Takeover: x.takeover, Unprocessed: x.unprocessed,
	}
}

func (s *stream) faultResults() []Fault {
	var results []Fault
	for f := range s.faults {
		results = append(results, s.faultResult(f))
	}
	return results
}
