package project

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// maxSearchedBytes is the largest mounted file that is searched for a fixed address.
const maxSearchedBytes = 1 << 20

// replaceFixedAddresses drops fixed addresses, which two runs cannot both have. Where
// the files mention one, its service's name stands in.
func (p *Project) replaceFixedAddresses() {
	owners := map[string]string{}
	p.forEachContainer(func(service string, container *types.ContainerSpec) {
		for _, key := range sortedKeys(container.Networks) {
			network := container.Networks[key]
			if network == nil {
				continue
			}
			for _, address := range []*string{&network.Ipv4Address, &network.Ipv6Address} {
				if *address != "" {
					p.rewrote("service %s: its name stands in for its fixed address %s", service, *address)
					owners[*address], *address = service, ""
				}
			}
		}
	})
	if len(owners) == 0 {
		return
	}
	aliases := map[string][]string{}
	p.eachService(func(service *types.ServiceConfig) {
		for _, text := range texts(service) {
			*text = addressLike.ReplaceAllStringFunc(*text, func(address string) string {
				if owner := owners[strings.Trim(address, "[]")]; owner != "" {
					return owner
				}
				return address
			})
		}
	})
	p.forEachContainer(func(service string, container *types.ContainerSpec) {
		for _, host := range sortedKeys(container.ExtraHosts) {
			if addresses := container.ExtraHosts[host]; len(addresses) > 0 && owners[addresses[0]] != "" {
				aliases[owners[addresses[0]]] = append(aliases[owners[addresses[0]]], host)
				delete(container.ExtraHosts, host)
			}
		}
		p.refuseAddressesInFiles(service, container, owners)
	})
	p.eachService(func(service *types.ServiceConfig) {
		for _, alias := range slices.Compact(slices.Sorted(slices.Values(aliases[service.Name]))) {
			addAlias(service, alias)
		}
	})
}

var addressLike = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b|\[[0-9a-fA-F:]+\]`)

// texts returns the settings of a service in which an address may be written.
func texts(service *types.ServiceConfig) (texts []*string) {
	var lists [][]string
	for _, container := range ListContainers(service) {
		lists = append(lists, container.Command, container.Entrypoint)
		for _, value := range container.Environment {
			if value != nil {
				texts = append(texts, value)
			}
		}
	}
	if service.HealthCheck != nil {
		lists = append(lists, service.HealthCheck.Test)
	}
	for _, list := range lists {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	return texts
}

func (p *Project) refuseAddressesInFiles(service string, container *types.ContainerSpec, owners map[string]string) {
	for _, mount := range container.Volumes {
		info, err := os.Stat(mount.Source)
		if mount.Type != types.VolumeTypeBind || err != nil || !info.Mode().IsRegular() || info.Size() > maxSearchedBytes {
			continue
		}
		text, _ := os.ReadFile(mount.Source) // Docker may be able to read what we cannot.
		for _, match := range addressLike.FindAll(text, -1) {
			if address, err := netip.ParseAddr(strings.Trim(string(match), "[]")); err == nil && owners[address.String()] != "" {
				p.refuse("service %s: %s has the fixed address %s; write %s instead", service, mount.Source, address, owners[address.String()])
				break
			}
		}
	}
}
