package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	faults "github.com/mqchaos/mqchaos/harness/fault"
)

const (
	maxMarks         = 1000 // of one kind in a row: more would not be told apart
	maxFaultsLabeled = 40
)

// A percent is a position or a length within a chart.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func share[T time.Duration | float64](part, whole T) percent {
	if whole <= 0 {
		return 0
	}
	return percent(100 * min(max(float64(part)/float64(whole), 0), 1))
}

// An axis places times across the timeline.
type axis struct{ from, to time.Duration }

func (x axis) place(at time.Duration) percent { return share(at-x.from, x.to-x.from) }

// A mark is a span or a moment on the timeline.
type mark struct {
	Left, Width        percent
	Class, Label, Hint string
}

func (x axis) mark(from, to time.Duration, class, hint string) mark {
	return mark{Left: x.place(from), Width: x.place(to) - x.place(from), Class: class, Hint: hint}
}

type timeline struct {
	Ticks   []mark
	Flags   []mark // the faults' numbers
	Bands   []mark // the faults again, across the charts
	Lanes   []lane
	Streams []streamCharts
}

type lane struct {
	Node  string
	Marks []mark
}

// timeline is nil if neither traffic nor a fault was recorded.
func (d *digest) timeline(nodes []Node, stories []*story) *timeline {
	if len(d.flows)+len(d.faults) == 0 {
		return nil
	}
	x := axis{d.origin, max(d.end, d.origin+finestBucket)}
	t := &timeline{Ticks: x.ticks(), Lanes: d.lanes(x, nodes)}
	for _, f := range d.faults[:min(len(d.faults), maxMarks)] {
		band := x.mark(f.At, f.harmlessAt(d.end), "band", f.hint())
		t.Bands = append(t.Bands, band)
		if len(d.faults) <= maxFaultsLabeled {
			band.Label = fmt.Sprint(f.number)
			t.Flags = append(t.Flags, band)
		}
	}
	for _, f := range d.flows {
		if !f.probe {
			t.Streams = append(t.Streams, f.charts(x, stories))
		}
	}
	return t
}

func (x axis) ticks() (ticks []mark) {
	step := time.Duration(roundUp(float64(x.to-x.from) / 8))
	for i := (x.from + step - 1) / step; i <= x.to/step; i++ {
		ticks = append(ticks, mark{Left: x.place(i * step), Label: fmt.Sprintf("%gs", (i * step).Seconds())})
	}
	return ticks
}

// roundUp returns 1, 2 or 5 times a power of ten.
func roundUp(n float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(n, 1))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= n {
			return factor * power
		}
	}
	return 10 * power
}

func (f *fault) endsProcess() bool { return faults.Kind(f.Kind).EndsProcess() }

// harmlessAt is when the fault stopped striking: a crash once it took effect.
func (f *fault) harmlessAt(end time.Duration) time.Duration {
	if f.endsProcess() || !f.TookEffect {
		return cmp.Or(f.effectAt, f.At)
	}
	return cmp.Or(f.healedAt, end)
}

func (f *fault) hint() string {
	return fmt.Sprintf("Fault %d: %s at %s", f.number, f.name(), stamp(f.At))
}

func (d *digest) lanes(x axis, nodes []Node) (lanes []lane) {
	marks := d.service(x)
	for _, f := range d.faults[:min(len(d.faults), maxMarks)] {
		m := x.mark(f.At, cmp.Or(f.healedAt, d.end), "impaired", f.hint())
		if !f.TookEffect {
			m = x.mark(f.At, f.At, "impaired", f.hint()+" did not take effect")
		} else if f.endsProcess() {
			m.Class = "down"
		}
		m.Label = f.Kind
		for _, node := range f.Nodes {
			marks[node] = append(marks[node], m)
		}
	}
	for _, n := range nodes {
		marks[n.Name] = append(marks[n.Name], d.crashes(x, n)...)
	}
	for _, node := range slices.Sorted(maps.Keys(marks)) {
		lanes = append(lanes, lane{node, marks[node]})
	}
	return lanes
}

// service marks when each node answered clients. Spans too close to tell apart are joined.
func (d *digest) service(x axis) map[string][]mark {
	marks := map[string][]mark{}
	for _, c := range slices.SortedFunc(maps.Values(d.conns), func(a, b *conn) int { return cmp.Compare(a.firstAt, b.firstAt) }) {
		spans, next := marks[c.node], x.mark(c.firstAt, c.latestAt, "serving", "Confirming or delivering from "+stamp(c.firstAt))
		switch last := len(spans) - 1; {
		case !c.served:
		case last >= 0 && next.Left <= spans[last].Left+spans[last].Width+100.0/maxMarks:
			spans[last].Width = max(spans[last].Width, next.Left+next.Width-spans[last].Left)
		default:
			spans = append(spans, next)
		}
		marks[c.node] = spans
	}
	return marks
}

// crashes marks the boots that ran out of memory, or ended with no fault to explain it.
func (d *digest) crashes(x axis, n Node) (marks []mark) {
	for i, boot := range n.Boots[:min(len(n.Boots), maxMarks)] {
		if boot.Ended.IsZero() {
			continue
		}
		from, to := boot.Ended.Sub(d.wall), d.end
		if i+1 < len(n.Boots) {
			to = n.Boots[i+1].Began.Sub(d.wall)
		}
		explained := slices.ContainsFunc(d.faults, func(f *fault) bool {
			return slices.Contains(f.Nodes, n.Name) && f.TookEffect && f.At <= to && from <= cmp.Or(f.healedAt, math.MaxInt64)
		})
		label := fmt.Sprintf("exit %d", boot.ExitStatus)
		if boot.OutOfMemory {
			label = "out of memory"
		}
		if (boot.OutOfMemory || !explained) && to > x.from && from < x.to {
			m := x.mark(from, to, "down", label+" at "+stamp(from))
			m.Label = label
			marks = append(marks, m)
		}
	}
	return marks
}
