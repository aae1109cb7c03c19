package journal_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

const smallDisk = 4 << 20

func smallStore(t *testing.T) *journaltest.Store {
	store := journaltest.NewStore(t)
	store.SegmentSize = smallDisk / 64
	store.SetCapacity(smallDisk)
	return store
}

// fill puts records from the given id on until they are refused, and returns their ids.
func fill(t *testing.T, w *journal.Writer, from uint64, size int) (ids []uint64) {
	t.Helper()
	for id := from; ; id++ {
		err := w.Reserve(size)
		if errors.Is(err, journal.ErrNoSpace) {
			commit(t, w)
			return ids
		}
		assert.NilError(t, err)
		w.Append(put(id, 0, size))
		if ids = append(ids, id); id%16 == 0 {
			commit(t, w)
			synctest.Wait()
		}
	}
}

func drain(t *testing.T, w *journal.Writer, ids []uint64) {
	t.Helper()
	for group := range slices.Chunk(ids, 8) {
		for _, id := range group {
			w.Append(del(id))
		}
		commit(t, w)
		time.Sleep(time.Millisecond)
	}
	settle()
}

func TestFullDiskRefusesSendsAndStillDrains(t *testing.T) {
	orders := map[string]func([]uint64){
		"oldest first": func([]uint64) {},
		"newest first": slices.Reverse[[]uint64],
		"at random": func(ids []uint64) {
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		},
	}
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{100, 1000, 40_000, 300_000} {
				synctest.Test(t, func(t *testing.T) {
					t.Log("record size", size)
					w := open(smallStore(t))
					ids := fill(t, w.Writer, 1, size)
					assert.Assert(t, w.Stats().LiveBytes > smallDisk/2, "%+v", w.Stats())
					order(ids)
					drain(t, w.Writer, ids)
					assert.Assert(t, len(fill(t, w.Writer, 1<<20, size)) >= len(ids)*9/10)
				})
			}
		})
	}
}

func TestDiskFilledByOthersStillFailsOverAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := smallStore(t)
		w := open(store)
		var ids []uint64
		for id := range uint64(1000) {
			commit(t, w.Writer, put(id, 0, 1000))
			ids = append(ids, id)
		}
		settle()
		store.SetCapacity(store.Used())
		ids = append(ids, fill(t, w.Writer, 1000, 1000)...)

		for range 50 {
			store.Active.Kill()
			w = open(store)
			assert.Equal(t, len(w.recovered), len(ids))
			drain(t, w.Writer, ids[:1])
			ids = ids[1:]
		}
		assertBodies(t, broker{Writer: w.Writer, recovered: recordsOf(ids)})
		fill(t, w.Writer, 5000, 1000)

		store.SetCapacity(smallDisk)
		assert.NilError(t, w.Reserve(1000))
		assert.Assert(t, len(fill(t, w.Writer, 6000, 1000)) > 2000)
	})
}

func recordsOf(ids []uint64) journaltest.Records {
	records := journaltest.Records{}
	for _, id := range ids {
		records[key(id)] = put(id, 0, 1000).Meta
	}
	return records
}

func TestLargeOldRecordDoesNotPinAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := open(smallStore(t))
		assert.ErrorIs(t, w.Reserve(smallDisk/3), journal.ErrNoSpace)
		assert.NilError(t, w.Reserve(smallDisk/6))
		commit(t, w.Writer, put(1, 0, smallDisk/6))
		settle()
		for round := range uint64(3) {
			ids := fill(t, w.Writer, (round+1)<<20, 1000)
			assert.Assert(t, len(ids) > 1000, "round %d: %d", round, len(ids))
			drain(t, w.Writer, ids)
		}
	})
}

func TestMovesStopAtTheMaintenanceReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := smallStore(t)
		w := open(store)
		ids := fill(t, w.Writer, 1, 1000)
		putCount := len(ids)
		for id := uint64(1 << 20); w.ReserveMove(1000) == nil; id++ {
			commit(t, w.Writer, put(id, 0, 1000))
			ids = append(ids, id)
		}
		movedBytes := int64(len(ids)-putCount) * 1000
		assert.Assert(t, movedBytes > 2*store.SegmentSize, "moved %d bytes", movedBytes)
		drain(t, w.Writer, ids)
		assert.NilError(t, w.Reserve(1000))
	})
}

func TestWritingPastTheReserveFailsWithoutLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := smallStore(t)
		w := open(store)
		confirmed := 0
		for ; ; confirmed++ {
			w.Append(put(uint64(confirmed), 0, 1000))
			if _, err := w.Commit(); err != nil {
				assert.ErrorContains(t, err, "no space left")
				break
			}
		}
		store.PowerCut(0)
		store.SetCapacity(2 * smallDisk)
		after := open(store)
		assert.Equal(t, len(after.recovered), confirmed)
		assertBodies(t, after)
	})
}

func TestSpareRemovedWhileItIsMadeIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		process := store.Process()
		process.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpRename && strings.Contains(op.Path, "allocating-") {
				process.Intercept(nil)
				return process.Remove(op.Path)
			}
			return nil
		})
		b := await(t.Context(), store, process)
		settle()
		assert.NilError(t, b.Close())
		assert.Equal(t, len(paths(t, store, "spare-")), 7)
	})
}
