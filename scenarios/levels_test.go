package scenarios

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/fault"
)

const mebibyte = 1 << 20

// A level is something that must not grow.
type level struct {
	name, series string
	unit         int
	slack        int // The growth, in units, that comes and goes in sound brokers.
}

func (l level) in(t *testing.T, m metrics) int {
	t.Helper()
	return m.get(t, l.series) / l.unit
}

// Each is summed over two pairs, so it does not matter which nodes are active.
var levels = []level{
	{"goroutines", "go_goroutines", 1, 4},
	{"open files", "process_open_fds", 1, 6},
	{"live heap (KiB)", "go_gc_heap_live_bytes", 1 << 10, 4 << 10},
	{"resident memory (MiB)", "process_resident_memory_bytes", mebibyte, 32},
	{"disk (MiB)", "mqbroker_filesystem_used_bytes", mebibyte, 16},
}

// A killed broker starts afresh, and so hides its leaks. These live through the whole run: they are frozen,
// deposed, cut off and starved of disk, while clients come and go. The first half of the run fills their
// caches and pools. After the second, they must come back down to where the first left them.
func levelsOff(t *testing.T, row *summaryRow, duration time.Duration) {
	pairs := networkOfPairs
	// The live heap is that of the last collection, which by default may be minutes and a whole term old.
	pairs.environment = []string{"GOGC=10"}
	w := pairs.start(t, row,
		fault.KindPause, fault.KindPartition, fault.KindLatency, fault.KindLoss, fault.KindDiskFull, fault.KindDiskStall)
	half := func() {
		defer churn(t, w.stack, w.brokers)()
		w.strike(harness.Plan{Duration: duration / 2})
	}
	anyReading := func(metrics) error { return nil }

	start := lowest(w, anyReading)
	half()
	halfway := lowest(w, anyReading)
	half()
	defer w.judge()
	const born = "process_start_time_seconds"
	assert.Equal(t, scrape(t, w.stack, w.brokers...).get(t, born), start.get(t, born), "a broker was restarted")
	end := lowest(w, func(end metrics) (growth error) {
		for _, level := range levels {
			if from, to := level.in(t, halfway), level.in(t, end); to > from+level.slack {
				growth = errors.Join(growth, fmt.Errorf("no levelling off: %s went from %d to %d", level.name, from, to))
			}
		}
		return growth
	})
	for _, level := range levels {
		t.Logf("%s: %d at the start, %d halfway, %d at the end", level.name, level.in(t, start), level.in(t, halfway), level.in(t, end))
	}
}

// lowest reads the metrics each second, with the clients and links in place, and returns their lowest
// values, which leave out whatever is only passing through. It takes five readings, and more until judge is content.
func lowest(w *workload, judge func(metrics) error) metrics {
	w.t.Helper()
	for _, stream := range w.streams {
		stream.AwaitConfirmed(1)
		stream.AwaitConsumed(1)
	}
	values, readings := metrics{}, 0
	poll.WaitOn(w.t, func(poll.LogT) poll.Result {
		now := scrape(w.t, w.stack, w.brokers...)
		if active, links := now["mqbroker_active"], now["mqbroker_links"]; active != 2 || links != 2 {
			return poll.Continue("%d brokers are active, with %d links", active, links)
		}
		values.lowerTo(now)
		if readings++; readings < 5 {
			return poll.Continue("the brokers have been in place for only %d readings", readings)
		}
		if err := judge(values); err != nil {
			return poll.Continue("%v", err)
		}
		return poll.Success()
	}, poll.WithTimeout(longEnough), poll.WithDelay(time.Second))
	return values
}

func (m metrics) lowerTo(other metrics) {
	for series, value := range other {
		if own, found := m[series]; !found || value < own {
			m[series] = value
		}
	}
}
