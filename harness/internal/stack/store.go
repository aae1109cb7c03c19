package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/containerd/errdefs"
	moby "github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/mqchaos/mqchaos/harness/internal/agent"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// bootOnDisks starts the stack with the store of each disk target on a disk, whether
// that store is in a Compose volume, an image VOLUME or the container's layer.
// Only a running container shows the last, so the first boot may turn out to be a trial.
func (s *Stack) bootOnDisks(ctx context.Context) error {
	if err := s.mountImageVolumes(ctx); err != nil {
		return fmt.Errorf("find the volumes that the images declare: %w", err)
	}
	// A deep copy, since a boot writes its devices and copies into the model.
	original, err := s.model.WithServicesTransform(func(_ string, service types.ServiceConfig) (types.ServiceConfig, error) { return service, nil })
	if err != nil {
		return err
	}
	if err := s.bootWithNewDisks(ctx); err != nil {
		return err
	}
	stores, sentMessage, err := s.findLayerStores(ctx)
	if err != nil {
		return fmt.Errorf("find the stores for disk faults: %w", err)
	}
	if len(stores) == 0 && len(s.disks) == 0 {
		return fmt.Errorf("disk faults need a writable volume or data in a container's layer, and found neither in %s; "+
			"mount a volume at the store's directory", strings.Join(s.diskTargets(), ", "))
	}
	if len(stores) > 0 || sentMessage {
		s.model.Project = original
		if err := s.removeTrial(ctx); err != nil {
			return err
		}
		for name, store := range stores {
			if err := s.mountLayerStore(ctx, name, store); err != nil {
				return fmt.Errorf("put the store of %s on a disk: %w", name, err)
			}
		}
		if err := s.bootWithNewDisks(ctx); err != nil {
			return err
		}
	}
	// What Docker copied from the images is not the brokers' to lose.
	return s.patiently(ctx, func(ctx context.Context) error { return s.disks.do(ctx, agent.Sync) })
}

func (s *Stack) bootWithNewDisks(ctx context.Context) error {
	if err := s.provideDisks(ctx); err != nil {
		return err
	}
	return s.boot(ctx)
}

// diskTargets returns the services whose stores go on disks, with those whose volumes they inherit.
func (s *Stack) diskTargets() []string {
	if len(s.DiskServices) == 0 {
		return s.model.ServiceNames()
	}
	return s.withVolumeProviders(s.model.NodesOf(s.DiskServices)...)
}

// withVolumeProviders adds to names the services that they reach through volumes_from.
func (s *Stack) withVolumeProviders(names ...string) []string {
	all := slices.Clone(names)
	for i := 0; i < len(all); i++ {
		for _, from := range s.model.Services[all[i]].VolumesFrom {
			provider, _, _ := strings.Cut(from, ":")
			if !slices.Contains(all, provider) {
				all = append(all, provider)
			}
		}
	}
	return all
}

// mountTargets returns the container paths at which the model mounts or places something for a service.
func (s *Stack) mountTargets(name string) (targets []string) {
	add := func(target string) { targets = append(targets, path.Join("/", target)) }
	for _, provider := range s.withVolumeProviders(name) {
		for _, mount := range s.model.Services[provider].Volumes {
			add(mount.Target)
		}
	}
	for _, tmpfs := range s.model.Services[name].Tmpfs {
		target, _, _ := strings.Cut(tmpfs, ":")
		add(target)
	}
	for _, config := range s.model.Services[name].Configs {
		add(cmp.Or(config.Target, config.Source))
	}
	return targets
}

// mountImageVolumes declares each VOLUME of the targets' images that the model leaves anonymous.
func (s *Stack) mountImageVolumes(ctx context.Context) error {
	volumes, err := s.inspectImageVolumes(ctx)
	if errdefs.IsNotFound(err) {
		// Creating the containers pulls and builds just as Up would, without the cost of a boot.
		if err := s.create(ctx, s.runComposeCreate); err != nil {
			return err
		}
		if err := s.removeTrial(ctx); err != nil {
			return err
		}
		volumes, err = s.inspectImageVolumes(ctx)
	}
	if err != nil {
		return err
	}
	// Providers come first, so that a volume which is inherited stays shared.
	names := slices.SortedFunc(maps.Keys(volumes), func(a, b string) int {
		return cmp.Or(len(s.withVolumeProviders(a))-len(s.withVolumeProviders(b)), cmp.Compare(a, b))
	})
	for _, name := range names {
		for _, target := range volumes[name] {
			if !slices.Contains(s.mountTargets(name), path.Join("/", target)) {
				s.addVolume(name, target)
			}
		}
	}
	return nil
}

// inspectImageVolumes returns the VOLUME paths of each target's image, by service.
func (s *Stack) inspectImageVolumes(ctx context.Context) (map[string][]string, error) {
	volumes := map[string][]string{}
	return volumes, s.patiently(ctx, func(ctx context.Context) error {
		for _, name := range s.diskTargets() {
			image, err := s.docker.ImageInspect(ctx, s.model.Services[name].Image)
			if err != nil {
				return err
			}
			if image.Config != nil {
				volumes[name] = slices.Sorted(maps.Keys(image.Config.Volumes))
			}
		}
		return nil
	})
}

// addVolume gives one node a volume of its own: brokers that share one count as a standby group.
// Docker fills it with the image's files at target, and keeps their owners.
func (s *Stack) addVolume(name, target string) {
	service := s.model.Services[name]
	service.Volumes = append(slices.Clip(service.Volumes), types.ServiceVolumeConfig{Type: types.VolumeTypeVolume, Target: target})
	s.model.Services[name] = service
}

// removeTrial removes the containers, volumes and disks made so far. It keeps the
// networks and images, and changes the model so that no image is built again.
func (s *Stack) removeTrial(ctx context.Context) error {
	for name, service := range s.model.Services {
		if service.Build != nil {
			service.Build, service.PullPolicy = nil, types.PullPolicyNever
			s.model.Services[name] = service
		}
	}
	clear(s.nodes)
	err := s.patiently(ctx, func(ctx context.Context) error {
		if err := s.removeServiceContainers(ctx); err != nil {
			return err
		}
		volumes, err := s.docker.VolumeList(ctx, moby.VolumeListOptions{Filters: watchdog.Filter(s.Project)})
		if err != nil {
			return err
		}
		for _, volume := range volumes.Items {
			if _, err := s.docker.VolumeRemove(ctx, volume.Name, moby.VolumeRemoveOptions{}); err != nil {
				return err
			}
		}
		// Last, since a device must stay this project's for as long as a volume names it.
		var removals sync.WaitGroup
		for _, d := range s.disks {
			removals.Go(func() { d.Remove(ctx) })
		}
		removals.Wait()
		s.disks = nil
		return nil
	})
	if err != nil {
		return fmt.Errorf("remove the trial containers: %w", err)
	}
	return nil
}

func (s *Stack) removeServiceContainers(ctx context.Context) error {
	filters := watchdog.Filter(s.Project).Add("label", engine.ServiceLabel) // With hooks, which may mount volumes too.
	containers, err := s.docker.ContainerList(ctx, moby.ContainerListOptions{All: true, Filters: filters})
	if err != nil {
		return err
	}
	var removals errgroup.Group
	for _, container := range containers.Items {
		removals.Go(func() error {
			_, err := s.docker.ContainerRemove(ctx, container.ID, moby.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
			return err
		})
	}
	return removals.Wait()
}
