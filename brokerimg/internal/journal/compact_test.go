package journal_test

import (
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// churn writes n KiB of garbage.
func churn(t testing.TB, w *journal.Writer, id uint64, n int) {
	t.Helper()
	for range n {
		commit(t, w, put(id, 0, 1000), del(id))
	}
}

func TestDiskUseFollowsLiveData(t *testing.T) {
	const segment = 64 << 10
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		store.SegmentSize = segment
		w := open(store)
		withinBound := func() {
			t.Helper()
			settle()
			stats := w.Stats()
			assert.Assert(t, store.Used() <= 2*stats.LiveBytes+11*segment, "%d on disk, %+v", store.Used(), stats)
			assert.Equal(t, stats.DiskBytes, store.Used())
		}
		for id := uint64(1); id <= 1000; id++ {
			commit(t, w.Writer, put(id, 0, 1000))
			churn(t, w.Writer, 5000, 4)
			if id%50 == 0 {
				withinBound()
			}
		}
		for id := uint64(2); id <= 1000; id++ {
			w.Append(del(id))
		}
		withinBound()

		store.PowerCut(1)
		after := open(store)
		assert.Equal(t, len(after.recovered), 1)
		assertBodies(t, after)
	})
}

func TestRestartsDoNotPileUpFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := journaltest.NewStore(t)
		for id := range uint64(100) {
			w := open(store)
			assert.Equal(t, len(w.recovered), int(id))
			commit(t, w.Writer, put(id, 0, 10))
			settle()
			store.Active.Kill()
		}
		assert.Assert(t, len(paths(t, store, "")) < 30, "%v", paths(t, store, ""))
	})
}

// Compaction has read record 1 and is reading on when the record changes.
func TestCompactionYieldsToChangesMadeMeanwhile(t *testing.T) {
	for name, change := range map[string]journal.Op{"delete": del(1), "replacement": put(1, 2, 50)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := journaltest.NewStore(t)
				w := open(store)
				commit(t, w.Writer, put(1, 1, 100), put(2, 1, 100))
				reads, reading, resume := 0, make(chan struct{}), make(chan struct{})
				store.Active.Intercept(func(op vfs.Op) error {
					if op.Kind == vfs.OpRead {
						if reads++; reads == 2 {
							close(reading)
							<-resume
						}
					}
					return nil
				})
				churn(t, w.Writer, 3, 1000)
				<-reading
				commit(t, w.Writer, change)
				close(resume)
				settle()
				assert.Assert(t, w.Stats().Compactions > 0)

				store.PowerCut(0)
				after := open(store)
				assert.DeepEqual(t, after.recovered[key(1)], change.Meta)
				assert.DeepEqual(t, after.recovered[key(2)], put(2, 1, 100).Meta)
				assertBodies(t, after)
			})
		})
	}
}

func TestReadFollowsARecordThatMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := open(store)
		op := put(1, 1, 100)
		commit(t, w.Writer, op)
		settle()
		store.Active.Intercept(func(vfs.Op) error {
			store.Active.Intercept(nil)
			churn(t, w.Writer, 2, 100)
			settle()
			return nil
		})
		body, err := w.Read(1)
		assert.NilError(t, err)
		assert.DeepEqual(t, body, op.Body)
		assert.Equal(t, len(paths(t, store, "-0000000000.seg")), 0)
	})
}
