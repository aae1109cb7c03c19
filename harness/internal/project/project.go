// Package project loads Compose files and rewrites them in memory so that a
// run shares no name, port, network, volume, image tag or writable file with
// anything else. What cannot be isolated is refused by name. The files are never changed.
package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/compose/v5/pkg/api"
)

// Source says what to load.
type Source struct {
	Files []string
	// Env holds NAME=value pairs for interpolation. They take precedence over
	// the process's environment and EnvFiles.
	Env []string
	// EnvFiles stand in for the .env beside the first file.
	EnvFiles []string
	Profiles []string
	// Services, if any, are the only ones to start, with what they depend on.
	Services []string
	// Publish lists, by service, container ports to reach although the files do not publish them.
	Publish map[string][]int
}

// A Project is a Compose project made fit for one run.
type Project struct {
	*types.Project
	// Rewrites and Refusals say, one to a line, what was changed and what cannot be.
	Rewrites, Refusals []string
	// Copies stand in for writable bind mounts. They must be made before the project starts.
	Copies []Copy
	// Replicas lists the services that each replicated one became.
	Replicas map[string][]string
}

// Load reads the source as an isolated project of the given name, whose ports
// are published on the engine's address hostIP. If the error is about refusals,
// the project is returned too, to be shown but not started.
func Load(ctx context.Context, name, hostIP string, source Source) (*Project, error) {
	if len(source.Files) == 0 {
		return nil, errors.New("no Compose file was given")
	}
	files := strings.Join(source.Files, ", ")
	model, err := read(ctx, name, source)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", files, err)
	}
	p := &Project{Project: model, Replicas: map[string][]string{}}
	p.dropJobs()
	p.Project = p.WithoutUnnecessaryResources()
	p.isolateVolumes()
	p.isolateNetworks()
	p.renameBuiltImages()
	p.copyBindMounts()
	p.forEachContainer(p.refuseSharedResources)
	p.eachService(func(service *types.ServiceConfig) {
		service.Profiles = nil // It is enabled, or it would not be here.
		p.refuseWhatReachesOut(service)
		p.turnContainerNameIntoAlias(service)
		p.publish(service, hostIP, source.Publish[service.Name])
	})
	p.expandReplicas()
	if len(p.Refusals) > 0 {
		return p, fmt.Errorf("%s cannot be isolated:\n  %s", files, strings.Join(p.Refusals, "\n  "))
	}
	return p, nil
}

func read(ctx context.Context, name string, source Source) (*types.Project, error) {
	options, err := cli.NewProjectOptions(source.Files,
		cli.WithName(name), cli.WithResourceLoader(remoteFileRejector{}),
		cli.WithEnv(source.Env), cli.WithOsEnv, cli.WithEnvFiles(source.EnvFiles...), cli.WithDotEnv,
		cli.WithDefaultProfiles(source.Profiles...), cli.WithDiscardEnvFile)
	if err != nil {
		return nil, err
	}
	model, err := options.LoadProject(ctx)
	if err != nil {
		return nil, err
	}
	all := model.AllServices()
	for _, service := range slices.Concat(source.Services, sortedKeys(source.Publish)) {
		if _, found := all[service]; !found {
			return nil, fmt.Errorf("no service is called %q; there are %s", service, strings.Join(sortedKeys(all), ", "))
		}
	}
	if len(source.Services) > 0 {
		if model, err = model.WithServicesEnabled(source.Services...); err != nil {
			return nil, err
		}
		if model, err = model.WithSelectedServices(source.Services); err != nil {
			return nil, err
		}
	}
	for _, service := range sortedKeys(source.Publish) {
		if _, started := model.Services[service]; !started {
			return nil, fmt.Errorf("the service %s is needed, but the chosen services and profiles leave it out", service)
		}
	}
	return model, nil
}

// ForCompose returns a deep copy of the model, with the labels by which Compose finds its containers.
func (p *Project) ForCompose() (*types.Project, error) {
	return p.WithServicesTransform(func(name string, service types.ServiceConfig) (types.ServiceConfig, error) {
		service.CustomLabels = types.Labels{
			api.ProjectLabel: p.Name,
			api.ServiceLabel: name,
			api.VersionLabel: api.ComposeVersion,
			api.OneoffLabel:  "False",
		}
		return service, nil
	})
}

// Marshal gives a Compose file that loads as the same project. YAML omits the content of secrets and
// configs that come from the environment, so the file names the returned variables for them.
func (p *Project) Marshal() (yaml []byte, variables map[string]string, err error) {
	model := *p.Project
	model.Secrets, model.Configs, variables = maps.Clone(p.Secrets), maps.Clone(p.Configs), map[string]string{}
	renameVariable := func(file types.FileObjectConfig) types.FileObjectConfig {
		if value, isSet := p.Environment[file.Environment]; isSet && file.Environment != "" {
			file.Environment = fmt.Sprintf("MQCHAOS_CONTENT_%d", len(variables)) // Its own name may be set in the process too.
			variables[file.Environment] = value
		}
		return file
	}
	for name, secret := range model.Secrets {
		model.Secrets[name] = types.SecretConfig(renameVariable(types.FileObjectConfig(secret)))
	}
	for name, config := range model.Configs {
		model.Configs[name] = types.ConfigObjConfig(renameVariable(types.FileObjectConfig(config)))
	}
	yaml, err = model.MarshalYAML()
	// Variables are already resolved, so any dollar sign left is a literal one.
	return bytes.ReplaceAll(yaml, []byte("$"), []byte("$$")), variables, err
}

func (p *Project) rewrote(format string, args ...any) {
	p.Rewrites = appendUnique(p.Rewrites, fmt.Sprintf(format, args...))
}

func (p *Project) refuse(format string, args ...any) {
	p.Refusals = appendUnique(p.Refusals, fmt.Sprintf(format, args...))
}

func appendUnique(lines []string, line string) []string {
	if slices.Contains(lines, line) {
		return lines
	}
	return append(lines, line)
}

func (p *Project) eachService(change func(*types.ServiceConfig)) {
	for _, name := range p.ServiceNames() {
		service := p.Services[name]
		change(&service)
		p.Services[name] = service
	}
}

// forEachContainer visits the container of each service, and those of its pre_start
// hooks, which have their own copies of its settings.
func (p *Project) forEachContainer(change func(service string, container *types.ContainerSpec)) {
	p.eachService(func(service *types.ServiceConfig) {
		for _, container := range ListContainers(service) {
			change(service.Name, container)
		}
	})
}

// ListContainers returns the service's container, followed by those of its pre_start hooks.
func ListContainers(service *types.ServiceConfig) []*types.ContainerSpec {
	containers := []*types.ContainerSpec{&service.ContainerSpec}
	for i := range service.PreStart {
		containers = append(containers, &service.PreStart[i].ContainerSpec)
	}
	return containers
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// ownName returns the name of a network or volume in this run.
func (p *Project) ownName(kind, key, given string) string {
	own := p.Name + "_" + key
	if given != own {
		p.rewrote("%s %s: a new one stands in for %s", kind, key, given)
	}
	return own
}
