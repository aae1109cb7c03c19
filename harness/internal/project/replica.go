package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// expandReplicas gives each replica a service of its own, so that a fault can name it.
func (p *Project) expandReplicas() {
	for _, name := range p.ServiceNames() {
		service := p.Services[name]
		count := service.GetScale()
		if count == 1 {
			continue
		}
		delete(p.Services, name)
		service.SetScale(1)
		addAlias(&service, name)
		p.Replicas[name] = []string{}
		for i := range count {
			service.Name = fmt.Sprintf("%s-%d", name, i+1)
			if _, taken := p.Services[service.Name]; taken {
				p.refuse("service %s: its replica would take the name of the service %s", name, service.Name)
			}
			p.Services[service.Name], p.Replicas[name] = service, append(p.Replicas[name], service.Name)
			if service.Build != nil { // The first builds for all.
				service.Build, service.PullPolicy = nil, types.PullPolicyNever
			}
			if len(service.PreStart) > 0 { // The hooks run once, before any replica starts.
				dependencies := types.DependsOnConfig{service.Name: {Condition: types.ServiceConditionStarted, Required: true}}
				maps.Copy(dependencies, service.DependsOn)
				service.PreStart, service.DependsOn = nil, dependencies
			}
		}
		p.rewrote("service %s: its %d replicas are the nodes [%s]", name, count, strings.Join(p.Replicas[name], ", "))
	}
	p.eachService(p.referToReplicas)
}

// NodesOf replaces each service that has replicas by those.
func (p *Project) NodesOf(services []string) (nodes []string) {
	for _, service := range services {
		if replicas := p.Replicas[service]; len(replicas) > 0 {
			nodes = append(nodes, replicas...)
		} else {
			nodes = append(nodes, service)
		}
	}
	return nodes
}

func (p *Project) referToReplicas(service *types.ServiceConfig) {
	service.DependsOn = maps.Clone(service.DependsOn)
	for _, name := range sortedKeys(p.Replicas) {
		replicas := p.Replicas[name]
		if dependency, found := service.DependsOn[name]; found {
			delete(service.DependsOn, name)
			for _, replica := range replicas {
				service.DependsOn[replica] = dependency
			}
		}
		isAbout := func(reference string) bool { return strings.HasPrefix(reference+":", name+":") }
		for _, container := range ListContainers(service) {
			sharing := []string{container.NetworkMode, container.Pid, container.Ipc}
			if slices.ContainsFunc(slices.Concat(service.Links, container.VolumesFrom), isAbout) || slices.Contains(sharing, types.ServicePrefix+name) {
				p.refuse("service %s: it links to or shares a part of %s, which is not one container", service.Name, name)
			}
		}
	}
}
