package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// A session is a helper that stays, and takes calls over its standard streams.
// Its input ends when the session is closed, or this process dies.
type session struct {
	helper string
	rpc    *rpc.Client
}

func (a *Agent) open(ctx context.Context, config container.Config, host container.HostConfig) (*session, error) {
	config.OpenStdin, config.StdinOnce, config.AttachStdin = true, true, true
	host.LogConfig.Type = "none"
	helper, err := a.create(ctx, config, host)
	if err != nil {
		return nil, err
	}
	streams, err := a.docker.ContainerAttach(ctx, helper, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	if _, err := a.docker.ContainerStart(ctx, helper, client.ContainerStartOptions{}); err != nil {
		streams.Close()
		return nil, err
	}
	replies, stdout := io.Pipe()
	go func() {
		var stderr strings.Builder
		_, err := stdcopy.StdCopy(stdout, &stderr, streams.Reader)
		stdout.CloseWithError(errors.Join(fmt.Errorf("the fault agent has ended: %s", stderr.String()), err))
	}()
	return &session{helper, rpc.NewClient(struct {
		io.Reader
		io.WriteCloser
	}{replies, streams.Conn})}, nil
}

func call[Reply, Argument any](ctx context.Context, s *session, method string, argument Argument) (reply Reply, err error) {
	answer := new(Reply) // Not reply itself, which a late answer must not touch.
	select {
	case done := <-s.rpc.Go("Agent."+method, argument, answer, nil).Done:
		return *answer, done.Error
	case <-ctx.Done():
		return reply, fmt.Errorf("the fault agent did not answer: %w", context.Cause(ctx))
	}
}

// Close hangs up. The helper itself goes with its project.
func (s *session) Close() { s.rpc.Close() }
