package config

import (
	"io/fs"
	"os"
	"strings"

	"github.com/mqchaos/mqchaos/internal/heap"
)

// Host is what a configuration depends on besides its file.
type Host struct {
	Environment map[string]string
	// Root is the filesystem from "/".
	Root             fs.FS
	WorkingDirectory string
	// MemoryLimit is the cgroup's limit in bytes, or 0 if there is none.
	MemoryLimit int64
}

// CurrentHost describes this process.
func CurrentHost() Host {
	host := Host{Environment: map[string]string{}, Root: os.DirFS("/")}
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		host.Environment[name] = value
	}
	host.WorkingDirectory, _ = os.Getwd() // Empty on failure, which leaves relative paths as they are.
	host.MemoryLimit = heap.ReadCgroupLimit(host.Root)
	return host
}

// Load reads the file at path as the function Load does, or takes Default if path is empty, and
// applies the host's login variables, mounts and memory limit.
func (h Host) Load(path string) (*Config, error) {
	variables := newVariables(func(name string) (string, bool) {
		value, found := h.Environment[name]
		return value, found
	})
	d := &draft{Config: *Default(), variables: variables}
	if path != "" {
		d = readFile(path, variables)
	}
	if d.Findings.Err() != nil {
		return d.finish()
	}
	d.applyLoginVariables(h.Environment)
	d.applyMemoryLimit(h.MemoryLimit)
	if h.Environment[imageVariable] != "" {
		d.resolveStoreDirectory(h)
		d.checkForeignMounts(h.Root)
	}
	return d.finish()
}
