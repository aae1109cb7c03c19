package harness

import (
	"testing"

	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A Node is the container of one service. Each fault goes into the history, and
// returns once it has taken effect. One that cannot, such as killing a node that
// has already exited, fails the test.
type Node struct {
	t    testing.TB
	node *stack.Node
}

// Name returns the service's name.
func (n *Node) Name() string { return n.node.Name }

func (n *Node) String() string { return n.node.Name }

// Kill ends the node with SIGKILL.
func (n *Node) Kill() { n.t.Helper(); must(n.t, n.node.Kill(n.t.Context())) }

// Stop ends the node as `docker stop` does.
func (n *Node) Stop() { n.t.Helper(); must(n.t, n.node.Stop(n.t.Context())) }

// Pause freezes the node's processes. Their sockets and locks stay open.
func (n *Node) Pause() { n.t.Helper(); must(n.t, n.node.Pause(n.t.Context())) }

// Resume thaws a paused node.
func (n *Node) Resume() { n.t.Helper(); must(n.t, n.node.Resume(n.t.Context())) }

// Start starts a node that has ended, and waits until it passes its health
// check. It may come back as a standby; to wait until one serves, use [Group.Active].
func (n *Node) Start() { n.t.Helper(); must(n.t, n.node.Start(n.t.Context())) }

// DeleteFile deletes a file from one of the node's volumes, by its path in the
// container. The image needs no shell.
func (n *Node) DeleteFile(path string) {
	n.t.Helper()
	must(n.t, n.node.DeleteFile(n.t.Context(), path))
}

// KillOnWrite kills the node at the nth change to the files of a directory on one
// of its volumes, whoever makes it. That reaches moments too brief for Kill, such
// as the middle of a takeover. A paused node is resumed once the trap is set.
// The service needs `init: true` in its Compose file.
func (n *Node) KillOnWrite(dir string, nth int) {
	n.t.Helper()
	must(n.t, n.node.KillOnWrite(n.t.Context(), dir, nth))
}

// Exec runs a command in the node's container, with no shell, and returns its
// output. An exit status other than 0 fails the test.
func (n *Node) Exec(command ...string) string {
	n.t.Helper()
	output, err := n.node.Exec(n.t.Context(), command)
	if err != nil {
		n.t.Fatalf("run %q in %s: %v", command, n, err)
	}
	return output
}

// Log returns what the node has written since Up or Start last started it.
func (n *Node) Log() string {
	n.t.Helper()
	log, err := n.node.Log(n.t.Context())
	must(n.t, err)
	return log
}

// AwaitLog waits until [Node.Log] contains text.
func (n *Node) AwaitLog(text string) {
	n.t.Helper()
	must(n.t, n.node.AwaitLog(n.t.Context(), text))
}
