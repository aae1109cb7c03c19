package project_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/project"
)

// describeMounts lists a service's mounts as SOURCE:TARGET[:ro]. A source is "copy(PATH)" or "host(PATH)",
// with PATH relative to the project, "new" for an empty volume of the run, or "anonymous".
func describeMounts(t *testing.T, p *project.Project, service string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(p.WorkingDir)
	assert.NilError(t, err)
	shorten := strings.NewReplacer(root, ".", p.WorkingDir, ".").Replace
	var mounts []string
	for _, mount := range p.Services[service].Volumes {
		source := "new"
		if mount.Type == types.VolumeTypeBind {
			source = "host(" + shorten(mount.Source) + ")"
		} else if mount.Source == "" {
			source = "anonymous"
		}
		for _, c := range p.Copies {
			if mount.Source != "" && (mount.Source == c.Volume || mount.Source == c.Path) {
				source = "copy(" + strings.Join(append([]string{shorten(c.Path)}, c.MountPoints...), " +") + ")"
			}
		}
		if mount.ReadOnly {
			mount.Target += ":ro"
		}
		mounts = append(mounts, source+":"+mount.Target)
	}
	return strings.Join(mounts, " ")
}

func TestNestedBindMountsShareTheirCopies(t *testing.T) {
	for name, c := range map[string]struct{ a, b, expectedA, expectedB string }{
		"both writable": {
			".:/app", "./data:/d",
			"copy(.):/app copy(./data):/app/data", "copy(./data):/d",
		},
		"three levels": {
			".:/app, ./data/inner:/i", "./data:/d",
			"copy(.):/app copy(./data/inner):/i copy(./data):/app/data copy(./data/inner):/app/data/inner", "copy(./data):/d copy(./data/inner):/d/inner",
		},
		"inner is read-only": {
			".:/app", "./data:/d:ro",
			"copy(.):/app copy(./data):/app/data", "copy(./data):/d:ro",
		},
		"outer is read-only": {
			".:/app:ro", "./data:/d",
			"host(.):/app:ro copy(./data):/app/data:ro", "copy(./data):/d",
		},
		"inner is a file": {
			".:/app", "./broker.xml:/b.xml",
			"copy(.):/app copy(./broker.xml):/app/broker.xml", "copy(./broker.xml):/b.xml",
		},
		"inner is missing": {
			".:/app:ro", "./var/store:/d",
			"copy(. +var/store):/app:ro new:/app/var/store:ro", "new:/d",
		},
		"inner is already mounted": {
			".:/app, ./data:/app/data/", "./data:/d",
			"copy(.):/app copy(./data):/app/data", "copy(./data):/d",
		},
		"inner is hidden by a volume": {
			".:/app, /app/data", "./data/inner:/d",
			"copy(.):/app anonymous:/app/data", "copy(./data/inner):/d",
		},
		"both read-only": {
			".:/app:ro", "./data:/d:ro",
			"host(.):/app:ro", "host(./data):/d:ro",
		},
		"sibling with the same prefix": {
			"./data:/d", "./data2:/d",
			"copy(./data):/d", "new:/d",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := load(t, fmt.Sprintf("services: {a: {image: i, volumes: [%s]}, b: {image: i, volumes: [%s]}}", c.a, c.b))
			assert.NilError(t, err)
			assert.Equal(t, describeMounts(t, p, "a"), c.expectedA)
			assert.Equal(t, describeMounts(t, p, "b"), c.expectedB)
		})
	}
}
