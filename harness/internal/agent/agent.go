// Package agent runs the fault agent in helper containers. Each
// gets only the privilege that its fault needs, and belongs to its target's
// project, so that it is cleaned up with it.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
)

// An Agent makes faults in one project.
type Agent struct {
	docker  *client.Client
	project string
	image   string
}

// New builds the agent's image if Docker lacks it.
func New(docker *client.Client, project string) (*Agent, error) {
	image, err := buildImage()
	if err != nil {
		return nil, err
	}
	return &Agent{docker: docker, project: project, image: image}, nil
}

// Remove deletes a file from one of the target container's volumes.
func (a *Agent) Remove(ctx context.Context, target, path string) error {
	host := container.HostConfig{
		VolumesFrom: []string{target},
		CapAdd:      []string{"DAC_OVERRIDE", "FOWNER"}, // The file belongs to the broker's user.
	}
	return a.with(ctx, host, []string{"remove", path}, func(helper string) error { return a.awaitSuccess(ctx, helper) })
}

// KillOnWrite kills the target container's main process at the nth change to a
// directory on one of its volumes. It calls armed once it is watching, and
// returns when the target has exited.
func (a *Agent) KillOnWrite(ctx context.Context, target, dir string, nth int, armed func() error) error {
	host := container.HostConfig{
		VolumesFrom: []string{target},
		PidMode:     container.PidMode("container:" + target),
		CapAdd:      []string{"DAC_OVERRIDE", "KILL"},
	}
	return a.with(ctx, host, []string{"kill-on-write", dir, strconv.Itoa(nth)}, func(helper string) error {
		if err := a.awaitOutput(ctx, helper); err != nil {
			return err
		}
		if err := armed(); err != nil {
			return err
		}
		_, err := a.awaitExit(ctx, target)
		return err
	})
}

// with starts a helper, calls use with its id, and removes it.
func (a *Agent) with(ctx context.Context, host container.HostConfig, args []string, use func(helper string) error) error {
	host.LogConfig.Type = "json-file" // Whatever the engine's default, we read its output.
	helper, err := a.create(ctx, container.Config{Cmd: args}, host)
	if err != nil {
		return err
	}
	defer a.remove(ctx, helper)
	if _, err := a.docker.ContainerStart(ctx, helper, client.ContainerStartOptions{}); err != nil {
		return err
	}
	return use(helper)
}

func (a *Agent) create(ctx context.Context, config container.Config, host container.HostConfig) (id string, err error) {
	labels := map[string]string{watchdog.ProjectLabel: a.project}
	maps.Copy(labels, config.Labels)
	config.Image, config.Labels = a.image, labels
	host.CapDrop, host.NetworkMode = []string{"ALL"}, cmp.Or(host.NetworkMode, "none")
	helper, err := a.docker.ContainerCreate(ctx, client.ContainerCreateOptions{Config: &config, HostConfig: &host})
	return helper.ID, err
}

// remove ignores failure, since the helper then goes with its project.
func (a *Agent) remove(ctx context.Context, helper string) {
	_, _ = a.docker.ContainerRemove(context.WithoutCancel(ctx), helper, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
}

// awaitOutput waits until the helper prints something, or fails.
func (a *Agent) awaitOutput(ctx context.Context, helper string) error {
	log, err := a.docker.ContainerLogs(ctx, helper, client.ContainerLogsOptions{ShowStdout: true, Follow: true})
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := io.ReadFull(log, make([]byte, 1)); err != nil {
		return cmp.Or(a.awaitSuccess(ctx, helper), err)
	}
	return nil
}

func (a *Agent) awaitSuccess(ctx context.Context, helper string) error {
	status, err := a.awaitExit(ctx, helper)
	if err != nil || status == 0 {
		return err
	}
	var output strings.Builder
	if log, err := a.docker.ContainerLogs(ctx, helper, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true}); err == nil {
		defer log.Close()
		_, _ = stdcopy.StdCopy(&output, &output, log) // Whatever arrived is worth showing.
	}
	return fmt.Errorf("the fault agent exited with status %d: %s", status, strings.TrimSpace(output.String()))
}

func (a *Agent) awaitExit(ctx context.Context, id string) (status int64, err error) {
	wait := a.docker.ContainerWait(ctx, id, client.ContainerWaitOptions{})
	select {
	case err := <-wait.Error:
		return 0, err
	case exit := <-wait.Result:
		return exit.StatusCode, nil
	}
}
