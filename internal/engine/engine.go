// Package engine connects to the engine that the docker command would use, so
// that images, stacks and clean-up all meet on the same one.
package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/docker/cli/cli/command"
	"github.com/docker/cli/cli/flags"
	"github.com/moby/moby/client"
	"github.com/spf13/pflag"
)

// ServiceLabel is the label in which Compose names a container's service.
const ServiceLabel = "com.docker.compose.service"

// ServiceName returns the service of a container with these labels, or "" for a helper or a pre_start hook.
func ServiceName(labels map[string]string) string {
	if labels["com.docker.compose.hook"] != "" {
		return ""
	}
	return labels[ServiceLabel]
}

// Client returns the process's connection to Docker. Callers must not close it.
func Client() (*client.Client, error) { return connected() }

var connected = sync.OnceValues(connect)

func connect() (*client.Client, error) {
	var warnings strings.Builder
	cli, err := newCLI(command.WithErrorStream(&warnings))
	if err != nil {
		return nil, err
	}
	endpoint := cli.DockerEndpoint()
	switch {
	case endpoint.Host == "":
		return nil, fmt.Errorf("read Docker's settings: %s", strings.TrimSpace(warnings.String()))
	case strings.HasPrefix(endpoint.Host, "ssh://"):
		return nil, fmt.Errorf("the engine at %s is reached over SSH, which does not carry its published ports; "+
			"run on that machine, or set DOCKER_HOST to a tcp:// address", endpoint.Host)
	}
	// cli.Client would exit the process on an error.
	apiClient, err := command.NewAPIClientFromFlags(newClientOptions(), cli.ConfigFile())
	if err != nil {
		return nil, fmt.Errorf("connect to Docker at %s: %w", endpoint.Host, err)
	}
	docker, ok := apiClient.(*client.Client)
	if !ok {
		return nil, fmt.Errorf("connect to Docker at %s: unexpected client type %T", endpoint.Host, apiClient)
	}
	_, err = docker.Ping(context.Background(), client.PingOptions{NegotiateAPIVersion: true})
	if err != nil {
		return nil, fmt.Errorf("cannot reach Docker at %s; is it running, and may this user use it? %w", endpoint.Host, err)
	}
	return docker, nil
}

// NewCLI returns the docker command's configuration, as Compose needs it. The caller must close its
// client, which is not that of [Client]: a CLI rewrites its client's API version without a lock for readers.
func NewCLI() (*command.DockerCli, error) {
	docker, err := connect()
	if err != nil {
		return nil, err
	}
	cli, err := newCLI(command.WithAPIClient(docker))
	if err != nil {
		docker.Close()
	}
	return cli, err
}

func newCLI(options ...command.CLIOption) (*command.DockerCli, error) {
	cli, err := command.NewDockerCli(options...)
	if err == nil {
		err = cli.Initialize(newClientOptions())
	}
	if err != nil {
		return nil, fmt.Errorf("read Docker's settings: %w", err)
	}
	return cli, nil
}

// newClientOptions parses an empty command line, which is how the docker command
// applies DOCKER_TLS_VERIFY and DOCKER_CERT_PATH.
func newClientOptions() *flags.ClientOptions {
	options, flagSet := flags.NewClientOptions(), pflag.NewFlagSet("docker", pflag.ContinueOnError)
	options.InstallFlags(flagSet)
	options.SetDefaultOptions(flagSet)
	options.ConfigDir = "" // Initialize would assign it to a global variable, which parallel stacks read.
	return options
}

// Architecture returns the engine's, as GOARCH spells it.
func Architecture(ctx context.Context) (string, error) {
	docker, err := Client()
	if err != nil {
		return "", err
	}
	version, err := docker.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return "", fmt.Errorf("ask Docker for its architecture: %w", err)
	}
	return version.Arch, nil
}
