// Package check judges a history: events and promises in, a verdict out. It is
// pure, so a saved run can be judged again anywhere.
//
// A stream fails only on evidence that no correct broker could have produced,
// however late each reply was observed. It passes only if the run could have
// shown otherwise; if not, it is inconclusive. docs/verdicts.md has the rules,
// and each has its own file here.
//
// The history is read once, and what is kept is one small record for each
// message and one more for each subscription that it is owed to.
package check

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

const (
	// never is the time of what has not happened. It is later than all that has.
	never = time.Duration(math.MaxInt64)
	// horizon bounds the time of an event, so that sums of times cannot overflow.
	horizon = never / 2
)

// Judge reads a history to its end and judges one of its streams. A history that
// is cut short, malformed or at odds with itself gives an error that names
// the line, and no verdict.
func Judge(history io.Reader, stream string, promises ...Promise) (Result, error) {
	terms, err := termsOf(promises)
	if err != nil {
		return Result{}, err
	}
	r, events := newRun(terms), event.NewReader(history)
	for e, err := range events.All {
		if err != nil {
			return Result{}, err
		}
		if err := r.apply(e); err != nil {
			return Result{}, &event.LineError{Line: events.Line(), Err: fmt.Errorf("%s: %w", e.Kind, err)}
		}
	}
	s, err := r.stream(stream)
	if err != nil {
		return Result{}, err
	}
	if s.probe {
		return Result{}, fmt.Errorf("stream %q is a probe, which is judged as part of the other streams", stream)
	}
	return s.conclude(promises), nil
}

// A run is what is known of a history so far. It follows every stream, since a
// transaction, a stray message or a split brain can span them.
type run struct {
	terms terms
	// now rises strictly, so that the order of lines settles equal stamps.
	now time.Duration

	streams    map[string]*stream
	conns      map[uint64]*conn
	nodes      map[string]*node
	faults     []*fault
	faultsByID map[uint64]*fault
	striking   []*fault      // those that can still harm a message sent now
	unhealed   []*fault      // other than those on a service
	lastHealAt time.Duration // of such a fault
	// epoch changes whenever such a fault begins, takes effect or ends. It is never 0.
	epoch        uint32
	periods      []*period
	periodsByID  map[uint64]*period
	transactions []*transaction
	splitBrains  []finding
}

func newRun(terms terms) *run {
	return &run{
		terms:       terms,
		epoch:       1,
		streams:     map[string]*stream{},
		conns:       map[uint64]*conn{},
		nodes:       map[string]*node{},
		faultsByID:  map[uint64]*fault{},
		periodsByID: map[uint64]*period{},
	}
}

func (r *run) apply(e *event.Event) error {
	if e.At > horizon {
		return fmt.Errorf("the time is past the limit of %d", horizon)
	}
	r.now = max(e.At, r.now+1)
	switch e.Kind {
	case event.Start:
		return nil
	case event.Stream:
		return r.declareStream(e)
	case event.Exclusive:
		r.declareExclusive(e.Nodes)
		return nil
	case event.Cluster:
		r.declareCluster(e.Nodes)
		return nil
	case event.Unprocessed:
		return r.recordUnprocessed(e)
	case event.Unavailable:
		return r.reportUnavailable(e)
	case event.RestartFailed:
		r.reportRestartFailure(e)
		return nil
	case event.Connect:
		return r.connect(e)
	case event.Fault:
		return r.beginFault(e)
	case event.Effect, event.NoEffect, event.Heal:
		return r.advanceFault(e)
	case event.Period:
		return r.beginPeriod(e)
	case event.PeriodEnd:
		return r.endPeriod(e)
	case event.Drain, event.Drained, event.DrainFailed:
		return r.advanceDrain(e)
	case event.Expired, event.DeadLettered, event.Found:
		return r.sight(e)
	}
	c := r.conns[e.Conn]
	if c == nil {
		return fmt.Errorf("connection %d was never opened", e.Conn)
	}
	return c.apply(e)
}

// conclude applies the rules that need the whole history, and builds the result.
func (s *stream) conclude(promises []Promise) Result {
	s.countSends()
	subscriptions := s.account()
	s.judgeTransactions()
	s.judgeFinalPauses()
	s.withdrawUnpromisedOrder()
	s.findings = append(s.findings, s.run.splitBrains...)

	result := Result{
		Stream: s.name, SendTo: s.sendTo, ReceiveFrom: s.receiveFrom, Promises: promises,
		Anomalies: s.anomalies(), Inconclusive: s.doubts(), NotJudged: s.notJudged(),
		Counts: s.counts, Subscriptions: subscriptions, Faults: s.faultResults(), Checked: s.listCoverage(),
	}
	for _, f := range result.Faults {
		if f.Takeover {
			result.Takeovers++
		}
	}
	result.ProducerOutage = summarize(result.Faults, func(f Fault) time.Duration { return f.ProducerOutage })
	result.ConsumerOutage = summarize(result.Faults, func(f Fault) time.Duration { return f.ConsumerOutage })
	switch {
	case len(result.Anomalies) > 0:
		result.Verdict = Fail
	case len(result.Inconclusive) > 0:
		result.Verdict = Inconclusive
	default:
		result.Verdict = Pass
	}
	return result
}
