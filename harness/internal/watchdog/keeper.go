package watchdog

import (
	"context"
	"fmt"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// KeeperLabel marks a helper that keeps a disk. Removing one by force could
// leave its filesystem frozen, and with it every process that writes there.
const KeeperLabel = "io.mqchaos.disk-keeper"

func isKeeper(c container.Summary) bool { return c.Labels[KeeperLabel] != "" }

// thaw has a keeper thaw its disk for good. One that was killed does so when it
// is started again.
func thaw(ctx context.Context, docker *client.Client, keeper container.Summary) error {
	switch keeper.State {
	case container.StateRunning:
		return unlessGone(docker.ContainerKill(ctx, keeper.ID, client.ContainerKillOptions{Signal: "HUP"}))
	case container.StateExited:
		return unlessGone(docker.ContainerStart(ctx, keeper.ID, client.ContainerStartOptions{}))
	}
	return nil
}

// retire lets a keeper end by itself, which it does only with its disk thawed.
func retire(ctx context.Context, docker *client.Client, keeper container.Summary) error {
	if keeper.State == container.StateRunning {
		if _, err := docker.ContainerStop(ctx, keeper.ID, client.ContainerStopOptions{}); err != nil {
			return unlessGone(keeper, err)
		}
	}
	wait := docker.ContainerWait(ctx, keeper.ID, client.ContainerWaitOptions{})
	select {
	case err := <-wait.Error:
		return unlessGone(keeper, err)
	case exit := <-wait.Result:
		if keeper.State == container.StateRunning && exit.StatusCode != 0 {
			return fmt.Errorf("the keeper of a disk exited with status %d", exit.StatusCode) // The next sweep starts it.
		}
		return nil
	}
}
