package journal_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// with returns a new store in which one file is replaced, or with nil removed.
func with(t testing.TB, files journaltest.Files, changed string, content []byte) *journaltest.Store {
	files = maps.Clone(files)
	if files[changed] = content; content == nil {
		delete(files, changed)
	}
	store := files.Store(t)
	store.SegmentSize = tinySegment
	return store
}

// killedStore has been through three epochs and some compaction, and was killed right after a confirm.
func killedStore(t *testing.T) (*journaltest.Store, *model) {
	store, m := newStore(t), newModel(5)
	for range 3 {
		b := m.reopen(t, store)
		assert.NilError(t, m.run(b.Writer, 12))
		settle()
		b.close()
	}
	last := open(store)
	m.resume(t, last)
	assert.NilError(t, m.run(last.Writer, 9))
	store.Active.Kill()
	return store, m
}

// assertReportedOrHarmless allows anything but silent loss. It reports whether the start was refused.
func assertReportedOrHarmless(t *testing.T, store *journaltest.Store, m model, path string) (refused bool) {
	t.Helper()
	b := await(t.Context(), store, store.Process())
	defer b.close()
	if b.err == nil {
		m.verify(t, b)
		return false
	}
	var damage *journal.DamageError
	assert.Assert(t, errors.As(b.err, &damage) || errors.Is(b.err, journal.ErrNewerFormat), "%v", b.err)
	assert.ErrorContains(t, b.err, path)
	return true
}

func TestChangedBytesAreReportedOrHarmless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, m := killedStore(t)
		files, refusals := store.Files(), 0
		for _, path := range paths(t, store, ".seg") {
			written := len(bytes.TrimRight(files[path], "\x00"))
			for offset := range min(written+20, len(files[path])) {
				// Every byte near either end, and enough of the rest to hit every frame.
				if offset > 100 && offset < written-100 && offset%13 != 0 {
					continue
				}
				content := bytes.Clone(files[path])
				content[offset] ^= 1 << (offset % 8)
				if assertReportedOrHarmless(t, with(t, files, path, content), *m, path) {
					refusals++
				}
			}
			// Zeroing the last sector can erase a batch with its mark, which leaves no trace.
			for offset := 0; offset+512 < written-16; offset += 512 {
				content := bytes.Clone(files[path])
				clear(content[offset : offset+512])
				assertReportedOrHarmless(t, with(t, files, path, content), *m, path)
			}
		}
		assert.Assert(t, refusals > 1000, "%d", refusals)
	})
}

func TestMissingOrTruncatedSegmentIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, m := killedStore(t)
		files := store.Files()
		segments := paths(t, store, ".seg")
		assert.Assert(t, len(segments) >= 3 && !strings.Contains(segments[0], "0004-"), "want inherited segments too: %v", segments)
		for _, path := range segments {
			whole := files[path]
			for _, content := range [][]byte{nil, {}, whole[:30], whole[:52], whole[:100], whole[:len(whole)-1], make([]byte, len(whole))} {
				assert.Assert(t, assertReportedOrHarmless(t, with(t, files, path, content), *m, path), "%s cut to %d", path, len(content))
			}
		}
		removeAll(t, store, ".seg")
		assert.ErrorContains(t, await(t.Context(), store, store.Process()).err, "segment is missing")
	})
}

func TestOtherFilesCanBeDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, m := killedStore(t)
		removeAll(t, store, "lock", "epoch-", "sealed-", "spare-")
		assert.Equal(t, m.reopen(t, store).Epoch(), uint64(5))
	})
}

func ofNextVersion(segment []byte) []byte {
	segment = bytes.Clone(segment)
	segment[8]++
	binary.LittleEndian.PutUint32(segment[48:], crc32.Checksum(segment[:48], crc32.MakeTable(crc32.Castagnoli)))
	return segment
}

// A newer broker holds the store: from before the standby starts, or from a moment before it lets go.
func TestStandbyRefusesANewerStoreUntouched(t *testing.T) {
	for _, lastMoment := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			store := newStore(t)
			active := open(store)
			settle()
			refusal := make(chan error, 1)
			if !lastMoment {
				path := paths(t, store, ".seg")[0]
				f, err := store.Process().Open(path)
				assert.NilError(t, err)
				_, err = f.WriteAt(ofNextVersion(store.Files()[path])[:52], 0)
				assert.NilError(t, err)
			}
			follower := store.Process()
			follower.Intercept(func(op vfs.Op) error {
				assert.Check(t, !changesDisk(op) || op.Kind == vfs.OpMkdir, "the standby did %v", op)
				return nil
			})
			go func() {
				_, err := standby.Await(t.Context(), store.Options(follower), olderObserver{journaltest.Records{}})
				refusal <- err
			}()
			synctest.Wait()
			commit(t, active.Writer, put(1, 0, 10))
			assert.NilError(t, active.Close())
			assert.ErrorIs(t, <-refusal, journal.ErrNewerFormat)
		})
	}
}

// olderObserver understands no record.
type olderObserver struct{ journaltest.Records }

func (olderObserver) Put(journal.Key, []byte) error { return journal.ErrNewerFormat }

func TestUnusableStoreIsRefusedUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, _ := killedStore(t)
		files, segments := store.Files(), paths(t, store, ".seg")
		last := segments[len(segments)-1]
		flipped, damaged := bytes.Clone(files[last]), bytes.Clone(files[last])
		flipped[8]++
		damaged[80]++
		for message, store := range map[string]*journaltest.Store{
			"newer format than this broker reads (version 2, not 1)":   with(t, files, last, ofNextVersion(files[last])),
			"claims a newer format, version 2, and fails its checksum": with(t, files, last, flipped),
			"journal is damaged": with(t, files, last, damaged),
			"KahaDB":             with(t, journaltest.Files{}, journaltest.Dir+"/db-1.log", []byte("x")),
		} {
			before := store.Files()
			assert.ErrorContains(t, await(t.Context(), store, store.Process()).err, message)
			assert.DeepEqual(t, store.Files(), before)
		}
	})
}

func TestTornTailIsDroppedAndLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := open(store)
		commit(t, w.Writer, put(1, 0, 10))
		settle()
		store.Active.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpWrite {
				return errInjected
			}
			return nil
		})
		w.Append(put(2, 0, 10), put(3, 0, 500))
		assert.ErrorIs(t, w.Close(), errInjected)

		for _, warnings := range []int{1, 0} {
			var log strings.Builder
			opts, records := store.Options(store.Process()), journaltest.Records{}
			opts.Log = slog.New(slog.NewTextHandler(&log, nil))
			after, err := standby.Await(t.Context(), opts, records)
			assert.NilError(t, err)
			assert.NilError(t, after.Close())
			assert.Equal(t, len(records), 1)
			assert.Equal(t, strings.Count(log.String(), "torn tail"), warnings)
		}
	})
}

func TestReadOfADamagedRecordFailsTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		w := open(store)
		commit(t, w.Writer, put(1, 0, 1000))
		path := paths(t, store, ".seg")[0]
		f, err := store.Process().Open(path)
		assert.NilError(t, err)
		_, err = f.WriteAt([]byte("oops"), 600)
		assert.NilError(t, err)

		_, err = w.Read(1)
		assert.ErrorContains(t, err, path+" at offset 129")
		<-w.Done()
	})
}

// Any bytes in a segment give an error or records that were really written.
func FuzzReader(f *testing.F) {
	store := newStore(f)
	for id := range uint64(2) {
		w := open(store)
		commit(f, w.Writer, put(id, 0, 20), put(id+10, 0, 5))
		commit(f, w.Writer, del(id+10))
		assert.NilError(f, w.Close())
	}
	files, segments := store.Files(), paths(f, store, ".seg")
	for i, path := range segments {
		f.Add(uint8(i), bytes.TrimRight(files[path], "\x00"), uint16(tinySegment))
	}
	f.Fuzz(func(t *testing.T, which uint8, start []byte, size uint16) {
		content := make([]byte, size)
		copy(content, start)
		store := with(t, files, segments[int(which)%len(segments)], content)
		b := await(t.Context(), store, store.Process())
		defer b.close()
		if b.err == nil {
			assertBodies(t, b)
		}
	})
}
