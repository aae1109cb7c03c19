package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"gotest.tools/v3/assert"
)

func TestAnEngineThatWasNamedIsNotPassedOver(t *testing.T) {
	host := "unix://" + filepath.Join(t.TempDir(), "none.sock")
	defer config.SetDir(config.Dir())
	config.SetDir(t.TempDir())
	contexts := store.New(config.ContextStoreDir(), store.NewConfig(nil))
	assert.NilError(t, contexts.CreateOrUpdate(store.Metadata{
		Name: "other", Endpoints: map[string]any{docker.DockerEndpoint: docker.EndpointMeta{Host: host}},
	}))

	for name, c := range map[string]struct{ host, context, want string }{
		"by DOCKER_HOST":       {host: host, want: "cannot reach Docker at " + host},
		"by a context":         {context: "other", want: "cannot reach Docker at " + host},
		"over SSH":             {host: "ssh://127.0.0.1:1", want: "is reached over SSH"},
		"by a missing context": {context: "missing", want: `context "missing"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("DOCKER_HOST", c.host)
			t.Setenv("DOCKER_CONTEXT", c.context)
			_, err := connect()
			assert.ErrorContains(t, err, c.want)
		})
	}
}

// The user's own testcontainers and child processes read the same environment.
func TestConnectLeavesTheEnvironmentUnchanged(t *testing.T) {
	before := os.Environ()
	cli, err := NewCLI()
	assert.NilError(t, err)
	defer cli.Client().Close()
	assert.DeepEqual(t, os.Environ(), before)
}
