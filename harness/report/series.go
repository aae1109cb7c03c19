package report

import (
	"math"
	"time"
)

const (
	finestBucket = 50 * time.Millisecond
	maxBuckets   = 400

	// Latencies are counted in steps of 9%, from 1µs to over an hour.
	stepsPerDoubling = 8
	latencySteps     = 32 * stepsPerDoubling
)

// A series is a stream's traffic over time, in constant space: when it outgrows
// its buckets, they double in width.
type series struct {
	origin, width time.Duration
	buckets       []bucket
}

type bucket struct {
	confirmed, delivered int
	latency              histogram
}

func (s *series) at(t time.Duration) *bucket {
	for (t-s.origin)/s.width >= maxBuckets {
		s.coarsen()
	}
	i := int((t - s.origin) / s.width)
	for len(s.buckets) <= i {
		s.buckets = append(s.buckets, bucket{})
	}
	return &s.buckets[i]
}

func (s *series) coarsen() {
	merged := make([]bucket, (len(s.buckets)+1)/2)
	for i := range s.buckets {
		merged[i/2].add(&s.buckets[i])
	}
	s.buckets, s.width = merged, 2*s.width
}

func (b *bucket) add(other *bucket) {
	b.confirmed += other.confirmed
	b.delivered += other.delivered
	b.latency.count += other.latency.count
	b.latency.worst = max(b.latency.worst, other.latency.worst)
	for i, n := range other.latency.steps {
		b.latency.steps[i] += n
	}
}

type histogram struct {
	steps [latencySteps]int
	count int
	worst time.Duration
}

func (h *histogram) observe(d time.Duration) {
	step := math.Ceil(stepsPerDoubling * math.Log2(max(1, float64(d)/float64(time.Microsecond))))
	h.steps[min(int(step), latencySteps-1)]++
	h.count++
	h.worst = max(h.worst, d)
}

// quantile is never below the true value, and at most one step above it.
func (h *histogram) quantile(q float64) time.Duration {
	rank := int(math.Ceil(q * float64(h.count)))
	for step, n := range h.steps {
		if rank -= n; rank <= 0 {
			return min(h.worst, time.Duration(math.Exp2(float64(step)/stepsPerDoubling)*float64(time.Microsecond)))
		}
	}
	return h.worst
}
