package agent

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

// TestPrivileged runs the tests of the packages below in containers with their
// agent's privileges, so that they need no root and change nothing on this machine.
func TestPrivileged(t *testing.T) {
	for name, host := range map[string]container.HostConfig{"loopdisk": keeperPrivileges(), "netfault": networkPrivileges(true)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runInHelper(t, name, host)
		})
	}
}

func runInHelper(t *testing.T, name string, host container.HostConfig) {
	binary := filepath.Join(t.TempDir(), "tests")
	compile := exec.CommandContext(t.Context(), "go", "test", "-c", "-trimpath", "-ldflags=-s -w", "-tags=helper", "-o", binary, "./"+name)
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	_, err := imagebuild.Run(compile)
	assert.NilError(t, err)
	tests, err := os.ReadFile(binary)
	assert.NilError(t, err)

	a := &Agent{project: "mqchaos-" + strings.ToLower(rand.Text()[:10])}
	a.docker, err = engine.Client()
	assert.NilError(t, err)
	a.image, err = imagebuild.Build(t.Context(), name+"-tests", imagebuild.Context{"Dockerfile": []byte(dockerfile), "agent": tests})
	assert.NilError(t, err)
	t.Cleanup(func() { assert.Check(t, watchdog.Sweep(context.Background(), a.project)) })

	assert.NilError(t, a.with(t.Context(), host, []string{"-test.timeout=5m"}, func(helper string) error {
		return a.awaitSuccess(t.Context(), helper)
	}))
}
