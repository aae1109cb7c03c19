package standby_test

import (
	"context"
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// failOperations fails the operations of one kind, or all if kind is empty, for duration.
func failOperations(process *vfs.Process, kind vfs.OpKind, errno syscall.Errno, duration time.Duration) {
	deadline := time.Now().Add(duration)
	process.Intercept(func(op vfs.Op) error {
		if (kind == "" || op.Kind == kind) && time.Now().Before(deadline) {
			return errno
		}
		return nil
	})
}

func TestStandbySurvivesOutage(t *testing.T) {
	for _, kind := range []vfs.OpKind{"", vfs.OpRead, vfs.OpStat} {
		for _, errno := range []syscall.Errno{syscall.EIO, syscall.ENOTCONN, syscall.EACCES} {
			withPair(t, func(t *testing.T, p *pair) {
				failOperations(p.standby, kind, errno, 30*time.Second)
				p.assertNoTakeover(t)
				p.Active.Kill()
				<-p.promoted
				assert.NilError(t, p.err, "kind %q, errno %v", kind, errno)
				assert.Check(t, is.Len(p.records, 2))
			})
		}
	}
}

func TestStandbyTakesOverAfterOutage(t *testing.T) {
	for _, kind := range []vfs.OpKind{"", vfs.OpCreate, vfs.OpList} {
		withPair(t, func(t *testing.T, p *pair) {
			failOperations(p.standby, kind, syscall.EIO, 10*time.Second)
			p.Active.Kill()
			assert.Check(t, p.promotion(t) < 11*time.Second)
		})
	}
}

func TestStandbyExitsAfterOutageTimeout(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		failOperations(p.standby, "", syscall.EIO, 2*standby.OutageTimeout)
		<-p.promoted
		assert.ErrorIs(t, p.err, syscall.EIO)
		assert.ErrorContains(t, p.err, "unreachable for 5m0s")
	})
}

func TestStandbyDoesNotTakeOverUnmountedDirectory(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		operator := p.Process()
		assert.NilError(t, operator.MkdirAll("/unmounted"))
		names, err := operator.List(journaltest.Dir)
		assert.NilError(t, err)
		moveFiles := func(from, to string) {
			for _, name := range names {
				assert.NilError(t, operator.Rename(from+"/"+name, to+"/"+name))
			}
		}
		moveFiles(journaltest.Dir, "/unmounted")
		p.Active.Kill()
		select {
		case <-p.promoted:
			t.Fatalf("Await returned %v while the directory was empty", p.err)
		case <-time.After(time.Minute):
		}
		stall(time.Second, everything, p.standby) // A mount is atomic.
		moveFiles("/unmounted", journaltest.Dir)
		p.promotion(t)
	})
}

func TestFirstContactFailsImmediately(t *testing.T) {
	store := journaltest.NewStore(t)
	process := store.Process()
	failOperations(process, vfs.OpList, syscall.EACCES, time.Hour)
	_, err := standby.Await(t.Context(), store.Options(process), journaltest.Records{})
	assert.ErrorIs(t, err, fs.ErrPermission)
}

// nfsMount reports NFS. With hasLocalLocks it does not see other hosts' locks, as with nolock.
type nfsMount struct {
	vfs.FS
	hasLocalLocks bool
}

func (m nfsMount) Space(directory string) (vfs.Space, error) {
	space, err := m.FS.Space(directory)
	space.NetworkFilesystem = "NFS"
	return space, err
}

func (m nfsMount) Open(path string) (vfs.File, error) {
	file, err := m.FS.Open(path)
	if err == nil && m.hasLocalLocks {
		file = unlockedFile{file}
	}
	return file, err
}

type unlockedFile struct{ vfs.File }

func (unlockedFile) Locked() (bool, error) { return false, nil }

func TestNetworkFilesystemAdmitsOneBroker(t *testing.T) {
	for _, hasLocalLocks := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			store := journaltest.NewStore(t)
			active := store.Open(journaltest.Records{})
			options := store.Options(nil)
			options.FS = nfsMount{store.Process(), hasLocalLocks}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := standby.Await(ctx, options, journaltest.Records{})
			assert.ErrorIs(t, err, standby.ErrSharedOverNetwork)
			assert.NilError(t, confirm(active, 1))

			store.Active.Kill()
			records := journaltest.Records{}
			successor, err := standby.Await(ctx, options, records)
			assert.NilError(t, err)
			assert.Check(t, is.Len(records, 1))
			assert.NilError(t, successor.Close())
		})
	}
}
