package harness_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	moby "github.com/moby/moby/client"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/engine"
)

const (
	childImageVariable  = "MQCHAOS_TEST_CHILD_IMAGE"
	childStallsVariable = "MQCHAOS_TEST_CHILD_STALLS"
	childIsReady        = "the stack is up"
)

// TestMain makes this executable a test process with a single test when it is
// run as a child.
func TestMain(m *testing.M) {
	if os.Getenv(childImageVariable) == "" {
		// A background job ignores SIGINT, and children inherit that. They do not
		// inherit a handler, so one that does nothing lets Ctrl+C reach them.
		if signal.Ignored(os.Interrupt) {
			signal.Notify(make(chan os.Signal, 1), os.Interrupt)
		}
		os.Exit(m.Run())
	}
	matchAll := func(_, _ string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "Child", F: childTest}}, nil, nil)
}

// childTest leaves a stack in an awkward state, and ends as it is told.
func childTest(t *testing.T) {
	var kinds []fault.Kind
	if os.Getenv(childStallsVariable) != "" {
		kinds = append(kinds, fault.KindDiskStall)
	}
	stack := up(t, pairFile, harness.Faults(kinds...))
	pair := stack.Nodes("broker-a", "broker-b")
	stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP)).AwaitConfirmed(1)
	if active := pair.Active(); len(kinds) == 0 {
		active.Pause()
	} else {
		stack.Inject(fault.DiskStall(active.Name()))
		stack.Inject(fault.Partition(active.Name()))
	}
	fmt.Println(childIsReady)

	switch order, _ := io.ReadAll(os.Stdin); string(order) {
	case "fail":
		t.Fatal("as ordered")
	case "panic":
		go panic("as ordered") // Off the test's goroutine, no t.Cleanup runs.
		select {}
	}
}

// A child is a test process that the test may kill.
type child struct {
	t       *testing.T
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.Reader
	temp    string
	project string
}

func startChild(t *testing.T, env ...string) *child {
	image, err := buildImage()
	assert.NilError(t, err)
	self, err := os.Executable()
	assert.NilError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	c := &child{t: t, cmd: exec.CommandContext(ctx, self), temp: t.TempDir()}
	c.cmd.Env = append(os.Environ(), childImageVariable+"="+image,
		"TMPDIR="+c.temp, "MQCHAOS_OUT="+t.TempDir(), "MQCHAOS_KEEP=")
	c.cmd.Env = append(c.cmd.Env, env...)
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.stdin, err = c.cmd.StdinPipe()
	assert.NilError(t, err)
	c.stdout, err = c.cmd.StdoutPipe()
	assert.NilError(t, err)
	assert.NilError(t, c.cmd.Start())

	// The watchdog's directory gives the project's name away before anything is created.
	c.await("the child to begin a project", func() bool {
		dirs := c.tempFiles()
		if len(dirs) > 0 {
			name := filepath.Base(dirs[0])
			c.project = name[:strings.LastIndex(name, "-")]
		}
		return len(dirs) > 0
	})
	t.Cleanup(func() { assert.Check(t, watchdog.Sweep(context.Background(), c.project)) })
	return c
}

func (c *child) await(what string, holds func() bool) {
	c.t.Helper()
	poll.WaitOn(c.t, func(poll.LogT) poll.Result {
		if holds() {
			return poll.Success()
		}
		return poll.Continue("waiting for %s", what)
	}, poll.WithTimeout(2*time.Minute), poll.WithDelay(20*time.Millisecond))
}

func (c *child) awaitReady() {
	var output []string
	for lines := bufio.NewScanner(c.stdout); lines.Scan(); output = append(output, lines.Text()) {
		if lines.Text() == childIsReady {
			assert.Equal(c.t, c.resources(), pairResources)
			return
		}
	}
	c.t.Fatalf("the child ended early:\n%s", strings.Join(output, "\n"))
}

func (c *child) order(order string) {
	_, err := io.WriteString(c.stdin, order)
	assert.NilError(c.t, err)
	c.stdin.Close()
}

// signal reaches the child's whole process group, as a terminal's or a CI runner's would.
func (c *child) signal(sig syscall.Signal) {
	assert.NilError(c.t, syscall.Kill(-c.cmd.Process.Pid, sig))
}

func (c *child) tempFiles() []string {
	files, err := filepath.Glob(filepath.Join(c.temp, "mqchaos-*"))
	assert.NilError(c.t, err)
	return files
}

type resources struct{ containers, networks, volumes int }

var pairResources = resources{containers: 2, networks: 1, volumes: 1}

// resources goes by name, so as not to share the watchdog's trust in labels.
func (c *child) resources() resources {
	docker, err := engine.Client()
	assert.NilError(c.t, err)
	ctx, named := c.t.Context(), moby.Filters{}.Add("name", c.project)
	containers, err := docker.ContainerList(ctx, moby.ContainerListOptions{All: true, Filters: named})
	assert.NilError(c.t, err)
	networks, err := docker.NetworkList(ctx, moby.NetworkListOptions{Filters: named})
	assert.NilError(c.t, err)
	volumes, err := docker.VolumeList(ctx, moby.VolumeListOptions{Filters: named})
	assert.NilError(c.t, err)
	return resources{len(containers.Items), len(networks.Items), len(volumes.Items)}
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	bystander := up(t, pairFile)
	for name, ending := range map[string]struct {
		end    func(*child)
		status string
	}{
		"pass":    {func(c *child) { c.awaitReady(); c.order("pass") }, "exit status 0"},
		"failure": {func(c *child) { c.awaitReady(); c.order("fail") }, "exit status 1"},
		"panic":   {func(c *child) { c.awaitReady(); c.order("panic") }, "exit status 2"},
		"Ctrl+C":  {func(c *child) { c.awaitReady(); c.signal(syscall.SIGINT) }, "signal: interrupt"},
		"SIGKILL": {func(c *child) { c.awaitReady(); c.signal(syscall.SIGKILL) }, "signal: killed"},
		"SIGKILL during Up": {func(c *child) {
			c.await("the first resource", func() bool { return c.resources() != resources{} })
			c.signal(syscall.SIGKILL)
		}, "signal: killed"},
	} {
		t.Run(name, func(t *testing.T) {
			c := startChild(t)
			ending.end(c)
			_ = c.cmd.Wait() // The status is checked next.
			assert.Equal(t, c.cmd.ProcessState.String(), ending.status)
			c.await("the clean-up", func() bool { return c.resources() == resources{} && len(c.tempFiles()) == 0 })
		})
	}
	bystander.AssertNoCrashes()
	bystander.Nodes("broker-a", "broker-b").Active()
}

func TestKeepLeavesOnlyAFailedStackUp(t *testing.T) {
	t.Parallel()
	for order, want := range map[string]resources{"fail": pairResources, "pass": {}} {
		t.Run(order, func(t *testing.T) {
			c := startChild(t, "MQCHAOS_KEEP=1")
			c.awaitReady()
			c.order(order)
			_ = c.cmd.Wait() // It fails when told to.
			assert.Equal(t, c.resources(), want)
		})
	}
}
