package config

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// imageVariable is set by the Dockerfile. In the image, a file that it does not ship was mounted for
// the broker; on a host it may belong to another installation.
const imageVariable = "MQBROKER_IN_IMAGE"

// Where other ActiveMQ images keep their files, as patterns from the root.
var (
	foreignConfigDirectories = []string{
		"opt/activemq/conf", "opt/apache-activemq-*/conf", "opt/bitnami/activemq/conf", "etc/activemq", "var/lib/artemis*/etc*",
	}
	foreignDataDirectories = []string{"opt/activemq/data", "opt/apache-activemq-*/data", "data/activemq", "var/lib/artemis*/data"}
)

// resolveStoreDirectory moves a relative store from "/", which is read-only to the image's user and
// in no volume, to ${activemq.data}. A top-level directory that exists was mounted, and is kept.
func (d *draft) resolveStoreDirectory(h Host) {
	if filepath.IsAbs(d.StoreDir) || h.WorkingDirectory != "/" {
		return
	}
	topLevel, _, _ := strings.Cut(d.StoreDir, "/")
	_, err := fs.Stat(h.Root, topLevel)
	if err != nil {
		d.StoreDir = filepath.Join(d.variables.launcher["activemq.data"], d.StoreDir)
	}
}

// checkForeignMounts refuses a configuration or data volume that would be silently unused.
func (d *draft) checkForeignMounts(root fs.FS) {
	launcher := d.variables.launcher
	for _, directory := range findPaths(root, foreignConfigDirectories...) {
		files := findPaths(root, directory[1:]+"/*.xml", directory[1:]+"/*.properties")
		isRead := slices.ContainsFunc(d.variables.readPaths, func(path string) bool { return filepath.Dir(path) == directory })
		hasUnreadBroker := slices.Contains(files, directory+"/activemq.xml") && filepath.Dir(d.path) != directory
		if hasUnreadBroker || len(files) > 0 && !isRead {
			d.Findings.Add(directory, fmt.Errorf("holds configuration at another image's path, which would not be read; mount it in %s", launcher["activemq.conf"]))
		}
	}
	store := filepath.Join("/", d.StoreDir) + "/"
	for _, directory := range findPaths(root, foreignDataDirectories...) {
		if d.Persistent && !strings.HasPrefix(store, directory+"/") {
			d.Findings.Add(directory, fmt.Errorf("is another image's data directory, but the store is %s; mount the volume at %s", d.StoreDir, launcher["activemq.data"]))
		}
	}
}

// findPaths returns the absolute paths that match any of patterns.
func findPaths(root fs.FS, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(root, pattern) // Only a malformed pattern fails.
		for _, match := range matches {
			paths = append(paths, "/"+match)
		}
	}
	return paths
}
