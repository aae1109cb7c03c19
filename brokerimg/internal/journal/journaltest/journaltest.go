// Package journaltest gives tests a real journal on a simulated disk. It works
// under testing/synctest.
//
//	store := journaltest.NewStore(t)
//	w := store.Open(observer)
//	...
//	store.PowerCut(seed)
//	w = store.Open(freshObserver)
package journaltest

import (
	"log/slog"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// Dir is the store's directory on its disk.
const Dir = "/store"

// Store is a store directory on a disk of its own.
type Store struct {
	*vfs.Disk
	// SegmentSize applies to brokers started later. It starts at 256 KiB.
	SegmentSize int64
	// Active is the process of the last Open, to intercept or kill.
	Active *vfs.Process

	t testing.TB
}

// NewStore returns an empty store.
func NewStore(t testing.TB) *Store {
	return &Store{Disk: vfs.NewDisk(), SegmentSize: 256 << 10, t: t}
}

// NewWriter returns the Writer of an empty store.
func NewWriter(t testing.TB) *journal.Writer {
	t.Helper()
	return NewStore(t).Open(Records{})
}

// Options returns what a broker that runs as process needs to await the store.
func (s *Store) Options(process *vfs.Process) standby.Options {
	return standby.Options{FS: process, Dir: Dir, Log: slog.New(slog.DiscardHandler), SegmentSize: s.SegmentSize}
}

// Open starts a new process and waits until it is active. The Writer is closed when the test ends.
func (s *Store) Open(observer journal.Observer) *journal.Writer {
	s.t.Helper()
	s.Active = s.Process()
	w, err := standby.Await(s.t.Context(), s.Options(s.Active), observer)
	assert.NilError(s.t, err)
	s.t.Cleanup(func() { _ = w.Close() })
	return w
}

// Records is an Observer that keeps each live record's meta.
type Records map[journal.Key][]byte

func (r Records) Put(key journal.Key, meta []byte) error {
	r[key] = slices.Clone(meta)
	return nil
}

func (r Records) Delete(key journal.Key) { delete(r, key) }
func (r Records) Reset()                 { clear(r) }
