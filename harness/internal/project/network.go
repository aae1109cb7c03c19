package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// clientNetwork is added where a service has only internal networks, through which no port is published.
const clientNetwork = "mqchaos-clients"

func (p *Project) isolateNetworks() {
	for _, key := range sortedKeys(p.Networks) {
		network := p.Networks[key]
		switch {
		case bool(network.External):
			p.rewrote("network %s: a private one replaces the external network %s, whose containers are not reachable", key, network.Name)
			p.Networks[key] = types.NetworkConfig{Name: p.Name + "_" + key}
			continue
		case network.Driver != "" && network.Driver != "bridge":
			p.refuse("network %s has the driver %s; only a bridge stays within the run", key, network.Driver)
		case len(network.Ipam.Config) > 0:
			p.rewrote("network %s: Docker chooses its subnet", key)
		}
		network.Name, network.Ipam.Config = p.ownName("network", key, network.Name), nil
		delete(network.DriverOpts, "com.docker.network.bridge.name")
		p.Networks[key] = network
	}
	p.replaceFixedAddresses()
}

// publish gives each published, exposed or wanted port a host port of Docker's choosing.
func (p *Project) publish(service *types.ServiceConfig, hostIP string, wanted []int) {
	declared := service.Ports
	if mode := service.NetworkMode; mode == "" || mode == "bridge" {
		for _, exposed := range service.Expose {
			ports, err := types.ParsePortConfig(exposed)
			if err != nil {
				p.refuse("service %s: expose %s: %v", service.Name, exposed, err)
			}
			declared = append(declared, ports...)
		}
		for _, port := range wanted {
			declared = append(declared, types.ServicePortConfig{Target: uint32(port), Protocol: "tcp"})
		}
	} else if len(wanted) > 0 {
		p.refuse("service %s: with network_mode %s it has no port of its own to reach", service.Name, mode)
	}

	service.Ports = nil
	var numbers []string
	for _, port := range declared {
		same := func(other types.ServicePortConfig) bool {
			return other.Target == port.Target && other.Protocol == port.Protocol
		}
		if !slices.ContainsFunc(service.Ports, same) {
			service.Ports = append(service.Ports, types.ServicePortConfig{HostIP: hostIP, Target: port.Target, Protocol: port.Protocol})
			numbers = append(numbers, fmt.Sprint(port.Target))
		}
	}
	if len(numbers) > 0 {
		p.rewrote("service %s: free ports of %s lead to its ports %s", service.Name, hostIP, strings.Join(numbers, ", "))
	}
	isOpen := func(key string) bool { return !p.Networks[key].Internal }
	if len(wanted) > 0 && len(service.Networks) > 0 && !slices.ContainsFunc(sortedKeys(service.Networks), isOpen) {
		p.rewrote("service %s: its networks are internal, so it joins one more for the clients", service.Name)
		service.Networks[clientNetwork] = nil
		p.Networks[clientNetwork] = types.NetworkConfig{Name: p.Name + "_" + clientNetwork}
	}
}
