//go:build helper

// These tests need the privileges of a disk's keeper. TestPrivileged, in the
// package above, runs them in such a container.

package loopdisk

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

func newDisk(t *testing.T) *Disk {
	home, err := os.MkdirTemp(wire.BackingDir, "")
	assert.NilError(t, err)
	d, err := Create(home)
	assert.NilError(t, err)
	t.Cleanup(func() { assert.Check(t, d.Close()) })
	return d
}

func (d *Disk) write(name, content string) error {
	return os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600)
}

func (d *Disk) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(d.dir, name)) // A missing file reads as empty.
	return string(content)
}

// Both disks are the test's own, so a guard that fails harms nothing.
func TestGuardRefusesAnotherDisk(t *testing.T) {
	ours, other := newDisk(t), newDisk(t)
	assert.NilError(t, other.write("file", "intact"))
	for name, confused := range map[string]*Disk{
		"another device":       {backing: ours.backing, device: ours.device, dir: other.dir},
		"another backing file": {backing: ours.backing, device: other.device, dir: other.dir},
		"no device":            {backing: other.backing, device: other.backing, dir: other.dir},
	} {
		_, corruptErr := confused.Corrupt(wire.Damage{})
		for _, err := range []error{corruptErr, confused.Fill(), confused.Freeze(), confused.Thaw(), confused.CutPower()} {
			assert.ErrorIs(t, err, ErrNotOurs, name)
		}
	}
	assert.Equal(t, other.read("file"), "intact")
	assert.NilError(t, other.write("new", "still takes writes"))
}

func TestPowerLossKeepsOnlyWhatWasSynced(t *testing.T) {
	d := newDisk(t)
	assert.NilError(t, d.write("synced", "kept"))
	assert.NilError(t, d.Sync())
	assert.NilError(t, d.write("unsynced", "gone"))

	assert.NilError(t, d.CutPower())
	assert.NilError(t, d.RestorePower())

	assert.Equal(t, d.read("synced"), "kept")
	assert.Equal(t, d.read("unsynced"), "")
}

func TestClassifyWritesIgnoresLogsAndEarlierWrites(t *testing.T) {
	d := newDisk(t)
	query := wire.WriteQuery{Since: time.Now().Add(-time.Minute), MountPoint: "/data"}
	assertClass := func(expected storefile.Class) {
		t.Helper()
		class, err := d.ClassifyWrites(query)
		assert.NilError(t, err)
		assert.Equal(t, class, expected)
	}
	assert.NilError(t, d.write("index", "\x00"))
	assert.NilError(t, os.Mkdir(filepath.Join(d.dir, "queue"), 0o700))
	for _, name := range []string{"index", "queue", "."} {
		assert.NilError(t, os.Chtimes(filepath.Join(d.dir, name), time.Time{}, query.Since))
	}
	assertClass(storefile.Auxiliary)

	assert.NilError(t, d.write("broker.log", "12:00:00 accepted a connection\n"))
	assertClass(storefile.Auxiliary)

	assert.NilError(t, d.write("queue/1", "message"))
	assert.NilError(t, os.Remove(filepath.Join(d.dir, "queue/1")))
	assertClass(storefile.Text)

	assert.NilError(t, d.write("index", "\x01"))
	assertClass(storefile.Binary)
}

func TestFullDiskRefusesWritesUntilFreed(t *testing.T) {
	d := newDisk(t)
	assert.NilError(t, d.Fill())
	entries, err := os.ReadDir(d.dir)
	assert.NilError(t, err)
	assert.Equal(t, len(entries), 0, "the ballast is invisible")
	assert.ErrorIs(t, d.write("file", "x"), unix.ENOSPC)

	assert.NilError(t, d.Free())
	assert.NilError(t, d.write("file", "x"))
}

func TestCorruptionHitsDataAndIsRepairedUnlessOverwritten(t *testing.T) {
	d := newDisk(t)
	const content = "\x00\x00head needle tail\x00"
	assert.NilError(t, d.write("a.log", content))
	assert.NilError(t, d.write("b.txt", content))
	for damage, want := range map[wire.Damage]string{
		{Files: "*.log", Text: "needle"}:                 "\x00\x00head \x91eedle tail\x00",
		{Files: "*.log", Text: "needle", Truncate: true}: "\x00\x00head ",
	} {
		where, err := d.Corrupt(damage)
		assert.NilError(t, err)
		assert.Equal(t, d.read("a.log"), want, where)
		assert.NilError(t, d.Repair())
		assert.Equal(t, d.read("a.log"), content)
	}
	assert.Equal(t, d.read("b.txt"), content)

	_, err := d.Corrupt(wire.Damage{Files: "a.log"})
	assert.NilError(t, err)
	assert.NilError(t, d.write("a.log", "newer"))
	assert.NilError(t, d.Repair())
	assert.Equal(t, d.read("a.log"), "newer")

	_, err = d.Corrupt(wire.Damage{Text: "absent"})
	assert.ErrorContains(t, err, "no file")
}

func TestCorruptionWithoutPatternSkipsLogsAndImageFiles(t *testing.T) {
	d := newDisk(t)
	damage := wire.Damage{Written: wire.WriteQuery{Since: time.Now().Add(-time.Minute), MountPoint: "/data"}}
	assert.NilError(t, d.write("broker.log", "12:00:00 started\n"))
	assert.NilError(t, d.write("broker.jar", "\x01"))
	assert.NilError(t, os.Chtimes(filepath.Join(d.dir, "broker.jar"), time.Time{}, damage.Written.Since))
	_, err := d.Corrupt(damage)
	assert.ErrorContains(t, err, "no file")

	assert.NilError(t, d.write("db-1.log", "\x01"))
	location, err := d.Corrupt(damage)
	assert.NilError(t, err)
	assert.Equal(t, location, "inverted byte 0 of db-1.log")
}
