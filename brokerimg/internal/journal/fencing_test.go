package journal_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// freezer stops a whole process when its trap springs, as SIGSTOP does.
type freezer struct {
	frozen, thawed chan struct{}
}

func freezeAt(process *vfs.Process, springs func(vfs.Op) bool) freezer {
	f := freezer{make(chan struct{}), make(chan struct{})}
	var stopped atomic.Bool
	process.Intercept(func(op vfs.Op) error {
		if !stopped.Load() && springs(op) && stopped.CompareAndSwap(false, true) {
			close(f.frozen)
		}
		if stopped.Load() {
			<-f.thawed
		}
		return nil
	})
	return f
}

func removeAll(t *testing.T, store *journaltest.Store, parts ...string) {
	t.Helper()
	for _, part := range parts {
		for _, path := range paths(t, store, part) {
			assert.NilError(t, store.Process().Remove(path))
		}
	}
}

// Whatever the old broker confirms, before or after the takeover, must be in
// what its successor recovered.
func TestOldBrokerFrozenAtEveryStep(t *testing.T) {
	meddlings := map[string]func(*testing.T, *journaltest.Store){
		"alone":              func(*testing.T, *journaltest.Store) {},
		"lock files deleted": func(t *testing.T, s *journaltest.Store) { removeAll(t, s, "epoch-", "lock") },
	}
	for name, meddle := range meddlings {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, tr *trap) { frozenBrokerIsReplaced(t, tr, meddle) })
		})
	}
}

func frozenBrokerIsReplaced(t *testing.T, tr *trap, meddle func(*testing.T, *journaltest.Store)) {
	store, m := newStore(t), newModel(11)
	process := store.Process()
	ice := freezeAt(process, tr.springs)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	finished := make(chan error, 1)
	go func() {
		old := await(ctx, store, process)
		defer old.close()
		if old.err == nil && ctx.Err() == nil {
			old.err = m.run(old.Writer, 25)
		}
		finished <- old.err
	}()
	select {
	case <-ice.frozen:
	case err := <-finished:
		close(ice.thawed)
		assert.NilError(t, err)
		return
	}

	successor := await(t.Context(), store, store.Process())
	defer successor.close()
	assert.NilError(t, successor.err)
	settle()
	meddle(t, store)
	cancel()
	close(ice.thawed)
	err := <-finished
	assert.Assert(t, err == nil || errors.Is(err, journal.ErrDeposed) || errors.Is(err, context.Canceled), "%v", err)

	// The successor recovered before the thaw, yet has all that was confirmed after it.
	m.verify(t, successor)
	_ = m.run(successor.Writer, 5)
	store.PowerCut(uint64(tr.step))
	m.reopen(t, store)
}

// Whatever step a standby stops at, a third broker takes over, and the standby
// does no harm if it comes back.
func TestStandbyStoppedAtEveryStepOfTakeover(t *testing.T) {
	for _, fate := range []string{"killed", "thawed", "thawed without lock files"} {
		t.Run(fate, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, tr *trap) { standbyIsOvertaken(t, tr, fate) })
		})
	}
}

func standbyIsOvertaken(t *testing.T, tr *trap, fate string) {
	store, m := newStore(t), newModel(13)
	first := store.Open(journaltest.Records{})
	second := store.Process()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := awaitInBackground(ctx, store, second)
	assert.NilError(t, m.run(first, 15))
	settle()

	ice := freezeAt(second, tr.springs)
	killBeforeSync(store.Active)
	assert.ErrorIs(t, m.run(first, 1), vfs.ErrKilled)
	select {
	case <-ice.frozen:
	case b := <-result:
		close(ice.thawed)
		defer b.close()
		m.verify(t, b)
		return
	}

	if fate == "killed" {
		second.Kill()
	}
	third := m.reopen(t, store)
	assert.NilError(t, m.run(third.Writer, 15))
	if fate == "thawed without lock files" {
		removeAll(t, store, "epoch-", "lock")
	}
	close(ice.thawed)
	_ = m.run(third.Writer, 5)
	third.close()
	b := <-result
	defer b.close()
	if b.err == nil && b.Check() == nil {
		assert.Assert(t, b.Epoch() > third.Epoch())
		m.verify(t, b)
	}
	store.PowerCut(uint64(tr.step))
	m.reopen(t, store)
}

func killBeforeSync(process *vfs.Process) {
	process.Intercept(func(op vfs.Op) error {
		if op.Kind == vfs.OpSync {
			process.Kill()
		}
		return nil
	})
}

func TestStandbysFollowThroughManyTakeovers(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			t.Log("seed", seed)
			store, m := newStore(t), newModel(seed)
			type winner struct {
				broker
				process *vfs.Process
			}
			winners := make(chan winner)
			start := func() {
				process := store.Process()
				go func() { winners <- winner{await(t.Context(), store, process), process} }()
			}
			start()
			start()
			for range 15 {
				start()
				active := <-winners
				m.verify(t, active.broker)
				assert.NilError(t, m.run(active.Writer, m.random.IntN(40)))
				killBeforeSync(active.process)
				assert.Assert(t, m.run(active.Writer, 1) != nil)
				active.close()
			}
			(<-winners).close()
			(<-winners).close()
		})
	}
}

func TestStandbyThatReadPastTheSealForgetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		old := store.Open(journaltest.Records{})
		commit(t, old, put(1, 0, 10))
		settle()
		oldIce := freezeAt(store.Active, func(vfs.Op) bool { return true })

		// The winner has made its last read, and stops before it writes the seal.
		winnerProcess := store.Process()
		winnerIce := freezeAt(winnerProcess, func(op vfs.Op) bool { return op.Kind == vfs.OpWrite })
		winning := awaitInBackground(t.Context(), store, winnerProcess)
		old.Append(put(2, 0, 10))
		<-winnerIce.frozen
		close(oldIce.thawed)
		assert.ErrorIs(t, old.Close(), journal.ErrDeposed)

		follower := broker{recovered: journaltest.Records{}}
		reader := journal.NewReader(journal.Options{FS: store.Process(), Dir: journaltest.Dir, Log: store.Options(nil).Log}, follower.recovered)
		defer reader.Close()
		_, err := reader.Follow(t.Context(), 2)
		assert.NilError(t, err)
		assert.Equal(t, len(follower.recovered), 2)

		close(winnerIce.thawed)
		winner := <-winning
		defer winner.close()
		assert.NilError(t, winner.err)
		_, err = reader.Follow(t.Context(), 2)
		assert.NilError(t, err)
		assert.Equal(t, len(winner.recovered), 1)
		assert.DeepEqual(t, follower.recovered, winner.recovered)
	})
}

func TestStandbyOvertakenByCompactionReadsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, m := newStore(t), newModel(3)
		active := store.Open(journaltest.Records{})
		process := store.Process()
		result := awaitInBackground(t.Context(), store, process)
		assert.NilError(t, m.run(active, 10))
		ice := freezeAt(process, func(vfs.Op) bool { return true })
		assert.NilError(t, m.run(active, 200))
		assert.Assert(t, active.Stats().Compactions > 10)
		close(ice.thawed)
		assert.NilError(t, active.Close())
		b := <-result
		defer b.close()
		m.verify(t, b)
	})
}

func TestThawedBrokerFailsItsFirstCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		old := store.Open(journaltest.Records{})
		assert.NilError(t, old.Check())
		settle()
		// Only the lease stops, so nothing but Check can notice the takeover.
		thaw, process := make(chan struct{}), store.Active
		defer close(thaw)
		process.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpTruncate {
				<-thaw
			}
			return nil
		})
		began := time.Now()
		store.Open(journaltest.Records{})
		assert.Assert(t, time.Since(began) < 2200*time.Millisecond)
		assert.NilError(t, old.Err())
		assert.ErrorIs(t, old.Check(), journal.ErrDeposed)
	})
}
