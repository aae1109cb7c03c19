//go:build linux

package lab

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/bench/internal/result"
)

// A figure is one row of the results, read off each sample.
type figure struct {
	title  string
	unit   result.Unit
	of     func(sample) float64
	target result.Target
}

func rate(title string) figure {
	return figure{title: title, unit: result.PerSecond, of: func(s sample) float64 { return float64(s.messages) / s.took.Seconds() }}
}

func timeOf(title string, of func(sample) time.Duration) figure {
	return figure{title: title, unit: result.Milliseconds, of: func(s sample) float64 { return of(s).Seconds() * 1000 }}
}

func took(title string) figure { return timeOf(title, func(s sample) time.Duration { return s.took }) }
func p99(title string) figure  { return timeOf(title, func(s sample) time.Duration { return s.p99 }) }
func pause(title string) figure {
	return timeOf(title, func(s sample) time.Duration { return s.pause })
}

func memory(title string) figure {
	return figure{title: title, unit: result.MiB, of: func(s sample) float64 { return float64(s.residentBytes) / (1 << 20) }}
}

// lead sets the target of being so many times better than the best peer.
func (f figure) lead(times float64) figure {
	f.target.Lead = times
	return f
}

// within sets the target of staying under a value.
func (f figure) within(limit float64) figure {
	f.target.Limit = limit
	return f
}

func (f figure) describe(s sample) string {
	text := f.unit.Format(f.of(s))
	if s.cpu > 0 {
		text += fmt.Sprintf(", %.1f µs of CPU each", s.cpuMicros())
	}
	return text
}

func (s sample) cpuMicros() float64 { return s.cpu.Seconds() * 1e6 / float64(s.messages) }

func (f figure) row(m measure, samples [][]sample) result.Row {
	row := result.Row{Measure: m.name, Title: f.title, Unit: f.unit, Target: f.target}
	for i, c := range m.contenders {
		series := result.Series{Contender: c.name}
		for _, s := range samples[i] {
			series.Values = append(series.Values, f.of(s))
			if f.unit == result.PerSecond && s.cpu > 0 {
				series.CPUMicros = append(series.CPUMicros, s.cpuMicros())
			}
		}
		row.Series = append(row.Series, series)
	}
	return row
}
