package journal_test

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

func open(store *journaltest.Store) broker {
	b := broker{recovered: journaltest.Records{}}
	b.Writer = store.Open(b.recovered)
	return b
}

// openDir awaits a store on the real filesystem.
func openDir(t testing.TB, dir string, segmentSize int64, observer journal.Observer) *journal.Writer {
	t.Helper()
	w, err := standby.Await(t.Context(), standby.Options{Dir: dir, SegmentSize: segmentSize, Log: slog.New(slog.DiscardHandler)}, observer)
	assert.NilError(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestPutReplaceDelete(t *testing.T) {
	w := journaltest.NewWriter(t)
	body := []byte("first")
	end := w.Append(journal.Op{Key: key(1), Body: body}, journal.Op{Key: key(2)})
	copy(body, "xxxxx")
	assert.Equal(t, w.Append(), end)
	commit(t, w)
	assert.Equal(t, w.Buffered(), 0)
	for id, want := range map[uint64]string{1: "first", 2: ""} {
		got, err := w.Read(id)
		assert.NilError(t, err)
		assert.Equal(t, string(got), want)
	}

	commit(t, w, journal.Op{Key: key(1), Body: []byte("second")}, del(2), del(99))
	got, err := w.Read(1)
	assert.NilError(t, err)
	assert.Equal(t, string(got), "second")
	_, err = w.Read(2)
	assert.ErrorIs(t, err, journal.ErrNotFound)

	assert.NilError(t, w.Close())
	assert.NilError(t, w.Close())
	_, err = w.Commit()
	assert.ErrorIs(t, err, journal.ErrClosed)
}

func TestIdentityOutlivesEveryRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		first := open(store)
		commit(t, first.Writer, put(5000, 0, 10), del(5000))
		churn(t, first.Writer, 1, 100)
		settle()
		assert.Equal(t, len(paths(t, store, ".seg")), 1)
		store.PowerCut(0)

		second := open(store)
		assert.Equal(t, second.LastID(), uint64(5000))
		assert.Equal(t, second.StoreID(), first.StoreID())
		assert.Equal(t, second.Epoch(), first.Epoch()+1)
		assert.Assert(t, open(newStore(t)).StoreID() != first.StoreID())
	})
}

func TestUncommittedOpsAreCommittedWithin50ms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := open(store)
		for id := range uint64(70) {
			w.Append(put(id, 0, 10))
			assert.Assert(t, w.Buffered() > 0)
			time.Sleep(50 * time.Millisecond)
			synctest.Wait()
			assert.Equal(t, w.Buffered(), 0)
			time.Sleep(time.Duration(id) * time.Millisecond)
		}
		store.PowerCut(0)
		assert.Equal(t, len(open(store).recovered), 70)
	})
}

func TestAppendAndReadDoNotWaitForAStalledSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := open(store)
		commit(t, w.Writer, put(1, 0, 10))
		settle()
		resume := make(chan struct{})
		store.Active.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpSync {
				<-resume
			}
			return nil
		})
		first := w.Append(put(2, 0, 10))
		safe := make(chan journal.Position)
		go func() {
			position, _ := w.Commit()
			safe <- position
		}()
		synctest.Wait()

		assert.Assert(t, w.Append(put(3, 0, 10)) > first)
		assert.NilError(t, w.Reserve(10))
		_, err := w.Read(1)
		assert.NilError(t, err)
		close(resume)
		assert.Equal(t, <-safe, first)
	})
}

func TestIdleWriterOnlyKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		commit(t, open(store).Writer, put(1, 0, 10))
		settle()
		var leaseTicks, others atomic.Int64
		store.Active.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpTruncate {
				leaseTicks.Add(1)
			} else if op.Kind != vfs.OpStat {
				others.Add(1)
			}
			return nil
		})
		time.Sleep(time.Minute)
		assert.Equal(t, leaseTicks.Load(), int64(240))
		assert.Equal(t, others.Load(), int64(0))
	})
}

func TestAppendPastTheLimitFailsTheWriter(t *testing.T) {
	w := journaltest.NewWriter(t)
	body := make([]byte, 1<<20)
	ops := make([]journal.Op, journal.MaxAppendBytes/len(body))
	for i := range ops {
		ops[i] = journal.Op{Key: key(uint64(i)), Body: body}
	}
	assert.ErrorIs(t, w.Reserve(journal.MaxAppendBytes+1), journal.ErrNoSpace)
	end := w.Append(ops...)
	safe, err := w.Commit()
	assert.ErrorContains(t, err, "exceed the limit")
	assert.Assert(t, safe < end)
}

// Each goroutine owns a range of ids, and must always read back its last commit,
// while compaction moves the records and a standby follows. This runs on real files.
func TestConcurrentUse(t *testing.T) {
	dir := t.TempDir()
	w := openDir(t, dir, 32<<10, journaltest.Records{})
	successor := broker{recovered: journaltest.Records{}}
	var following, working sync.WaitGroup
	following.Go(func() {
		opts := standby.Options{Dir: dir, LeaseTimeout: time.Hour, Log: slog.New(slog.DiscardHandler)}
		successor.Writer, successor.err = standby.Await(t.Context(), opts, successor.recovered)
	})
	tables := make([]journaltest.Records, 4)
	for i := range tables {
		tables[i] = journaltest.Records{}
		working.Go(func() { assert.Check(t, work(w, uint64(i), tables[i])) })
	}
	working.Wait()
	assert.NilError(t, w.Close())
	assert.Assert(t, w.Stats().Compactions > 0)

	following.Wait()
	assert.NilError(t, successor.err)
	defer successor.close()
	want := journaltest.Records{}
	for _, table := range tables {
		maps.Copy(want, table)
	}
	assert.DeepEqual(t, successor.recovered, want)
	assertBodies(t, successor)
}

func work(w *journal.Writer, worker uint64, table journaltest.Records) error {
	random := rand.New(rand.NewPCG(worker, 2))
	for version := range uint64(400) {
		// Low ids are written often, and high ones left for compaction to copy.
		op := put(worker*100+random.Uint64N(1+random.Uint64N(20)), version, random.IntN(2000))
		table[op.Key] = op.Meta
		if random.IntN(4) == 0 {
			op = del(op.Key.ID)
			table.Delete(op.Key)
		}
		w.Append(op)
		if _, err := w.Commit(); err != nil {
			return err
		}
		for id := worker * 100; id < worker*100+20; id++ {
			body, err := w.Read(id)
			meta, live := table[key(id)]
			if live && !bytes.Equal(body, bodyFor(id, meta)) || live == errors.Is(err, journal.ErrNotFound) {
				return errors.Join(errors.New("read something other than the last commit"), err)
			}
		}
	}
	return nil
}
