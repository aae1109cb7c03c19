package stack

import (
	"context"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/mqchaos/mqchaos/harness/client"
)

// brokerGroups divides the nodes that publish a broker's port into groups, in
// each of which one node must serve.
func (s *Stack) brokerGroups() ([]Group, error) { return s.groupBrokers(s.Standbys) }

// groupBrokers joins the brokers that share a volume, or that one of the lists names.
func (s *Stack) groupBrokers(standbys [][]string) ([]Group, error) {
	for _, services := range standbys {
		if _, err := s.Group(services...); err != nil {
			return nil, err
		}
	}
	var groups []Group
	for _, node := range s.All() {
		if !node.isBroker() {
			continue
		}
		joined := Group{node}
		groups = slices.DeleteFunc(groups, func(group Group) bool {
			related := slices.ContainsFunc(group, func(other *Node) bool { return node.standsByFor(other, standbys) })
			if related {
				joined = append(joined, group...)
			}
			return related
		})
		groups = append(groups, joined)
	}
	return groups, nil
}

// splitClusters finds the brokers that share a volume, such as one of settings, and yet serve at the same time.
func (s *Stack) splitClusters(ctx context.Context) {
	groups, _ := s.brokerGroups() // Up has checked them.
	for _, group := range groups {
		if len(group) < 2 {
			continue
		}
		serving, _ := group.serving(ctx)
		// RabbitMQ has no standbys, so there it does not matter that the others are still booting.
		isRabbitMQ := slices.ContainsFunc(group[0].listeners(), func(e Endpoint) bool {
			return strings.HasPrefix(e.Protocol.Name(), client.AMQP091{}.Name())
		})
		for _, n := range group {
			n.servesBesideOthers = len(serving) > 1 || isRabbitMQ
		}
	}
}

// ServesSideBySide reports whether more than one of the nodes serves at a time, as in a cluster.
func (g Group) ServesSideBySide() bool {
	groups, _ := g[0].stack.brokerGroups() // Up has checked them.
	return len(slices.DeleteFunc(groups, func(group Group) bool { return !group.Intersects(g) })) > 1
}

// Brokers returns the nodes that publish the port of a protocol.
func (s *Stack) Brokers() Group {
	return slices.DeleteFunc(s.All(), func(n *Node) bool { return !n.isBroker() })
}

func (n *Node) isBroker() bool {
	_, err := n.endpoints()
	return err == nil
}

func (n *Node) standsByFor(other *Node, standbys [][]string) bool {
	declared := slices.ContainsFunc(standbys, func(services []string) bool {
		return slices.Contains(services, n.Name) && slices.Contains(services, other.Name)
	})
	if n.servesBesideOthers {
		return declared
	}
	theirs := other.writableVolumes()
	return declared || slices.ContainsFunc(n.writableVolumes(), func(volume string) bool { return slices.Contains(theirs, volume) })
}

func (n *Node) writableVolumes() (names []string) {
	for _, mount := range n.stack.model.Services[n.Name].Volumes {
		if mount.Type == types.VolumeTypeVolume && mount.Source != "" && !mount.ReadOnly {
			names = append(names, mount.Source)
		}
	}
	return names
}
