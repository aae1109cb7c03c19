// Package stack runs a Compose project and injects faults into its containers.
//
// It is the runner under the public API, and needs no testing.T: calls take a
// context and return errors. Every fault goes into the run's history, with
// whether it was seen to take effect.
package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/internal/project"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

const (
	// DefaultPatience is the default of Config.Patience.
	DefaultPatience = time.Minute

	createTimeout  = 15 * time.Minute // Covers pulling images.
	cleanUpTimeout = 2 * time.Minute
	pollInterval   = 25 * time.Millisecond
)

// Config describes a run.
type Config struct {
	Source project.Source
	// EvidenceDir receives the history.
	EvidenceDir string
	// Ports overrides the container port on which a protocol is served, by its name.
	Ports map[string]int
	// Listeners override, for their services, both Ports and convention.
	Listeners []Listener
	// Standbys lists groups of services of which only one serves at a time.
	// Brokers that share a volume are such a group without being listed.
	Standbys [][]string
	// Alternatives lists groups of services of which a client needs only one. A group
	// counts as standbys unless all of it serves soon after the start.
	Alternatives [][]string
	// Ready are commands that must succeed before the stack counts as ready, at the start and after each heal.
	Ready []Command
	// Patience bounds each wait for a node.
	Patience time.Duration
	// Faults are those that the run will use. Up refuses any that the engine
	// cannot make. Disk faults work only if they are listed.
	Faults []fault.Kind
	// DiskServices are those whose volumes disk faults may strike. None means all.
	DiskServices []string
}

// A Command runs in a service's container, with no shell.
type Command struct {
	Service string
	Args    []string
}

// A Stack is one isolated Compose project.
type Stack struct {
	Config
	// Project is the Compose project's name, unique to this run.
	Project  string
	Recorder *history.Recorder

	docker   *moby.Client
	host     string // Where published ports are reached.
	model    *project.Project
	watchdog *watchdog.Watchdog
	nodes    map[string]*Node // Fixed once Up has returned.
	// interrupted means that Docker may still be creating parts of the project.
	interrupted bool

	disks        disks // Fixed once Up has returned.
	network      network
	injections   injections
	bootDuration time.Duration // From the start of the containers until each group of brokers served.
	faulted      atomic.Bool   // A fault has held a node.
	restarted    atomic.Bool   // A node has been started since the stack was last ready.

	ipv6Networks []string // Those created with IPv6. Fixed once Up has returned.

	mu       sync.Mutex
	proxies  map[proxyKey]*proxy
	downtime []*downtime
}

// New loads the Compose files and starts the history and the watchdog, but no
// container. Unless it fails, the caller must end with Close or Leave.
func New(ctx context.Context, config Config) (*Stack, error) {
	docker, err := engine.Client()
	if err != nil {
		return nil, err
	}
	addresses, err := engine.ResolvePortAddresses(ctx, docker)
	if err != nil {
		return nil, err
	}
	config.Patience = cmp.Or(config.Patience, DefaultPatience)
	s := &Stack{
		Config:  config,
		Project: newProjectName(),
		docker:  docker,
		host:    addresses.Dial.String(),
		nodes:   map[string]*Node{},
		proxies: map[proxyKey]*proxy{},
	}
	s.network = network{stack: s, helpers: map[post]*netHelper{}}
	if s.model, err = project.Load(ctx, s.Project, addresses.Bind.String(), config.Source); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.EvidenceDir, 0o777); err != nil {
		return nil, fmt.Errorf("create the evidence folder: %w", err)
	}
	if s.Recorder, err = history.Create(filepath.Join(s.EvidenceDir, folder.History)); err != nil {
		return nil, err
	}
	if s.watchdog, err = watchdog.Start(s.Project); err != nil {
		return nil, errors.Join(err, s.Recorder.Close())
	}
	return s, nil
}

func newProjectName() string { return "mqchaos-" + strings.ToLower(rand.Text()[:10]) }

// Rewrites says how the Compose files were changed for this run.
func (s *Stack) Rewrites() []string { return s.model.Rewrites }

// Node returns a service's container.
func (s *Stack) Node(service string) (*Node, error) {
	if node := s.nodes[service]; node != nil {
		return node, nil
	}
	if replicas, found := s.model.Replicas[service]; found {
		return nil, fmt.Errorf("%s has %d replicas; name one of [%s]", service, len(replicas), strings.Join(replicas, ", "))
	}
	return nil, fmt.Errorf("no service is called %q; the stack has %s", service, s.All())
}

// Group returns the named services' containers, all replicas included.
func (s *Stack) Group(services ...string) (Group, error) {
	if len(services) == 0 {
		return nil, errors.New("a group needs at least one service")
	}
	var group Group
	for _, service := range s.model.NodesOf(services) {
		node, err := s.Node(service)
		if err != nil {
			return nil, err
		}
		if slices.Contains(group, node) {
			return nil, fmt.Errorf("the group names %s twice", service)
		}
		group = append(group, node)
	}
	return group, nil
}

// All returns every container, by name.
func (s *Stack) All() Group {
	return slices.SortedFunc(maps.Values(s.nodes), func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
}

// Close ends the history and removes the project.
func (s *Stack) Close() error {
	ctx, cancel := wait.Within(context.Background(), cleanUpTimeout)
	defer cancel()
	evidenceErr := s.finish()
	err := watchdog.Sweep(ctx, s.Project)
	if err != nil || s.interrupted {
		return errors.Join(evidenceErr, err, s.watchdog.Trigger())
	}
	s.watchdog.Dismiss()
	return evidenceErr
}

// Leave ends the history and leaves the project running for inspection.
func (s *Stack) Leave() error {
	defer s.watchdog.Abandon()
	return s.finish()
}

func (s *Stack) finish() error {
	s.closeProxies()
	s.network.close()
	for _, d := range s.disks {
		d.Close() // Its keeper then thaws it.
	}
	return s.Recorder.Close()
}
