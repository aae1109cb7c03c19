package scenarios

import (
	"strings"
	"sync"
	"testing"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// subtests share a stack, and run at once whatever -parallel says, since they mostly wait.
type subtests struct {
	t     *testing.T
	stack *harness.Stack
	sync.WaitGroup
}

func (s *subtests) run(name string, story func(*testing.T, *harness.Stack)) {
	s.Go(func() { s.t.Run(name, func(t *testing.T) { story(t, s.stack.For(t)) }) })
}

// runOverBoth runs a story over STOMP and over AMQP.
func (s *subtests) runOverBoth(name string, story func(*testing.T, *harness.Stack, client.Protocol)) {
	for _, protocol := range []client.Protocol{harness.STOMP, harness.AMQP} {
		s.run(name+"/"+protocol.Name(), func(t *testing.T, stack *harness.Stack) {
			if protocol == harness.AMQP {
				needsAMQP(t)
			}
			story(t, stack, protocol)
		})
	}
}

// ownName is a name for a destination that no other subtest uses.
func ownName(t *testing.T) string { return strings.NewReplacer("/", ".", "_", "-").Replace(t.Name()) }
