package journal_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// live runs a broker from start to clean stop, or as far as it gets.
func live(t *testing.T, store *journaltest.Store, process *vfs.Process, m *model, commits int) error {
	b := await(t.Context(), store, process)
	if errors.Is(b.err, vfs.ErrKilled) || errors.Is(b.err, errInjected) {
		return b.err
	}
	m.resume(t, b)
	return errors.Join(m.run(b.Writer, commits), b.Close())
}

// recoverTwice checks the store, and that what it recovered and then confirms outlasts a power cut.
func recoverTwice(t *testing.T, store *journaltest.Store, m *model, seed uint64) {
	t.Helper()
	b := m.reopen(t, store)
	assert.NilError(t, m.run(b.Writer, int(seed%4)))
	store.PowerCut(seed / 4)
	m.reopen(t, store)
}

func TestPowerCutAtEveryStep(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, tr *trap) {
				store, m := newStore(t), newModel(seed)
				process := store.Process()
				process.Intercept(func(op vfs.Op) error {
					if changesDisk(op) && tr.springs(op) {
						store.PowerCut(seed + 3*uint64(tr.step))
					}
					return nil
				})
				if err := live(t, store, process, m, 30); err == nil {
					_ = live(t, store, process, m, 5)
				}
				recoverTwice(t, store, m, uint64(tr.step))
			})
		})
	}
}

// A failed sync leaves data readable that will never reach the disk, and a kill
// leaves data that has not yet. The successor must rely on neither.
func TestFailureAtEveryStep(t *testing.T) {
	faults := map[string]func(*vfs.Process) error{
		"error": func(*vfs.Process) error { return errInjected },
		"kill":  func(p *vfs.Process) error { p.Kill(); return nil },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, tr *trap) {
				store, m := newStore(t), newModel(7)
				process := store.Process()
				process.Intercept(func(op vfs.Op) error {
					if tr.springs(op) {
						return fault(process)
					}
					return nil
				})
				err := live(t, store, process, m, 30)
				if op := tr.sprung.Load(); op != nil && op.Kind == vfs.OpWrite {
					assert.Assert(t, err != nil, "a failed write went unreported")
				}
				recoverTwice(t, store, m, uint64(tr.step))
			})
		})
	}
}

func TestRepeatedCrashes(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			t.Log("seed", seed)
			store, m := newStore(t), newModel(seed)
			for round := range 25 {
				process, tr, cut := store.Process(), &trap{step: 1 + m.random.Int64N(120)}, m.random.Uint64()
				process.Intercept(func(op vfs.Op) error {
					switch {
					case !changesDisk(op) || !tr.springs(op):
					case cut%2 == 0:
						store.PowerCut(cut)
					default:
						return errInjected
					}
					return nil
				})
				_ = live(t, store, process, m, 20)
				if round%3 == 0 {
					m.reopen(t, store).close()
				}
			}
		})
	}
}

func TestFailedSyncIsFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := store.Open(journaltest.Records{})
		commit(t, w, put(1, 0, 10))
		settle()
		safe, syncs := w.Append(), 0
		store.Active.Intercept(func(op vfs.Op) error {
			if op.Kind != vfs.OpSync {
				return nil
			}
			syncs++
			return errInjected
		})
		for id := range uint64(2) {
			w.Append(put(2+id, 0, 10))
			position, err := w.Commit()
			assert.ErrorIs(t, err, errInjected)
			assert.Equal(t, position, safe)
		}
		<-w.Done()
		assert.ErrorIs(t, w.Check(), errInjected)
		assert.ErrorIs(t, w.Close(), errInjected)
		assert.Equal(t, syncs, 1)
	})
}
