package loopdisk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// A site is a byte that could be damaged.
type site struct {
	path   string
	offset int
}

// Corrupt damages one file, and says where. It chooses evenly among the bytes
// that are not zero, since the rest of a preallocated file holds no data.
func (d *Disk) Corrupt(damage wire.Damage) (string, error) {
	at, err := d.choose(damage)
	if err != nil {
		return "", err
	}
	before, err := os.ReadFile(at.path)
	if err != nil {
		return "", err
	}
	after, what := bytes.Clone(before), "inverted byte %d of %s"
	if damage.Truncate {
		after, what = after[:at.offset], "cut off at byte %d of %s"
	} else {
		after[at.offset] ^= 0xff
	}
	if err := d.rewrite(at, before, after); err != nil {
		return "", err
	}
	d.repair = func() error { return d.rewrite(at, after, before) }
	return fmt.Sprintf(what, at.offset, strings.TrimPrefix(at.path, d.dir+"/")), nil
}

var errChanged = errors.New("the file has changed")

// Repair undoes Corrupt, unless the file has been changed or deleted since.
func (d *Disk) Repair() error {
	repair := d.repair
	if d.repair = nil; repair == nil {
		return nil
	}
	if err := repair(); !errors.Is(err, errChanged) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// rewrite turns a file from one content into another, which differ either in
// the site's byte or in ending there.
func (d *Disk) rewrite(at site, from, to []byte) error {
	target, err := d.open(at.path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer target.file.Close()
	if now, err := os.ReadFile(at.path); err != nil || !bytes.Equal(now, from) {
		return errors.Join(errChanged, err)
	}
	patch := to[at.offset:]
	if len(from) == len(to) {
		patch = patch[:1]
	}
	_, err = target.file.WriteAt(patch, int64(at.offset))
	return errors.Join(err, target.file.Truncate(int64(len(to))), target.file.Sync())
}

func (d *Disk) choose(damage wire.Damage) (chosen site, err error) {
	random, seen := rand.New(rand.NewPCG(damage.Seed, 0)), 0
	err = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		candidate, err := d.isCandidate(path, entry, damage)
		if !candidate || err != nil {
			return err
		}
		content, err := os.ReadFile(path)
		text := []byte(damage.Text)
		for offset, b := range content {
			if b == 0 || !bytes.HasPrefix(content[offset:], text) {
				continue
			}
			if seen++; random.IntN(seen) == 0 {
				chosen = site{path, offset}
			}
		}
		return err
	})
	if err == nil && seen == 0 {
		err = errors.New("no file on the disk has such data to damage")
	}
	return chosen, err
}

// isCandidate reports whether damage may be done to a regular file. Unless a pattern
// selects them, logs and the image's own files are left out: damage there tests no store.
func (d *Disk) isCandidate(path string, entry fs.DirEntry, damage wire.Damage) (bool, error) {
	if damage.Files != "" {
		return filepath.Match(damage.Files, entry.Name())
	}
	info, err := entry.Info()
	if err != nil || !info.ModTime().After(damage.Written.Since) {
		return false, err
	}
	class, err := d.classify(path, entry, damage.Written.MountPoint)
	return class != storefile.Auxiliary, err
}
