// Package result holds the benchmark's figures, judges them against their targets, and presents them.
package result

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Subject is the contender that the others are peers of.
const Subject = "mqbroker"

// A Row is one figure, for each contender that has it.
type Row struct {
	// Measure names the workload. Order is its place among the others.
	Measure        string
	Order          int
	Section, Title string
	Unit           Unit
	Target         Target
	Series         []Series
}

// A Series is one contender's repeats.
type Series struct {
	Contender string
	Values    []float64
	// CPUMicros is the brokers' processor time for each message.
	CPUMicros []float64 `json:",omitempty"`
}

// A Target is what the Subject aims for. At most one field is set.
type Target struct {
	// Lead is how many times better than the best peer.
	Lead float64 `json:",omitempty"`
	// Limit is a value to stay within.
	Limit float64 `json:",omitempty"`
}

// A Unit follows a number.
type Unit string

// More is better only of a rate.
const (
	PerSecond    Unit = "/s"
	Milliseconds Unit = " ms"
	MiB          Unit = " MiB"
)

// Format shows a value to three significant digits.
func (u Unit) Format(value float64) string { return number(value, 3) + string(u) }

func number(value float64, digits int) string {
	if value <= 0 {
		return "0"
	}
	decimals := digits - 1 - int(math.Floor(math.Log10(value)))
	scale := math.Pow10(decimals)
	return message.NewPrinter(language.English).Sprintf("%.[1]*[2]f", max(0, decimals), math.Round(value*scale)/scale)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// spread is the furthest that a repeat lies from the median, as a share of it.
func (s Series) spread() float64 {
	middle := median(s.Values)
	return max(slices.Max(s.Values)-middle, middle-slices.Min(s.Values)) / middle
}

func (r Row) series(contender string) (Series, bool) {
	i := slices.IndexFunc(r.Series, func(s Series) bool { return s.Contender == contender })
	if i < 0 {
		return Series{}, false
	}
	return r.Series[i], true
}

// lead compares the Subject's median with the best peer's. It is 0 if either is missing.
func (r Row) lead() (times float64, over Series) {
	own, found := r.series(Subject)
	for _, peer := range r.Series {
		if !found || peer.Contender == Subject {
			continue
		}
		ratio := median(own.Values) / median(peer.Values)
		if r.Unit != PerSecond {
			ratio = 1 / ratio
		}
		if times == 0 || ratio < times {
			times, over = ratio, peer
		}
	}
	return times, over
}

// Merge returns old with the rows of each measure in taken replaced, in the measures' order.
func Merge(old, taken []Row) []Row {
	rows := slices.DeleteFunc(slices.Clone(old), func(r Row) bool {
		return slices.ContainsFunc(taken, func(newer Row) bool { return newer.Measure == r.Measure })
	})
	rows = append(rows, taken...)
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Order, b.Order) })
	return rows
}
