package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// Exec runs a command in the container, and returns its output. A status other than 0 is an error.
func (n *Node) Exec(ctx context.Context, command []string) (string, error) {
	return n.exec(ctx, command, true)
}

// Stdout is Exec for output that a program reads, so it leaves warnings out.
func (n *Node) Stdout(ctx context.Context, command []string) (string, error) {
	return n.exec(ctx, command, false)
}

func (n *Node) exec(ctx context.Context, command []string, withStderr bool) (string, error) {
	ctx, cancel := wait.Within(ctx, n.stack.Patience)
	defer cancel()
	docker := n.stack.docker
	created, err := docker.ExecCreate(ctx, n.id, moby.ExecCreateOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return "", err
	}
	attached, err := docker.ExecAttach(ctx, created.ID, moby.ExecAttachOptions{})
	if err != nil {
		return "", err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	var output, warnings strings.Builder
	stderr := &warnings
	if withStderr {
		stderr = &output
	}
	_, copyErr := stdcopy.StdCopy(&output, stderr, attached.Reader)
	result, inspectErr := docker.ExecInspect(ctx, created.ID, moby.ExecInspectOptions{})
	if err := errors.Join(copyErr, inspectErr); err != nil {
		return "", err
	}
	if result.Running || result.ExitCode != 0 {
		return "", fmt.Errorf("status %d: %s", result.ExitCode, strings.TrimSpace(cmp.Or(warnings.String(), output.String())))
	}
	return output.String(), nil
}
