package harness

import (
	"testing"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// An Injection is a fault in force.
type Injection struct {
	t         testing.TB
	injection *stack.Injection
}

// Inject makes a fault, and returns once it is seen to take effect. It lasts,
// through any restart of its nodes, until it is healed or traffic is verified.
func (s *Stack) Inject(f fault.Fault) *Injection {
	s.t.Helper()
	if f.Kind == fault.KindCorrupt && f.Seed == 0 {
		f.Seed = s.run.Rand.Uint64()
	}
	injection, err := s.run.Inject(s.t.Context(), f)
	must(s.t, err)
	if injection.Detail != "" {
		s.t.Logf("%v: %s", f, injection.Detail)
	}
	return &Injection{s.t, injection}
}

// Heal undoes the fault. A second call does nothing.
func (i *Injection) Heal() { i.t.Helper(); must(i.t, i.injection.Heal(i.t.Context())) }
