package harness_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
)

func readFile(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	assert.NilError(t, err)
	return string(text)
}

func TestEvidenceOutlivesSIGTERM(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	c := startChild(t, "MQCHAOS_OUT="+out, "GITHUB_STEP_SUMMARY="+filepath.Join(out, "step.md"))
	c.awaitReady()
	c.signal(syscall.SIGTERM)
	_ = c.cmd.Wait() // It reports the signal.
	c.await("the clean-up", func() bool { return len(c.tempFiles()) == 0 })

	dirs, err := filepath.Glob(filepath.Join(out, "Child-*"))
	assert.NilError(t, err)
	saved, err := report.Load(dirs[0])
	assert.NilError(t, err)
	assert.Equal(t, saved.Verdict(), check.Inconclusive)
	assert.Assert(t, cmp.Contains(saved.Nodes[0].ImageID, "sha256:"))
	assert.Assert(t, cmp.Contains(readFile(t, dirs[0], folder.Page), "now active"))
	assert.Assert(t, cmp.Contains(readFile(t, out, "step.md"), "the process died"))
}

func TestEvidenceHasAnEarlierBootsMemoryKillAndNoPassword(t *testing.T) {
	t.Parallel()
	const password = "correct-horse"
	var dir string
	t.Cleanup(func() { // Runs after the stack's own.
		saved, err := report.Load(dir)
		assert.NilError(t, err)
		assert.Equal(t, saved.Verdict(), check.Pass, "the test passed, and had no traffic to judge")
		boots := saved.Nodes[0].Boots
		assert.Assert(t, len(boots) == 2 && boots[0].OutOfMemory && !boots[1].OutOfMemory, "%+v", boots)
		assert.Equal(t, strings.Count(readFile(t, dir, "logs", "app.log"), "login with [redacted]"), 2)
		assert.NilError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			assert.Check(t, entry.IsDir() || !strings.Contains(readFile(t, path), password), path)
			return err
		}))
	})
	image, err := images.Chromium(t.Context()) // Any image with a shell will do.
	assert.NilError(t, err)
	stack := up(t, composeFile(t, `
services:
  app:
    image: ${IMAGE}
    restart: on-failure
    mem_limit: 32m
    memswap_limit: 32m
    environment: {APP_PASSWORD: `+password+`}
    entrypoint: [sh, -c, 'echo login with $$APP_PASSWORD; mkdir /tmp/once && exec tail /dev/zero; echo survived; exec sleep 600']
`), harness.Env("IMAGE", image))
	dir = stack.Dir()
	stack.Node("app").AwaitLog("survived")
}

func TestAFailedStartLeavesAResult(t *testing.T) {
	for yaml, want := range map[string]string{
		`{services: {app: {image: x, network_mode: host}}}`:                                        "network_mode",
		`{services: {app: {image: "${BROKER_IMAGE}", ports: ["61613"], command: [no-such-verb]}}}`: "exited with status",
	} {
		out := t.TempDir()
		t.Setenv("MQCHAOS_OUT", out)
		t.Run(want, func(t *testing.T) {
			doomed := &spy{TB: t}
			doomed.assertFails(func() { up(doomed, composeFile(t, yaml)) }, want)
		})
		dirs, err := filepath.Glob(filepath.Join(out, "*"))
		assert.NilError(t, err)
		assert.Assert(t, cmp.Contains(readFile(t, dirs[0], folder.Result), `"verdict": "inconclusive"`))
		assert.Assert(t, cmp.Contains(readFile(t, dirs[0], folder.JUnit), want))
	}
}
