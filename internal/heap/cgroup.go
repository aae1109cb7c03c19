package heap

import (
	"io/fs"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// unlimitedBytes is below the page-aligned maximum by which cgroup v1 reports no limit.
const unlimitedBytes = 1 << 60

// ReadCgroupLimit returns the lowest memory limit in bytes of this process's cgroup and its
// ancestors, v1 or v2, or 0 if there is none. root is the filesystem from "/".
func ReadCgroupLimit(root fs.FS) int64 {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // Absent on a system without cgroups.
	lowest := int64(unlimitedBytes)
	for line := range strings.Lines(string(memberships)) {
		_, membership, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(membership, ":")
		switch {
		case controllers == "":
			lowest = min(lowest, readLowestLimit(root, "sys/fs/cgroup", group, "memory.max"))
		case slices.Contains(strings.Split(controllers, ","), "memory"):
			lowest = min(lowest, readLowestLimit(root, "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
		}
	}
	if lowest == unlimitedBytes {
		return 0
	}
	return lowest
}

// readLowestLimit skips missing directories: a container may have its own group mounted at
// mountPoint, while group is still the host's path.
func readLowestLimit(root fs.FS, mountPoint, group, fileName string) int64 {
	lowest := int64(unlimitedBytes)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		text, _ := fs.ReadFile(root, path.Join(mountPoint, group, fileName))
		limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		if err == nil && limit > 0 {
			lowest = min(lowest, limit)
		}
		if group == "/" {
			return lowest
		}
	}
}

// SetSoftLimit makes the collector run before the process reaches cgroupBytes, unless that is 0 or
// GOMEMLIMIT is set. A fifth is left for the executable, socket buffers and dirty pages.
func SetSoftLimit(cgroupBytes int64) {
	if cgroupBytes > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(cgroupBytes / 5 * 4)
	}
}
