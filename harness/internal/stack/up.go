package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// Up starts the containers and waits until the stack is ready.
func (s *Stack) Up(ctx context.Context) error {
	if err := s.refuseUnsupported(ctx); err != nil {
		return err
	}
	if err := s.spellOutDockerfiles(); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Faults, fault.Kind.OnDisk) {
		return s.bootOnDisks(ctx)
	}
	return s.boot(ctx)
}

// boot creates and starts the containers of the model, and waits until they are ready.
func (s *Stack) boot(ctx context.Context) error {
	if err := s.makeCopies(ctx); err != nil {
		return err
	}
	createErr := s.create(ctx, s.runComposeUp)
	if err := s.discover(context.WithoutCancel(ctx)); err != nil {
		return errors.Join(createErr, err)
	}
	if createErr != nil {
		// Compose gives up when a dependency crashes, but does not show its log.
		return errors.Join(createErr, s.Crashes(ctx))
	}
	if err := s.patiently(ctx, s.findIPv6Networks); err != nil {
		return err
	}
	if err := s.refuseFaultsOnIPv6(); err != nil {
		return err
	}
	return s.awaitFirstBoot(ctx)
}

// create calls runCompose, again for as long as Docker has no free subnet.
func (s *Stack) create(ctx context.Context, runCompose func(context.Context) error) error {
	ctx, cancel := wait.Within(ctx, createTimeout)
	defer cancel()
	giveUp := time.Now().Add(s.Patience)
	err := wait.Until(ctx, time.Second, func() error {
		err := runCompose(ctx)
		if err != nil && noFreeSubnet.MatchString(err.Error()) && time.Now().Before(giveUp) {
			return wait.NotYet("%v", err)
		}
		return err
	})
	// At its first error, Compose abandons the requests that it made in parallel.
	s.interrupted = err != nil
	return err
}

// Docker's default address pools hold about 30 networks. When more stacks than
// that run side by side, the latest waits for one to finish.
var noFreeSubnet = regexp.MustCompile(`non-overlapping IPv4 address pool|address pools have been fully subnetted`)

func (s *Stack) discover(ctx context.Context) error {
	ctx, cancel := wait.Within(ctx, s.Patience)
	defer cancel()
	containers, err := s.docker.ContainerList(ctx, moby.ContainerListOptions{All: true, Filters: watchdog.Filter(s.Project)})
	if err != nil {
		return fmt.Errorf("list the containers: %w", err)
	}
	for _, container := range containers.Items {
		if service := engine.ServiceName(container.Labels); service != "" {
			s.nodes[service] = &Node{Name: service, stack: s, id: container.ID}
		}
	}
	return nil
}

// spellOutDockerfiles turns each dockerfile_inline into a file, which Compose needs where buildx is missing.
func (s *Stack) spellOutDockerfiles() error {
	for name, service := range s.model.Services {
		if build := service.Build; build != nil && build.DockerfileInline != "" {
			file := filepath.Join(s.watchdog.Dir, name+".Dockerfile")
			if err := os.WriteFile(file, []byte(build.DockerfileInline), 0o600); err != nil {
				return err
			}
			build.Dockerfile, build.DockerfileInline = file, ""
		}
	}
	return nil
}
