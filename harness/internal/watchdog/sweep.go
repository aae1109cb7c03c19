package watchdog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/mqchaos/mqchaos/internal/engine"
)

// ProjectLabel is the label by which Compose, and so Sweep, knows what belongs
// to a project. The harness puts it on its own helper containers too.
const ProjectLabel = "com.docker.compose.project"

const retryInterval = 100 * time.Millisecond

// Filter selects what belongs to exactly this project.
func Filter(project string) client.Filters {
	return client.Filters{}.Add("label", ProjectLabel+"="+project)
}

// Sweep removes a project's containers, networks, volumes and the images that
// it built, and returns when Docker lists none of them.
func Sweep(ctx context.Context, project string) error {
	for {
		found, err := sweepOnce(ctx, project)
		switch {
		case err == nil && found == 0:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("remove project %s: %w", project, errors.Join(err, ctx.Err()))
		case err != nil: // For example, a container is still starting or on its way out.
			time.Sleep(retryInterval)
		}
	}
}

// sweepOnce tries to remove what it finds, and says how much that was.
func sweepOnce(ctx context.Context, project string) (found int, err error) {
	docker, err := engine.Client()
	if err != nil {
		return 0, err
	}
	filter := Filter(project)
	containers, containersErr := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filter})
	networks, networksErr := docker.NetworkList(ctx, client.NetworkListOptions{Filters: filter})
	volumes, volumesErr := docker.VolumeList(ctx, client.VolumeListOptions{Filters: filter})
	images, imagesErr := docker.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", project+"-*")})
	if err := errors.Join(containersErr, networksErr, volumesErr, imagesErr); err != nil {
		return 0, err
	}
	found = len(containers.Items) + len(networks.Items) + len(volumes.Items) + len(images.Items)

	if err := removeContainers(ctx, docker, containers.Items); err != nil {
		return found, err
	}
	for _, network := range networks.Items {
		err = errors.Join(err, unlessGone(docker.NetworkRemove(ctx, network.ID, client.NetworkRemoveOptions{})))
	}
	for _, volume := range volumes.Items {
		err = errors.Join(err, unlessGone(docker.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{})))
	}
	for _, image := range images.Items {
		for _, tag := range image.RepoTags {
			// By tag, since another run may have built the same image. Its layers stay as the build cache.
			if strings.HasPrefix(tag, project+"-") {
				err = errors.Join(err, unlessGone(docker.ImageRemove(ctx, tag, client.ImageRemoveOptions{})))
			}
		}
	}
	return found, err
}

// removeContainers thaws the disks first, and gives them up last: while a
// container that names a loop device exists, the device must stay this project's.
func removeContainers(ctx context.Context, docker *client.Client, all []container.Summary) error {
	keepers := slices.DeleteFunc(slices.Clone(all), func(c container.Summary) bool { return !isKeeper(c) })
	others := slices.DeleteFunc(all, isKeeper)
	for _, step := range []struct {
		containers []container.Summary
		do         func(context.Context, *client.Client, container.Summary) error
	}{{keepers, thaw}, {others, remove}, {keepers, retire}, {keepers, remove}} {
		var calls errgroup.Group
		for _, c := range step.containers {
			calls.Go(func() error { return step.do(ctx, docker, c) })
		}
		if err := calls.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func remove(ctx context.Context, docker *client.Client, c container.Summary) error {
	return unlessGone(docker.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}))
}

func unlessGone[Result any](_ Result, err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
