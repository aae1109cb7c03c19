package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

func (p *Project) refuseWhatReachesOut(service *types.ServiceConfig) {
	for _, link := range service.ExternalLinks {
		p.refuse("service %s: external_links %s leads outside the run", service.Name, link)
	}
	if service.Provider != nil {
		p.refuse("service %s: provider %s manages resources outside the run", service.Name, service.Provider.Type)
	}
}

func (p *Project) refuseSharedResources(service string, container *types.ContainerSpec) {
	for _, shared := range [][2]string{{"pid", container.Pid}, {"ipc", container.Ipc}} {
		if setting, mode := shared[0], shared[1]; mode == "host" || strings.HasPrefix(mode, types.ContainerPrefix) {
			p.refuse("service %s: %s %s is shared with what lies outside the run", service, setting, mode)
		}
	}
	// Docker takes any other mode for the name of an existing network.
	if mode := container.NetworkMode; !slices.Contains([]string{"", "default", "bridge", "none"}, mode) && !strings.HasPrefix(mode, types.ServicePrefix) {
		p.refuse("service %s: network_mode %s is shared with what lies outside the run", service, mode)
	}
	for _, from := range container.VolumesFrom {
		if strings.HasPrefix(from, types.ContainerPrefix) {
			p.refuse("service %s: volumes_from %s holds data from outside the run", service, from)
		}
	}
	for _, model := range sortedKeys(container.Models) {
		p.refuse("service %s: model %s is served from outside the run", service, model)
	}
	if container.UseAPISocket {
		p.refuse("service %s: use_api_socket gives it the whole engine", service)
	}
}

// dropJobs keeps Compose from registering scheduled jobs with the engine, where they would outlive the run.
func (p *Project) dropJobs() {
	for _, job := range sortedKeys(p.Jobs) {
		p.rewrote("job %s: it is not run", job)
	}
	p.Jobs, p.DisabledJobs = nil, nil
}

// turnContainerNameIntoAlias frees the engine-wide name, but lets the other
// services still find the container by it.
func (p *Project) turnContainerNameIntoAlias(service *types.ServiceConfig) {
	if service.ContainerName != "" {
		p.rewrote("service %s: container_name %s becomes a network alias", service.Name, service.ContainerName)
		addAlias(service, service.ContainerName)
		service.ContainerName = ""
	}
}

// addAlias copies what it changes, which replicas share.
func addAlias(service *types.ServiceConfig, alias string) {
	service.Networks = maps.Clone(service.Networks)
	for key, shared := range service.Networks {
		var network types.ServiceNetworkConfig
		if shared != nil {
			network = *shared
		}
		network.Aliases = append(slices.Clip(network.Aliases), alias)
		service.Networks[key] = &network
	}
}

// renameBuiltImages keeps a build from moving a tag that the developer uses.
func (p *Project) renameBuiltImages() {
	renamed := map[string]string{}
	p.eachService(func(service *types.ServiceConfig) {
		if service.Build == nil {
			return
		}
		own := p.Name + "-" + strings.ToLower(service.Name)
		p.rewrote("service %s: its image is built for this run alone, and removed after it", service.Name)
		if service.Image != "" {
			renamed[service.Image] = own
		}
		service.Image, service.PullPolicy = own, types.PullPolicyBuild
		service.Build.Tags, service.Build.CacheTo = nil, nil
	})
	p.forEachContainer(func(_ string, container *types.ContainerSpec) {
		if own, built := renamed[container.Image]; built {
			container.Image, container.PullPolicy = own, types.PullPolicyNever
		}
		for i, mount := range container.Volumes {
			if own, built := renamed[mount.Source]; built && mount.Type == types.VolumeTypeImage {
				container.Volumes[i].Source = own
			}
		}
	})
}
