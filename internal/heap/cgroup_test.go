package heap

import (
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
)

func TestReadCgroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		memberships string
		files       map[string]string
		expected    int64
	}{
		"no cgroups":       {},
		"v2 container":     {"0::/\n", map[string]string{"memory.max": "4096\n"}, 4096},
		"v2 unlimited":     {"0::/\n", map[string]string{"memory.max": "max\n"}, 0},
		"v2 lower parent":  {"0::/a/b\n", map[string]string{"a/memory.max": "4096\n", "a/b/memory.max": "8192\n"}, 4096},
		"v2 sibling":       {"0::/a\n", map[string]string{"b/memory.max": "4096\n"}, 0},
		"v1 container":     {"4:memory:/docker/id\n0::/\n", map[string]string{"memory/memory.limit_in_bytes": "4096\n"}, 4096},
		"v1 unlimited":     {"4:memory:/\n", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
		"v1 cpu hierarchy": {"4:memory:/\n1:cpu:/a\n", map[string]string{"memory/a/memory.limit_in_bytes": "4096\n"}, 0},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.memberships)}}
		for path, text := range c.files {
			root["sys/fs/cgroup/"+path] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, ReadCgroupLimit(root), c.expected, name)
	}
}
