package traffic

import (
	"cmp"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// An End is where a stream's producers, or its consumers, meet the brokers.
type End struct {
	Destination client.Destination
	// Nodes are what the clients fail over between.
	Nodes          stack.Group
	Protocol       client.Protocol
	User, Password string
	// Anonymous means that no User is meant, and not that another End's applies.
	Anonymous bool
}

// or fills whatever e leaves unset from other.
func (e End) or(other End) End {
	e.Destination, e.Protocol = cmp.Or(e.Destination, other.Destination), cmp.Or(e.Protocol, other.Protocol)
	if len(e.Nodes) == 0 {
		e.Nodes = other.Nodes
	}
	if e.User == "" && !e.Anonymous {
		e.User, e.Password = other.User, other.Password
	}
	return e
}

// A route is how clients dial an End.
type route struct {
	endpoints []stack.Endpoint
	options   client.Options
}

func (e End) route(timeout time.Duration) (route, error) {
	r := route{options: client.Options{User: e.User, Password: e.Password, Timeout: timeout}}
	for _, node := range e.Nodes {
		endpoint, err := node.Endpoint(e.Protocol)
		if err != nil {
			return route{}, err
		}
		r.endpoints = append(r.endpoints, endpoint)
	}
	return r, nil
}
