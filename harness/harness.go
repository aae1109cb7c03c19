// Package harness tests whether a Compose stack of message brokers loses
// messages when its nodes fail.
//
//	stack := harness.Up(t, "compose.yaml")
//	pair := stack.Nodes("broker-a", "broker-b")
//	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP))
//
//	orders.AwaitConfirmed(100)
//	pair.Active().Kill()
//	orders.AwaitConfirmed(100)
//
//	orders.Verify(check.AtLeastOnce(), check.InOrder())
//
// Each stack is an isolated project, so tests may run in parallel, and it is
// removed however the test process ends. No call waits for ever. One that
// cannot do its job fails the test, so call them from the test's goroutine.
//
// The environment variable MQCHAOS_SEED fixes the random choices, MQCHAOS_OUT
// says where evidence goes, and MQCHAOS_KEEP=1 leaves a failed stack running.
package harness

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/mqchaos/mqchaos/harness/internal/project"
	"github.com/mqchaos/mqchaos/harness/internal/run"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A Stack is a running Compose project that belongs to one test.
type Stack struct {
	t   *witness
	run *run.Run
}

// Up starts a Compose file and returns when it is ready: every container passes
// its health check, and every broker, or one of its standby group, answers a
// protocol handshake. A container that crashes meanwhile fails the test at once,
// with its log.
func Up(t testing.TB, composeFile string, options ...StackOption) *Stack {
	t.Helper()
	config := stack.Config{Source: project.Source{Files: []string{composeFile}}}
	for _, option := range options {
		option.apply(&config)
	}
	settings, err := run.SettingsFromEnv(t.Name())
	must(t, err)
	settings.InTest, settings.Command = true, settings.TestCommand()
	r, err := run.New(t.Context(), settings, config)
	must(t, err)
	s := &Stack{&witness{TB: t}, r}
	t.Cleanup(s.close)
	must(s.t, r.Up(t.Context()))
	return s
}

func (s *Stack) close() {
	s.t.Helper()
	s.run.InTest = !s.t.Skipped() // A skipped test has shown nothing.
	kept, err := s.run.End(s.t.failure())
	if err != nil {
		s.t.Error(err)
	}
	if s.t.Failed() {
		s.t.Logf("seed %d; report, history and logs in %s", s.run.Seed, s.run.Dir)
	}
	if kept {
		s.t.Logf("the stack is still up; remove it with: mqchaos clean %s", s.run.Project)
	}
}

// For returns the same stack for use in a subtest, which its calls then fail.
func (s *Stack) For(t testing.TB) *Stack { return &Stack{&witness{TB: t, parent: s.t}, s.run} }

// Node returns a service's container.
func (s *Stack) Node(service string) *Node {
	s.t.Helper()
	node, err := s.run.Node(service)
	must(s.t, err)
	return &Node{s.t, node}
}

// Nodes returns the services' containers as a group.
func (s *Stack) Nodes(services ...string) Group {
	s.t.Helper()
	nodes, err := s.run.Group(services...)
	must(s.t, err)
	return Group{s.t, nodes}
}

// Addr returns a loopback "host:port" for your own clients, which leads to a
// service's container port and stays the same when the service restarts. The
// Compose file must list the port under ports or expose.
func (s *Stack) Addr(service string, port int) string {
	s.t.Helper()
	addr, err := s.Node(service).node.Addr(port)
	must(s.t, err)
	return addr
}

// Rand returns the run's source of random choices, which MQCHAOS_SEED fixes.
// It is not safe for concurrent use.
func (s *Stack) Rand() *rand.Rand { return s.run.Rand }

// Project returns the Compose project's name, which is unique to this stack.
func (s *Stack) Project() string { return s.run.Project }

// Dir returns the evidence folder.
func (s *Stack) Dir() string { return s.run.Dir }

// AssertNoCrashes fails the test if a node has exited although no fault ended it.
func (s *Stack) AssertNoCrashes() {
	s.t.Helper()
	must(s.t, s.run.Crashes(context.Background())) // Works in t.Cleanup too.
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
