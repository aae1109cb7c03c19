package standby

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

const (
	epochPrefix     = "epoch-"
	candidatePrefix = "claim-"
	// lockName is a second name for the active epoch's file, where operators and
	// their scripts expect a lock. No broker depends on it.
	lockName = "lock"
)

// files is the part of a store directory that says who is active.
type files struct {
	fs  vfs.FS
	dir string
}

func (f files) path(name string) string { return filepath.Join(f.dir, name) }

func (f files) epochPath(epoch uint64) string {
	return f.path(fmt.Sprintf("%s%010d", epochPrefix, epoch))
}

func (f files) list() (epochs []uint64, candidates []string, err error) {
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if number, ok := strings.CutPrefix(name, epochPrefix); ok {
			if epoch, err := strconv.ParseUint(number, 10, 63); err == nil {
				epochs = append(epochs, epoch)
			}
		} else if strings.HasPrefix(name, candidatePrefix) {
			candidates = append(candidates, f.path(name))
		}
	}
	return epochs, candidates, err
}

func (f files) remove(path string) error {
	if err := f.fs.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// deposeBelow removes the files of earlier epochs, and candidates, which have
// lost. It returns journal.ErrDeposed if a higher epoch is claimed.
func (f files) deposeBelow(own uint64) error {
	epochs, stale, err := f.list()
	if err != nil {
		return err
	}
	for _, epoch := range epochs {
		if epoch > own {
			return journal.ErrDeposed
		}
		if epoch < own {
			stale = append(stale, f.epochPath(epoch))
		}
	}
	for _, path := range stale {
		if err := f.remove(path); err != nil {
			return err
		}
	}
	return nil
}

// epochFile is the open file of an epoch. While it is open, no other file can have its inode.
type epochFile struct {
	files          files
	file           vfs.File
	inode          uint64
	path, nextPath string
}

// epochFile takes ownership of file.
func (f files) epochFile(file vfs.File, epoch uint64) (epochFile, error) {
	info, err := file.Stat()
	if err != nil {
		file.Close()
	}
	return epochFile{f, file, info.Inode, f.epochPath(epoch), f.epochPath(epoch + 1)}, err
}

// Check returns journal.ErrDeposed unless this is still the current epoch.
func (e epochFile) Check() error {
	if _, err := e.files.fs.Stat(e.nextPath); err == nil {
		return journal.ErrDeposed
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The next epoch's file may have come and gone. If so, this one went first.
	same, err := e.isAt(e.path)
	if err == nil && !same {
		return journal.ErrDeposed
	}
	return err
}

func (e epochFile) isAt(path string) (bool, error) {
	info, err := e.files.fs.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return info.Inode == e.inode, err
}

// Claim is the highest epoch that has a file in a store directory.
type Claim struct {
	Epoch uint64
	// Held says that a broker, perhaps a frozen one, has its lock.
	Held bool
}

// HighestClaim looks at a store directory and changes nothing.
func HighestClaim(fsys vfs.FS, dir string) (Claim, error) {
	f := files{fsys, dir}
	for {
		epochs, _, err := f.list()
		if err != nil || len(epochs) == 0 {
			return Claim{}, err
		}
		claim := Claim{Epoch: slices.Max(epochs)}
		file, err := fsys.Open(f.epochPath(claim.Epoch))
		if err == nil {
			claim.Held, err = file.Locked()
			return claim, errors.Join(err, file.Close())
		}
		if later, _, _ := f.list(); slices.Equal(later, epochs) {
			return Claim{}, err
		}
	}
}
