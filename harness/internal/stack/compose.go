package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/docker/compose/v5/pkg/api"
	"github.com/docker/compose/v5/pkg/compose"

	"github.com/mqchaos/mqchaos/harness/internal/composeup"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// runComposeUp builds, creates and starts the project.
func (s *Stack) runComposeUp(ctx context.Context) error {
	yaml, variables, err := s.model.Marshal()
	if err != nil {
		return err
	}
	// The file may hold secrets, so it is no part of the evidence.
	file := filepath.Join(s.watchdog.Dir, "compose.yaml")
	if err := os.WriteFile(file, yaml, 0o600); err != nil {
		return err
	}
	return composeup.Start(ctx, composeup.Request{DockerHost: s.docker.DaemonHost(), Project: s.Project, File: file, Variables: variables})
}

// runComposeCreate builds and creates the project, and starts nothing. testcontainers has no such call.
func (s *Stack) runComposeCreate(ctx context.Context) error {
	cli, err := engine.NewCLI()
	if err != nil {
		return err
	}
	defer cli.Client().Close()
	service, err := compose.NewComposeService(cli)
	if err != nil {
		return err
	}
	model, err := s.model.ForCompose()
	if err != nil {
		return err
	}
	names := model.ServiceNames()
	if err := service.Create(ctx, model, api.CreateOptions{Build: &api.BuildOptions{Services: names}, Services: names}); err != nil {
		return fmt.Errorf("compose create: %w", err)
	}
	return nil
}
