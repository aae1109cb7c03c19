package check

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

const eventsPerMessage = 5

// recordSoundRun writes a run with 256 sends in flight and a backlog of 1,000.
func recordSoundRun(b *testing.B, messages uint64) string {
	const window, backlog = 256, 1000
	path := filepath.Join(b.TempDir(), folder.History)
	rec, err := history.Create(path)
	assert.NilError(b, err)
	rec.Stream(history.Stream{Name: "orders"})
	p := rec.Connect(history.Client{Stream: "orders", Name: "p", Role: history.Producer, Node: "a"})
	c := rec.Connect(history.Client{Stream: "orders", Name: "c", Role: history.Consumer, Node: "a"})
	for i := range messages + backlog {
		if i < messages {
			p.Send(history.Message{ID: i, Sum: ^uint32(i)})
		}
		if id := i - window; id < messages {
			p.Confirmed(id)
		}
		if id := i - backlog; id < messages {
			c.Deliver(history.Delivery{ID: id, Sum: ^uint32(id)})
			c.Ack(id)
			c.Acked(id)
		}
		if i < messages && i%(messages/20) == 0 {
			rec.Fault("kill", "b").TookEffect()
		}
	}
	rec.Drain("orders")
	rec.Drained("orders", 0)
	assert.NilError(b, rec.Close())
	return path
}

func open(b *testing.B, path string) io.Reader {
	file, err := os.Open(path)
	assert.NilError(b, err)
	b.Cleanup(func() { _ = file.Close() })
	return file
}

// retainedBytes returns the size of the checker's state at its largest.
func retainedBytes(b *testing.B, path string) float64 {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	events, r, before := event.NewReader(open(b, path)), newRun(terms{inOrder: true, maxOutage: never}), heap()
	defer runtime.KeepAlive(r)
	for e, err := range events.All {
		if err != nil || r.apply(e) != nil {
			b.Fatalf("line %d does not apply", events.Line())
		}
	}
	return heap() - before
}

// BenchmarkJudge includes reading and parsing the file.
func BenchmarkJudge(b *testing.B) {
	for _, millions := range []uint64{1, 10} {
		b.Run(fmt.Sprintf("messages=%dM", millions), func(b *testing.B) {
			messages := millions * 1e6
			path := recordSoundRun(b, messages)
			for b.Loop() {
				result, err := Judge(open(b, path), "orders", InOrder())
				assert.NilError(b, err)
				assert.Equal(b, result.Verdict, Pass)
			}
			b.ReportMetric(float64(eventsPerMessage*messages)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(retainedBytes(b, path)/float64(messages), "B/message")
		})
	}
}
