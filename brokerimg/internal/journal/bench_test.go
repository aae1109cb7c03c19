package journal_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// The benchmarks use real files in TMPDIR, and 1 KiB bodies.

var benchMeta, benchBody = make([]byte, 24), make([]byte, 1024)

// counter is an Observer that counts puts.
type counter struct{ atomic.Int64 }

func (c *counter) Put(journal.Key, []byte) error { c.Add(1); return nil }
func (c *counter) Delete(journal.Key)            {}
func (c *counter) Reset()                        { c.Store(0) }

func appendMessage(w *journal.Writer, id uint64) {
	w.Append(journal.Op{Key: key(id), Meta: benchMeta, Body: benchBody})
}

// BenchmarkQueue is the cost of a message: reserved, put, committed in a group, and deleted.
func BenchmarkQueue(b *testing.B) {
	for _, group := range []uint64{1, 16, 256} {
		b.Run(fmt.Sprint("group=", group), func(b *testing.B) {
			w := openDir(b, b.TempDir(), 0, &counter{})
			b.ReportAllocs()
			for id := group; b.Loop(); id++ {
				if err := w.Reserve(len(benchBody)); err != nil {
					b.Fatal(err)
				}
				appendMessage(w, id)
				w.Append(del(id - group))
				if id%group == 0 {
					commit(b, w)
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msg/s")
		})
	}
}

// BenchmarkLatency alternates a commit with a bare write and sync of a file that
// is already written, so that both medians see the same disk and load.
func BenchmarkLatency(b *testing.B) {
	const fileSize = 1 << 20
	w := openDir(b, b.TempDir(), 0, &counter{})
	file, err := vfs.OS{}.Create(filepath.Join(b.TempDir(), "bare"))
	assert.NilError(b, err)
	defer file.Close()
	writeAndSync := func(data []byte, offset int64) {
		_, err := file.WriteAt(data, offset)
		assert.NilError(b, errors.Join(err, file.Sync()))
	}
	for offset := int64(0); offset < fileSize; offset += 64 << 10 {
		writeAndSync(make([]byte, 64<<10), offset)
	}
	var commits, bare []time.Duration
	for id := uint64(0); b.Loop(); id++ {
		began := time.Now()
		appendMessage(w, id)
		commit(b, w)
		between := time.Now()
		writeAndSync(benchBody, int64(id)*1024%fileSize)
		commits, bare = append(commits, between.Sub(began)), append(bare, time.Since(between))
	}
	for unit, times := range map[string][]time.Duration{"commit-µs": commits, "bare-µs": bare} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), unit)
	}
}

func BenchmarkFirstCommit(b *testing.B) {
	for b.Loop() {
		w := openDir(b, b.TempDir(), 0, &counter{})
		commit(b, w, put(1, 0, 1024))
		b.StopTimer()
		assert.NilError(b, w.Close())
		b.StartTimer()
	}
}

func BenchmarkMillion(b *testing.B) {
	const million = 1_000_000
	dir := b.TempDir()
	w := openDir(b, dir, 0, &counter{})
	for id := range uint64(million) {
		if appendMessage(w, id); id%1000 == 0 {
			commit(b, w)
		}
	}
	assert.NilError(b, w.Close())

	b.Run("start", func(b *testing.B) {
		for b.Loop() {
			assert.NilError(b, openDir(b, dir, 0, &counter{}).Close())
		}
	})
	b.Run("read", func(b *testing.B) {
		before := heapBytes()
		w := openDir(b, dir, 0, &counter{})
		index := heapBytes() - before
		for id := uint64(0); b.Loop(); id++ {
			if _, err := w.Read(id % million); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(index/million, "heap-B/record")
	})
	// From the active broker letting go to its successor's first commit.
	b.Run("takeover", func(b *testing.B) {
		active := openDir(b, dir, 0, &counter{})
		var total time.Duration
		for b.Loop() {
			var seen counter
			successor := make(chan broker)
			go func() {
				w, err := standby.Await(b.Context(), standby.Options{Dir: dir, Log: slog.New(slog.DiscardHandler)}, &seen)
				successor <- broker{Writer: w, err: err}
			}()
			for seen.Load() < million {
				time.Sleep(100 * time.Millisecond)
			}
			began := time.Now()
			assert.NilError(b, active.Close())
			next := <-successor
			assert.NilError(b, next.err)
			active = next.Writer
			commit(b, active, del(million))
			total += time.Since(began)
		}
		assert.NilError(b, active.Close())
		b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
	})
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
