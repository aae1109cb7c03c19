package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/history"
)

// staleAfter limits how often failing dials make us ask Docker about a node.
const staleAfter = 500 * time.Millisecond

// A Node is the container of one service.
type Node struct {
	Name string

	stack *Stack
	id    string

	inspecting sync.Mutex // Keeps an older view from replacing a newer one.
	view       atomic.Pointer[view]
	// previousBootEnd divides the log, by the engine's clock. Docker's start time
	// would not do: it is noted after the process may have written its first lines.
	previousBootEnd atomic.Pointer[string]

	changing sync.Mutex     // Held for the whole of a fault or its healing.
	ended    *history.Fault // The kill or stop that starting the node will heal.
	frozen   *history.Fault // The pause that resuming it will heal.
	out      atomic.Bool    // A fault holds the node down or frozen, or is about to.

	hindrances atomic.Int32 // Faults that let it run, but not serve the clients.
	damaged    atomic.Int32 // Its disk is corrupt, so it may rightly exit.
	sealed     atomic.Bool  // It is starting, and still lacks the rules of a network fault.

	// servesBesideOthers means that it shares a volume with a broker, but is no standby for it. Fixed once Up has returned.
	servesBesideOthers bool
	restart            restartState
}

// A view is what Docker said of a container at one moment.
type view struct {
	container.InspectResponse
	taken time.Time
}

func (n *Node) inspect(ctx context.Context) (*view, error) {
	n.inspecting.Lock()
	defer n.inspecting.Unlock()
	result, err := n.stack.docker.ContainerInspect(ctx, n.id, moby.ContainerInspectOptions{})
	if err != nil {
		return nil, fmt.Errorf("inspect %s: %w", n.Name, err)
	}
	v := &view{result.Container, time.Now()}
	n.view.Store(v)
	return v, nil
}

func (v *view) String() string {
	switch {
	case v.State.OOMKilled && !v.State.Running:
		return "was killed for lack of memory"
	case v.State.Status == container.StateExited || v.State.Restarting:
		return fmt.Sprintf("exited with status %d", v.State.ExitCode)
	}
	return "is " + string(v.State.Status)
}

// Publishes reports whether the Compose file publishes or exposes a TCP port.
func (n *Node) Publishes(port int) bool {
	return slices.ContainsFunc(n.stack.model.Services[n.Name].Ports, func(p types.ServicePortConfig) bool {
		return int(p.Target) == port && p.Protocol == "tcp"
	})
}

func (n *Node) requirePort(port int) error {
	if !n.Publishes(port) {
		return fmt.Errorf("%s does not publish port %d; list it under ports or expose in the Compose file, or use the option Publish", n.Name, port)
	}
	return nil
}

// dialPort calls dial with the port's address on the current boot. Docker
// picks a new one at each start.
func dialPort[Conn any](ctx context.Context, n *Node, port int, dial func(addr string) (Conn, error)) (conn Conn, err error) {
	v := n.view.Load()
	if n.sealed.Load() {
		return conn, errors.New("the container is starting")
	}
	if addr, published := v.hostAddr(n.stack.host, port); published {
		conn, err = dial(addr)
	} else {
		err = fmt.Errorf("the container %s", v)
	}
	// The container may have crashed or been restarted without our doing.
	if err != nil && ctx.Err() == nil && !n.out.Load() && time.Since(n.view.Load().taken) > staleAfter {
		_, _ = n.inspect(ctx) // The dial's error is the one to report.
	}
	return conn, err
}

func (v *view) hostAddr(host string, port int) (addr string, published bool) {
	for declared, bindings := range v.NetworkSettings.Ports {
		if declared.String() == strconv.Itoa(port)+"/tcp" && len(bindings) > 0 {
			return net.JoinHostPort(host, bindings[0].HostPort), true
		}
	}
	return "", false
}
