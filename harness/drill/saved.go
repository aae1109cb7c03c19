package drill

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

// version is that of plan.json.
const version = 1

type savedPlan struct {
	Version int `json:"version"`
	Plan
	// HadReceiveFunc keeps a replay from consuming, instead, the messages that the service is owed.
	HadReceiveFunc bool `json:"receive_func,omitempty"`
}

// save keeps paths relative to the checkout, so that the plan works in another.
func (p Plan) save(dir string) error {
	root := checkoutRoot()
	p = p.withPaths(func(path string) string {
		absolute, _ := filepath.Abs(path) // The file has been read, so the working directory is known.
		if relative, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(relative) {
			return relative
		}
		return absolute
	})
	return folder.SaveJSON(filepath.Join(dir, folder.Plan), savedPlan{version, p, p.ReceiveFunc != nil})
}

// Load reads the plan of the run whose evidence is in dir, and points its files
// at the checkout that holds the working directory. It has no passwords: see [Run].
func Load(dir string) (Plan, error) {
	saved, err := folder.LoadJSON[savedPlan](filepath.Join(dir, folder.Plan), version)
	if errors.Is(err, fs.ErrNotExist) {
		return Plan{}, notEvidence(dir, folder.Plan)
	} else if err != nil {
		return Plan{}, err
	}
	if saved.HadReceiveFunc {
		saved.ReceiveFunc = func(context.Context) ([]string, error) {
			return nil, errors.New("the run listed them with a Go function, which cannot be saved; set Plan.ReceiveFunc again")
		}
	}
	root := checkoutRoot()
	return saved.withPaths(func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return nearby(filepath.Join(root, path))
	}), nil
}

func (p Plan) withPaths(change func(string) string) Plan {
	p.Files, p.EnvFiles = slices.Clone(p.Files), slices.Clone(p.EnvFiles)
	paths := []*string{&p.CA, &p.Cert, &p.Key}
	for _, files := range [][]string{p.Files, p.EnvFiles} {
		for i := range files {
			paths = append(paths, &files[i])
		}
	}
	for _, path := range paths {
		if *path != "" {
			*path = change(*path)
		}
	}
	return p
}

// checkoutRoot is the top of the Git work tree, or else the working directory.
func checkoutRoot() string {
	here, _ := os.Getwd() // If it is unknown, paths stay as they are.
	for dir := here; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return here
}

// nearby shortens a path that lies below the working directory.
func nearby(path string) string {
	here, _ := os.Getwd() // If it is unknown, Rel fails.
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// cleanOutputDirectory removes an earlier run's files, so that none is taken for this run's.
// It removes nothing if this run would overwrite a file that no run wrote.
func (d *drill) cleanOutputDirectory() error {
	paths, err := folder.ListReplaceableFiles(d.settings.Dir, d.project.ServiceNames())
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// listReplayDirectories returns the output directory of each replay, or an error if any holds a file that would be lost.
func (d *drill) listReplayDirectories(replayCount int) (directories []string, err error) {
	for i := range replayCount {
		directory := filepath.Join(d.settings.Dir, "replay-"+strconv.Itoa(i+1))
		if _, err := folder.ListReplaceableFiles(directory, d.project.ServiceNames()); err != nil {
			return nil, err
		}
		directories = append(directories, directory)
	}
	return directories, nil
}
