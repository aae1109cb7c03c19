package broker

import (
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

const smallDiskBytes = 6 << 20

// fillDisk sends to the queue "q" until a send is refused, and returns the confirmed count.
func (r *rig) fillDisk(traits ...trait) int {
	r.Helper()
	r.disk.SetCapacity(smallDiskBytes)
	for confirmedCount := 0; ; confirmedCount++ {
		err := r.offer(nil, "q", fmt.Sprint(confirmedCount), traits...).err
		if err != nil {
			assert.ErrorContains(r.T, err, "Persistent store is Full")
			return confirmedCount
		}
	}
}

// consumeUntilIdle accepts deliveries until none comes for two seconds, and counts them by body.
func (in *inbox) consumeUntilIdle() map[string]int {
	counts := map[string]int{}
	for in.rig.pass(2 * time.Second); len(in.unread) > 0; in.rig.pass(2 * time.Second) {
		_, deliveries := in.read()
		for _, d := range deliveries {
			counts[string(in.rig.open(d).Body)]++
			d.Settle(Accepted, "")
		}
	}
	return counts
}

func TestFullDiskDrainsMessagesThatMustMoveFirst(t *testing.T) {
	for name, test := range map[string]struct {
		traits    []trait
		source    string
		copyCount int
		restarts  bool
	}{
		"expired":               {[]trait{lasting(time.Minute), padded(10_000)}, dlq, 1, false},
		"expired, restart":      {[]trait{lasting(time.Minute), padded(10_000)}, dlq, 1, true},
		"expired, small":        {[]trait{lasting(time.Minute), padded(500)}, dlq, 1, false},
		"expired, oversized":    {[]trait{lasting(time.Minute), padded(600_000)}, dlq, 1, false},
		"scheduled":             {[]trait{delayed(time.Minute), padded(10_000)}, "q", 1, false},
		"scheduled, restart":    {[]trait{delayed(time.Minute), padded(10_000)}, "q", 1, true},
		"scheduled, oversized":  {[]trait{delayed(time.Minute), padded(600_000)}, "q", 1, false},
		"scheduled, repetition": {[]trait{every(time.Minute), repeated(1), padded(10_000)}, "q", 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				confirmedCount := r.fillDisk(test.traits...)
				r.pass(time.Minute)
				if test.restarts {
					r.crash()
				}
				// Moves free nothing until they are consumed, so the disk is still full.
				r.pass(time.Second)
				assert.ErrorContains(t, r.offer(nil, "other", "x", padded(1<<20)).err, "Persistent store is Full")

				in := r.subscribe(test.source)
				counts := in.consumeUntilIdle()
				r.pass(2 * time.Minute)
				for body, count := range in.consumeUntilIdle() {
					counts[body] += count
				}
				assert.Equal(t, len(counts), confirmedCount)
				for body, count := range counts {
					assert.Equal(t, count, test.copyCount, "message %s", body)
				}
				r.expectEmpty()
				r.send("other", "x", padded(1<<20))
			})
		})
	}
}

func TestFullDiskDeadLettersRejectedMessages(t *testing.T) {
	simulate(t, func(r *rig) {
		r.fillDisk(padded(10_000))
		r.subscribe("q", prefetch(1)).expect("0")[0].Settle(Rejected, "")
		r.subscribe(dlq).expect("0")
	})
}
