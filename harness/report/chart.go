package report

import (
	"fmt"
	"math"
	"strings"
	"time"
)

type streamCharts struct {
	Name, Bucket        string
	Marks               []mark // the drain and the anomalies
	Readings            []mark // each bucket's figures, for the pointer
	Throughput, Latency chart
	Median, P99, Worst  time.Duration // from first send to confirm
}

// A chart has two lines, as SVG paths in a square of 100.
type chart struct {
	Top, Bottom string
	Lines       [2]string
}

func (f *flow) charts(x axis, stories []*story) streamCharts {
	s := &f.series
	s.at(x.to) // Silence up to the end is drawn too.
	var whole bucket
	busiest, quickest := 0, time.Hour
	c := streamCharts{Name: f.name, Bucket: short(s.width)}
	for i := range s.buckets {
		b, from := &s.buckets[i], s.origin+time.Duration(i)*s.width
		whole.add(b)
		busiest = max(busiest, b.confirmed, b.delivered)
		hint := fmt.Sprintf("%s: %s confirmed, %s delivered", stamp(from), thousands(b.confirmed), thousands(b.delivered))
		if b.latency.count > 0 {
			quickest = min(quickest, b.latency.quantile(0.5))
			hint += fmt.Sprintf("; median %s, slowest %s", short(b.latency.quantile(0.5)), short(b.latency.worst))
		}
		c.Readings = append(c.Readings, x.mark(from, from+s.width, "reading", hint))
	}
	c.Median, c.P99, c.Worst = whole.latency.quantile(0.5), whole.latency.quantile(0.99), whole.latency.worst
	c.Throughput, c.Latency = s.throughput(x, busiest), s.latency(x, min(quickest, c.Worst), c.Worst)
	if f.drainAt > 0 {
		drain := x.mark(f.drainAt, max(f.drainAt, f.drain.At), "drain", "The drain, from "+stamp(f.drainAt))
		drain.Label = "drain"
		c.Marks = append(c.Marks, drain)
	}
	for _, story := range stories {
		if story.Stream == f.name {
			m := x.mark(story.moment.At, story.moment.At, "anomaly", story.Summary)
			m.Label = string(story.Class)
			c.Marks = append(c.Marks, m)
		}
	}
	return c
}

func (s *series) throughput(x axis, busiest int) chart {
	peak := float64(busiest) / s.width.Seconds()
	unit := roundUp(peak / 10)
	top := max(1, math.Ceil(peak/unit)) * unit
	rate := func(n int) (percent, bool) { return share(float64(n)/s.width.Seconds(), top), true }
	return chart{Top: thousands(int(top)) + "/s", Bottom: "0", Lines: [2]string{
		s.path(x, func(b *bucket) (percent, bool) { return rate(b.confirmed) }),
		s.path(x, func(b *bucket) (percent, bool) { return rate(b.delivered) }),
	}}
}

// latency has a logarithmic scale, since a failover takes a thousand times as long as a send.
func (s *series) latency(x axis, quickest, slowest time.Duration) chart {
	exponent := func(d time.Duration) float64 { return math.Log10(float64(max(d, time.Microsecond))) }
	low := math.Floor(exponent(quickest))
	high := max(math.Ceil(exponent(slowest)), low+1)
	line := func(q float64) string {
		return s.path(x, func(b *bucket) (percent, bool) {
			return share(exponent(b.latency.quantile(q))-low, high-low), b.latency.count > 0
		})
	}
	label := func(exponent float64) string { return time.Duration(math.Pow10(int(exponent))).String() }
	return chart{Top: label(high), Bottom: label(low), Lines: [2]string{line(0.5), line(1)}}
}

// path draws a step for each bucket, and a gap where there is no value.
func (s *series) path(x axis, height func(*bucket) (percent, bool)) string {
	var path strings.Builder
	drawing := false
	for i := range s.buckets {
		h, known := height(&s.buckets[i])
		from := s.origin + time.Duration(i)*s.width
		left, right, y := float64(x.place(from)), float64(x.place(from+s.width)), float64(100-h)
		switch {
		case known && drawing:
			fmt.Fprintf(&path, "V%.1fH%.2f", y, right)
		case known:
			fmt.Fprintf(&path, "M%.2f %.1fH%.2f", left, y, right)
		}
		drawing = known
	}
	return path.String()
}
