package stack

import (
	"context"
	"fmt"
	"io"
	"strings"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/evidence"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const tailLines = "100" // Enough to get past a Java stack trace.

// Log returns what the node has written since Up or Start last started it.
func (n *Node) Log(ctx context.Context) (string, error) {
	var log strings.Builder
	err := n.copyLog(ctx, &log, moby.ContainerLogsOptions{})
	return log.String(), err
}

// AwaitLog waits until the node has written text since it last started.
func (n *Node) AwaitLog(ctx context.Context, text string) error {
	ctx, cancel := wait.Within(ctx, n.stack.Patience)
	defer cancel()
	return wait.Sparingly(ctx, func() error {
		log, err := n.Log(ctx)
		if err == nil && !strings.Contains(log, text) {
			return wait.NotYet("%s has not logged %q; its log ends:\n%s", n.Name, text, n.logTail(ctx))
		}
		return err
	})
}

func (n *Node) logTail(ctx context.Context) string {
	var log strings.Builder
	if err := n.copyLog(ctx, &log, moby.ContainerLogsOptions{Tail: tailLines}); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(log.String())
}

// copyLog leaves out the boots before the harness last started the node.
func (n *Node) copyLog(ctx context.Context, to io.Writer, options moby.ContainerLogsOptions) error {
	if end := n.previousBootEnd.Load(); end != nil {
		options.Since = *end
	}
	err := evidence.CopyLog(ctx, n.stack.docker, n.id, n.stack.model.Services[n.Name].Tty, to, options)
	if err != nil {
		return fmt.Errorf("read the log of %s: %w", n.Name, err)
	}
	return nil
}
