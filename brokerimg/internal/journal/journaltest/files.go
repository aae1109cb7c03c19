package journaltest

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"gotest.tools/v3/assert"
)

// Files is a copy of a store's files, by path.
type Files map[string][]byte

// Files returns the store's files as they are now.
func (s *Store) Files() Files {
	s.t.Helper()
	files, process := Files{}, s.Process()
	names, err := process.List(Dir)
	assert.Assert(s.t, err == nil || errors.Is(err, fs.ErrNotExist), "%v", err)
	for _, name := range names {
		path := Dir + "/" + name
		f, err := process.Open(path)
		assert.NilError(s.t, err)
		info, err := f.Stat()
		assert.NilError(s.t, err)
		files[path], err = io.ReadAll(io.NewSectionReader(f, 0, info.Size))
		assert.NilError(s.t, errors.Join(err, f.Close()))
	}
	return files
}

// Store returns a new store that has these files.
func (files Files) Store(t testing.TB) *Store {
	t.Helper()
	store := NewStore(t)
	for path, content := range files {
		f, err := store.Process().Create(path)
		assert.NilError(t, err)
		_, err = f.WriteAt(content, 0)
		assert.NilError(t, errors.Join(err, f.Close()))
	}
	return store
}
