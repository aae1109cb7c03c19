package harness_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	moby "github.com/moby/moby/client"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// The child's broker hangs on a frozen disk, behind a partition. A frozen or
// mounted filesystem would keep its loop device, so the device's end proves both gone.
func TestNoDiskOutlivesItsRun(t *testing.T) {
	t.Parallel()
	docker, err := engine.Client()
	assert.NilError(t, err)
	for name, end := range map[string]func(*child){
		"failure": func(c *child) { c.order("fail") },
		"SIGKILL": func(c *child) { c.signal(syscall.SIGKILL) },
		"SIGKILL of the disk's keeper too": func(c *child) {
			keepers, err := docker.ContainerList(t.Context(), moby.ContainerListOptions{Filters: watchdog.Filter(c.project).Add("label", watchdog.KeeperLabel)})
			assert.NilError(c.t, err)
			_, err = docker.ContainerKill(t.Context(), keepers.Items[0].ID, moby.ContainerKillOptions{})
			assert.NilError(c.t, err)
			c.signal(syscall.SIGKILL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := startChild(t, childStallsVariable+"=1")
			c.awaitReady()
			volume, err := docker.VolumeInspect(t.Context(), c.project+"_store", moby.VolumeInspectOptions{})
			assert.NilError(t, err)
			device := volume.Volume.Options["device"]
			ours := attachment(device)
			assert.Assert(t, ours != "", "this test needs the engine to share its kernel, and %s is not attached here", device)

			end(c)
			_ = c.cmd.Wait() // It was made to fail.
			c.await("the clean-up", func() bool {
				left, err := docker.ContainerList(t.Context(), moby.ContainerListOptions{All: true, Filters: watchdog.Filter(c.project)})
				return err == nil && len(left.Items) == 0 && c.resources() == resources{} && attachment(device) != ours
			})
		})
	}
}

func TestAKeptStackIsThawed(t *testing.T) {
	t.Parallel()
	docker, err := engine.Client()
	assert.NilError(t, err)
	c := startChild(t, childStallsVariable+"=1", "MQCHAOS_KEEP=1")
	c.awaitReady()
	c.order("fail")
	_ = c.cmd.Wait() // It fails as told.

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, broker := range []string{"-broker-a-1", "-broker-b-1"} { // One that hung on the disk could not be killed.
		_, err := docker.ContainerKill(ctx, c.project+broker, moby.ContainerKillOptions{})
		assert.NilError(t, err)
	}
}

// attachment tells one use of a loop device from the next. It is "" if the device is free.
func attachment(device string) string {
	dir := filepath.Join("/sys/block", filepath.Base(device))
	if _, err := os.Stat(filepath.Join(dir, "loop")); err != nil {
		return ""
	}
	sequence, _ := os.ReadFile(filepath.Join(dir, "diskseq")) // Missing, it fails the test.
	return string(sequence)
}
