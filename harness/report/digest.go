package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

// A digest is what the page needs of a history, gathered in one pass. It grows
// with faults, connections and unanswered sends, but not with messages.
type digest struct {
	wall        time.Time     // at time zero, if the history says
	origin, end time.Duration // from the first stream to the last event
	problem     error         // why the history could not be read to its end

	flows      []*flow
	flowByName map[string]*flow
	conns      map[uint64]*conn
	faults     []*fault
	faultByID  map[uint64]*fault
	milestones []line // what befell connections and nodes, in order
	lives      map[messageKey]*life
}

// A flow is a stream as the history shows it.
type flow struct {
	name    string
	probe   bool
	series  series
	waiting map[uint64]time.Duration // when each unanswered message was first sent
	drain   line                     // how the drain ended
	drainAt time.Duration            // when it began, or 0
}

type fault struct {
	check.Fault
	number             int
	effectAt, healedAt time.Duration // 0 until then
	failure            string
	felt               map[feltKey]*felt
}

// A line is one row of a story or a log.
type line struct {
	At        time.Duration
	Who, Text string
	Tone      string // a class of the style sheet
}

// digest keeps whatever precedes an error, since a run that was cut short needs
// its timeline most of all.
func (r Run) digest(lives map[messageKey]*life) *digest {
	d := &digest{
		wall: r.Began, lives: lives,
		flowByName: map[string]*flow{}, conns: map[uint64]*conn{}, faultByID: map[uint64]*fault{},
	}
	file, err := os.Open(filepath.Join(r.Dir, folder.History))
	if err != nil {
		d.problem = errors.Unwrap(err) // Without the path.
		return d
	}
	defer file.Close()
	for e, err := range event.NewReader(file).All {
		if d.problem = err; err == nil {
			d.end = e.At
			d.apply(e)
		}
	}
	return d
}

// apply passes over an event that contradicts the others. The checker reports those.
func (d *digest) apply(e *event.Event) {
	switch e.Kind {
	case event.Start:
		if wall, err := time.Parse(time.RFC3339Nano, e.Wall); err == nil {
			d.wall = wall
		}
	case event.Stream:
		d.declare(e)
	case event.Connect:
		d.connect(e)
	case event.Fault, event.Effect, event.NoEffect, event.Heal:
		d.advanceFault(e)
	case event.Drain, event.Drained, event.DrainFailed:
		if f := d.flowByName[e.Stream]; f != nil {
			f.advanceDrain(e)
		}
	case event.Expired, event.DeadLettered, event.Found:
		d.lives[messageKey{e.Stream, e.Msg}].note(e, nil)
	case event.Unavailable, event.RestartFailed:
		d.milestones = append(d.milestones, line{At: e.At, Who: e.Kind.String(), Text: e.Detail, Tone: "warn"})
	case event.Exclusive, event.Cluster, event.Unprocessed, event.Period, event.PeriodEnd:
	default:
		if c := d.conns[e.Conn]; c != nil {
			d.follow(c, e)
		}
	}
}

func (d *digest) declare(e *event.Event) {
	if len(d.flows) == 0 {
		d.origin = e.At
	}
	f := &flow{
		name: e.Stream, probe: e.Probe, waiting: map[uint64]time.Duration{},
		series: series{origin: d.origin, width: finestBucket},
	}
	d.flows, d.flowByName[f.name] = append(d.flows, f), f
}

func (f *flow) advanceDrain(e *event.Event) {
	switch e.Kind {
	case event.Drain:
		f.drainAt = e.At
	case event.Drained:
		f.drain = line{At: e.At, Who: "drain", Text: fmt.Sprintf("complete: nothing more came for %s", short(e.Quiet))}
	default:
		f.drain = line{At: e.At, Who: "drain", Text: "given up: " + e.Detail, Tone: "warn"}
	}
}

func (d *digest) advanceFault(e *event.Event) {
	f := d.faultByID[e.ID]
	switch {
	case e.Kind == event.Fault:
		f = &fault{Kind: e.Fault, Nodes: e.Nodes, At: e.At, number: len(d.faults) + 1, felt: map[feltKey]*felt{}}
		d.faults, d.faultByID[e.ID] = append(d.faults, f), f
		d.milestones = append(d.milestones, f.struck())
	case f == nil:
	case e.Kind == event.Effect:
		f.TookEffect, f.effectAt = true, e.At
	case e.Kind == event.NoEffect:
		f.TookEffect, f.effectAt, f.failure = false, e.At, e.Detail
	default:
		f.healedAt = e.At
		d.milestones = append(d.milestones, f.healed())
	}
}

// find returns the fault that the checker means. Its clock runs a nanosecond
// ahead for each event that shares a stamp.
func (d *digest) find(judged *check.Fault) *fault {
	if judged == nil {
		return nil
	}
	for _, f := range slices.Backward(d.faults) {
		if f.At <= judged.At && f.Kind == judged.Kind && slices.Equal(f.Nodes, judged.Nodes) {
			return f
		}
	}
	return nil
}

func (f *fault) name() string {
	if len(f.Nodes) == 0 {
		return f.Kind
	}
	return f.Kind + " of " + strings.Join(f.Nodes, ", ")
}

func (f *fault) struck() line {
	return line{At: f.At, Who: fmt.Sprintf("fault %d", f.number), Text: f.name(), Tone: "fault"}
}

func (f *fault) healed() line {
	return line{At: f.healedAt, Who: fmt.Sprintf("fault %d", f.number), Text: "healed"}
}

func sortLines(lines []line) {
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.At, b.At) })
}
