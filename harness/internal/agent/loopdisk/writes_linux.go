package loopdisk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

// ClassifyWrites returns the highest class among the files modified after
// query.Since, or Auxiliary if there are none.
func (d *Disk) ClassifyWrites(query wire.WriteQuery) (storefile.Class, error) {
	highest := storefile.Auxiliary
	// A store with one file per message may leave only a modified directory. That
	// counts unless a modified auxiliary entry in it, such as a rotated log, explains it.
	directories := map[string]bool{}
	err := filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil || !info.ModTime().After(query.Since) {
			return ignoreNotExist(err)
		}
		class, err := d.classify(path, entry, query.MountPoint)
		switch {
		case class == storefile.Auxiliary:
			delete(directories, filepath.Dir(path))
		case entry.IsDir():
			directories[path] = true
		default:
			highest = max(highest, class)
		}
		if highest == storefile.Binary {
			return fs.SkipAll
		}
		return ignoreNotExist(err)
	})
	if len(directories) > 0 {
		highest = max(highest, storefile.Text)
	}
	return highest, err
}

// classify classifies an entry of the disk, which a service has at mountPoint.
func (d *Disk) classify(path string, entry fs.DirEntry, mountPoint string) (storefile.Class, error) {
	containerPath := filepath.Join(mountPoint, strings.TrimPrefix(path, d.dir))
	if entry.IsDir() {
		return storefile.Classify(containerPath, strings.NewReader(""))
	}
	if !entry.Type().IsRegular() {
		return storefile.Auxiliary, nil
	}
	opened, err := d.open(path, os.O_RDONLY)
	if err != nil {
		return storefile.Auxiliary, err
	}
	defer opened.file.Close()
	return storefile.Classify(containerPath, opened.file)
}

// ignoreNotExist allows for a service that deletes files during a walk.
func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
