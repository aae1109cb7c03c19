// Package chaos mixes faults at random, and repeats the mix.
//
// A [Plan] and a seed give a [Schedule] before anything is injected, so it can
// be printed first, and the same seed always gives the same one. A [Player]
// carries a schedule out, and saves what it did as another schedule.
package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
)

const (
	// DefaultInterval is the default of Plan.Interval.
	DefaultInterval = 3 * time.Second
	// MaxSteps is the most faults that a schedule may have.
	MaxSteps = 100_000

	// Active, as the node of a step, stands for whichever target serves at that moment.
	Active = "(active)"
	// Next, as the node of a step, stands for the target that suits the fault and
	// has been hit least. Of several, it is the active one if that is among them.
	Next = "(next target)"
	// Others, as the peer of a step, stands for every other node but not the
	// clients. A node that has no such peer is cut from those it has.
	Others = "(others)"
)

// Long partitions and pauses outlast failure detectors: ActiveMQ's inactivity monitor
// takes 30 s, and the net_ticktime of a RabbitMQ cluster up to 75 s.
const (
	minLongDuration, maxLongDuration = 35 * time.Second, 80 * time.Second
	// longFaultPeriod is how many faults of a kind there are for each long one.
	longFaultPeriod = 8
)

var longKinds = []fault.Kind{fault.KindPartition, fault.KindPause}

// A Plan says what to mix. One of Count and Duration must be set.
type Plan struct {
	Kinds []fault.Kind
	// Targets are the services to strike. The default is every broker.
	Targets []string
	// Companions are further services, such as a database or a bridge, that take
	// their share of the faults. They are spared disk faults, and are never the active node.
	Companions []string
	// Count is the number of faults, and Duration the time in which they begin.
	Count    int
	Duration time.Duration
	// Interval is the mean time from one fault to the next. The default is 3 s.
	Interval time.Duration
	// FaultDuration is how long each fault lasts. The default is about half of
	// Interval, except that some partitions and pauses last 35 to 80 s.
	FaultDuration fault.DurationRange
	// MaxDown is how many nodes may be down at once. The default is 1, except
	// that a disk fault, on its own, takes down all that share the disk. If it is
	// set, a disk fault that would exceed it is refused.
	MaxDown int
}

// Schedule draws the faults. Every kind comes once before any comes again,
// except that the last partition and the last pause are long, and end the schedule.
func (p Plan) Schedule(seed uint64) (Schedule, error) {
	p.Interval = cmp.Or(p.Interval, DefaultInterval)
	if err := p.validate(); err != nil {
		return Schedule{}, err
	}
	d := dealer{Plan: p, random: rand.New(rand.NewPCG(seed, 1))}
	schedule := Schedule{Version: version, Targets: p.Targets, MaxDown: p.MaxDown, Duration: p.Duration}
	schedule.TargetOrder = slices.Concat(p.Targets, p.Companions)
	shuffle(d.random, schedule.TargetOrder)
	kindCounts := map[fault.Kind]int{}
	at := min(p.Interval, cmp.Or(p.Duration, p.Interval)) / 2
	for (p.Count == 0 || len(schedule.Steps) < p.Count) && (p.Duration == 0 || at < p.Duration) {
		if len(schedule.Steps) == MaxSteps {
			return Schedule{}, fmt.Errorf("the plan has more than %d faults", MaxSteps)
		}
		step := d.deal(len(schedule.Steps) == 0)
		step.At = at
		kindCounts[step.Fault.Kind]++
		fits := p.Duration == 0 || at+p.getLongDuration() < p.Duration
		if p.hasLongFaults(step.Fault.Kind) && kindCounts[step.Fault.Kind]%longFaultPeriod == 0 && fits {
			p.lengthen(&step)
			at += step.For
		}
		schedule.Steps = append(schedule.Steps, step)
		at += d.between(p.Interval/2, p.Interval*3/2)
	}
	for _, kind := range longKinds {
		p.endWithLongFault(schedule.Steps, kind)
	}
	return schedule, nil
}

func (p Plan) hasLongFaults(kind fault.Kind) bool {
	return p.FaultDuration.IsZero() && slices.Contains(longKinds, kind)
}

func (p Plan) getLongDuration() time.Duration {
	return min(max(minLongDuration, (p.Duration*2/3).Round(time.Second)), maxLongDuration)
}

// lengthen makes a step one that failure detectors notice. A partition
// then leaves the clients connected, so that both sides can go on confirming.
func (p Plan) lengthen(step *Step) {
	step.For, step.Long = max(step.For, p.getLongDuration()), true
	if step.Fault.Kind == fault.KindPartition {
		step.Fault = fault.Partition(Next).From(Others)
	}
}

// endWithLongFault lengthens the last step of a kind and moves it to the end, where it takes no time from the others.
func (p Plan) endWithLongFault(steps []Step, kind fault.Kind) {
	for i, step := range slices.Backward(steps) {
		if step.Fault.Kind != kind || !p.hasLongFaults(kind) {
			continue
		}
		p.lengthen(&steps[i])
		steps[i].Required = true
		for ; i+1 < len(steps); i++ {
			steps[i].At, steps[i+1].At = steps[i+1].At, steps[i].At
			steps[i], steps[i+1] = steps[i+1], steps[i]
		}
		return
	}
}

func (p Plan) validate() error {
	var problems []error
	require := func(holds bool, problem string) {
		if !holds {
			problems = append(problems, errors.New(problem))
		}
	}
	require(len(p.Kinds) > 0, "the plan has no kind of fault")
	require(len(p.Targets) > 0, "the plan has no target")
	require(p.Count >= 0 && p.Duration >= 0 && (p.Count > 0 || p.Duration > 0), "the plan needs a positive count or duration")
	require(p.Interval >= time.Millisecond && p.Interval <= 24*time.Hour, "the interval must be between 1ms and 24h")
	require(p.MaxDown >= 0, "the most nodes down at once must be at least 1")
	if !p.FaultDuration.IsZero() {
		problems = append(problems, p.FaultDuration.Validate())
	}
	for _, kind := range p.Kinds {
		problems = append(problems, kind.Validate())
	}
	return errors.Join(problems...)
}

type dealer struct {
	Plan
	random *rand.Rand
	deck   []fault.Kind
}

func (d *dealer) deal(isFirst bool) Step {
	if len(d.deck) == 0 {
		d.deck = slices.Clone(d.Kinds)
		shuffle(d.random, d.deck)
	}
	// The first fault hits the active node. Making it a crash ensures that every run tests a takeover.
	if i := slices.IndexFunc(d.deck, func(k fault.Kind) bool { return k == fault.KindKill || k == fault.KindStop }); isFirst && i >= 0 {
		d.deck[0], d.deck[i] = d.deck[i], d.deck[0]
	}
	kind := d.deck[0]
	d.deck = d.deck[1:]
	step := Step{Fault: d.vary(fault.Fault{Kind: kind, Nodes: []string{Next}})}
	if !d.FaultDuration.IsZero() {
		step.For = d.between(d.FaultDuration.Min, d.FaultDuration.Max)
		return step
	}
	// Faults last long enough to overlap as far as the limit allows.
	overlap := time.Duration(min(max(1, d.MaxDown), len(d.Targets)))
	if !kind.TakesDown() {
		overlap = 2
	}
	step.For = d.between(d.Interval/4, d.Interval*3/4) * overlap
	return step
}

func (d *dealer) vary(f fault.Fault) fault.Fault {
	oneIn := func(n int) bool { return d.random.IntN(n) == 0 }
	switch f.Kind {
	case fault.KindPartition:
		switch d.random.IntN(3) {
		case 0:
			f.Peers = []string{fault.Clients}
		case 1:
			f.Peers = []string{Others}
		}
		f.OutgoingOnly, f.Resets = oneIn(4), oneIn(3)
	case fault.KindLatency:
		f.Delay = d.between(20*time.Millisecond, 300*time.Millisecond)
		f.Jitter = d.between(0, f.Delay/2)
	case fault.KindLoss:
		f.Percent = float64(2 + d.random.IntN(24))
	case fault.KindCorrupt:
		f.Seed, f.Truncate = 1+uint64(d.random.Uint32()), oneIn(4)
	}
	return f
}

func (d *dealer) between(low, high time.Duration) time.Duration {
	return max(time.Millisecond, (low + time.Duration(d.random.Int64N(int64(high-low)+1))).Round(time.Millisecond))
}

func shuffle[Name ~string](random *rand.Rand, names []Name) {
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
}
