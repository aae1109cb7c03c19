//go:build linux

package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// disk is the contender that is no broker.
var disk = contender{name: "The disk alone"}

// syncs measures 1 KiB writes that are each synced, into space that was written before. That is the
// most that a broker could confirm one at a time, if it and its client took no time at all.
func syncs(_ context.Context, l *lab, _ contender) (trial, error) {
	const fileBytes, recordBytes = 8 << 20, 1024
	return trial{run: func() (s sample, err error) {
		file, err := os.CreateTemp(l.Dir, "")
		if err != nil {
			return s, err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		record := make([]byte, recordBytes)
		for offset := 0; offset < fileBytes && err == nil; offset += recordBytes {
			_, err = file.Write(record)
		}
		err = errors.Join(err, file.Sync())
		for began := time.Now(); s.took < l.duration(sendTime) && err == nil; s.took = time.Since(began) {
			if _, err = file.WriteAt(record, int64(s.messages*recordBytes%fileBytes)); err == nil {
				err = unix.Fdatasync(int(file.Fd()))
			}
			s.messages++
		}
		return s, err
	}}, nil
}

// evict drops a directory's files from the page cache, so that a restart has to read the disk.
func evict(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	})
}
