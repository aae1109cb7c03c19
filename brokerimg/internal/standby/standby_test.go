package standby_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// These tests are about who is active and when. Package journal tests what survives.

// pair is an active broker that has confirmed one record, and a standby.
type pair struct {
	*journaltest.Store
	writer  *journal.Writer
	standby *vfs.Process
	// promoted is closed when the standby's Await returns.
	promoted chan struct{}
	records  journaltest.Records
	log      strings.Builder
	err      error
}

func withPair(t *testing.T, test func(*testing.T, *pair)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pair{Store: journaltest.NewStore(t), promoted: make(chan struct{}), records: journaltest.Records{}}
		p.writer, p.standby = p.Open(journaltest.Records{}), p.Process()
		assert.NilError(t, confirm(p.writer, 1))
		opts := p.Options(p.standby)
		opts.Log = slog.New(slog.NewTextHandler(&p.log, nil))
		go func() {
			var w *journal.Writer
			w, p.err = standby.Await(t.Context(), opts, p.records)
			close(p.promoted)
			if <-t.Context().Done(); w != nil {
				assert.Check(t, w.Close())
			}
		}()
		time.Sleep(time.Second)
		test(t, p)
	})
}

func confirm(w *journal.Writer, id uint64) error {
	w.Append(journal.Op{Key: journal.Key{ID: id}})
	_, err := w.Commit()
	return err
}

// promotion returns how long the standby takes to become active.
func (p *pair) promotion(t *testing.T) time.Duration {
	t.Helper()
	began := time.Now()
	<-p.promoted
	assert.NilError(t, p.err)
	assert.Equal(t, len(p.records), 1)
	return time.Since(began)
}

func (p *pair) assertNoTakeover(t *testing.T) {
	t.Helper()
	select {
	case <-p.promoted:
		t.Fatalf("the standby stopped waiting: %v", p.err)
	case <-time.After(time.Minute):
	}
	assert.NilError(t, confirm(p.writer, 2))
}

// stall holds up the chosen operations of some processes until the given time has passed.
func stall(d time.Duration, chosen func(vfs.Op) bool, processes ...*vfs.Process) {
	until := time.Now().Add(d)
	for _, process := range processes {
		process.Intercept(func(op vfs.Op) error {
			if chosen(op) {
				time.Sleep(time.Until(until))
			}
			return nil
		})
	}
}

func everything(vfs.Op) bool { return true }

func TestStandbyWaitsWhileTheActiveLives(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.assertNoTakeover(t)
		assert.NilError(t, p.writer.Close())
		<-p.promoted
		assert.Equal(t, strings.Count(p.log.String(), "waiting for the lock"), 1)
	})
}

func TestReleasedLockIsTakenAtOnce(t *testing.T) {
	for name, end := range map[string]func(*pair){
		"kill":  func(p *pair) { p.Active.Kill() },
		"close": func(p *pair) { _ = p.writer.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			withPair(t, func(t *testing.T, p *pair) {
				time.Sleep(7 * time.Millisecond)
				end(p)
				assert.Equal(t, p.promotion(t), time.Duration(0))
			})
		})
	}
}

func TestFrozenBrokerIsReplacedAndFindsOutByItself(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		stall(10*time.Second, everything, p.Active)
		took := p.promotion(t)
		assert.Assert(t, took > 1700*time.Millisecond && took <= 2100*time.Millisecond, "%v", took)
		<-p.writer.Done()
		assert.ErrorIs(t, p.writer.Err(), journal.ErrDeposed)
	})
}

func TestNoTakeoverWhenItWouldNotHelp(t *testing.T) {
	writes := func(op vfs.Op) bool {
		return op.Kind == vfs.OpTruncate || op.Kind == vfs.OpCreate || op.Kind == vfs.OpLink
	}
	for name, trouble := range map[string]func(*pair){
		"both frozen, the standby thawed first": func(p *pair) {
			stall(31*time.Second, everything, p.Active)
			stall(30*time.Second, everything, p.standby)
		},
		"filesystem frozen, the standby served first": func(p *pair) {
			stall(31*time.Second, writes, p.Active)
			stall(30*time.Second, writes, p.standby)
		},
		"slow sync": func(p *pair) {
			stall(30*time.Second, func(op vfs.Op) bool { return op.Kind == vfs.OpSync }, p.Active)
			p.writer.Append(journal.Op{Key: journal.Key{ID: 1}})
		},
		"full disk": func(p *pair) { p.SetCapacity(0) },
	} {
		t.Run(name, func(t *testing.T) {
			withPair(t, func(t *testing.T, p *pair) {
				trouble(p)
				p.assertNoTakeover(t)
			})
		})
	}
}

func TestSlowTakeoverIsNotTakenOver(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		stall(10*time.Second, func(op vfs.Op) bool { return op.Kind == vfs.OpSync }, p.standby)
		p.Active.Kill()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := standby.Await(ctx, p.Options(p.Process()), journaltest.Records{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		p.promotion(t)
	})
}

func TestDeletedLockFileIsRestored(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		for range 2 {
			assert.NilError(t, p.Process().Remove(journaltest.Dir+"/lock"))
			p.assertNoTakeover(t)
		}
	})
}

func TestDeletedEpochFileDeposesItsHolder(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		assert.NilError(t, p.Process().Remove(journaltest.Dir+"/epoch-0000000001"))
		assert.Assert(t, p.promotion(t) <= 50*time.Millisecond)
		assert.ErrorIs(t, confirm(p.writer, 2), journal.ErrDeposed)
	})
}

func TestFailIfLocked(t *testing.T) {
	store := journaltest.NewStore(t)
	active := store.Open(journaltest.Records{})
	opts := store.Options(store.Process())
	opts.FailIfLocked = true
	_, err := standby.Await(t.Context(), opts, journaltest.Records{})
	assert.ErrorIs(t, err, standby.ErrLocked)

	assert.NilError(t, active.Close())
	w, err := standby.Await(t.Context(), opts, journaltest.Records{})
	assert.NilError(t, err)
	assert.NilError(t, w.Close())
}

type refusing struct{ journaltest.Records }

var errRefused = errors.New("unreadable meta")

func (refusing) Put(journal.Key, []byte) error { return errRefused }

func TestObserverCanStopTheStart(t *testing.T) {
	store := journaltest.NewStore(t)
	assert.NilError(t, confirm(store.Open(journaltest.Records{}), 1))
	store.PowerCut(0)
	_, err := standby.Await(t.Context(), store.Options(store.Process()), refusing{})
	assert.ErrorIs(t, err, errRefused)

	records := journaltest.Records{}
	store.Open(records)
	assert.Equal(t, len(records), 1)
}
