package harness_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/fs"

	"github.com/mqchaos/mqchaos/brokerimg"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

const pairFile = "../compose/failover/compose.yaml"

var buildImage = sync.OnceValues(func() (string, error) {
	if image := os.Getenv(childImageVariable); image != "" {
		return image, nil
	}
	return brokerimg.Build(context.Background())
})

func up(t testing.TB, composeFile string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	image, err := buildImage()
	assert.NilError(t, err)
	return harness.Up(t, composeFile, append(options, harness.Env("BROKER_IMAGE", image))...)
}

func composeFile(t *testing.T, yaml string) string {
	return fs.NewDir(t, "compose", fs.WithFile("compose.yaml", yaml)).Join("compose.yaml")
}

// single is one broker with the image's own configuration.
func single(t *testing.T) string {
	return composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}", container_name: fixed, ports: ["61613:61613"], volumes: [/opt/apache-activemq/data]}}}`)
}

// spy is a test whose failure is caught instead of reported.
type spy struct {
	testing.TB
	failure string
}

func (s *spy) Fatal(args ...any) {
	s.failure = fmt.Sprint(args...)
	runtime.Goexit()
}

func (s *spy) Fatalf(format string, args ...any) { s.Fatal(fmt.Sprintf(format, args...)) }

// assertFails runs a step that must fail the test with all of the given words.
func (s *spy) assertFails(step func(), words ...string) {
	s.Helper()
	s.failure = ""
	var done sync.WaitGroup
	done.Go(step)
	done.Wait()
	for _, word := range words {
		assert.Check(s.TB, cmp.Contains(s.failure, word))
	}
}

func TestCrashDuringStartUpFailsWithItsLog(t *testing.T) {
	t.Parallel()
	const crasher = `bad: {image: "${BROKER_IMAGE}", command: [serve, --config, /no-such-file.xml]}`
	for name, neighbour := range map[string]string{
		"beside a broker": `good: {image: "${BROKER_IMAGE}", ports: ["61613"]}`,
		"as a dependency": `good: {image: "${BROKER_IMAGE}", depends_on: {bad: {condition: service_healthy}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file, s := composeFile(t, "{services: {"+crasher+", "+neighbour+"}}"), &spy{TB: t}
			// With an hour's patience, only noticing the crash can end this in time.
			s.assertFails(func() { up(s, file, harness.Patience(time.Hour)) }, "bad exited with status", "no-such-file.xml")
		})
	}
}

func TestAnOpenPortIsNotReadiness(t *testing.T) {
	t.Parallel()
	// The admin port accepts connections, but speaks HTTP.
	file := composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}", ports: ["8161"], healthcheck: {disable: true}}}}`)
	s := &spy{TB: t}
	s.assertFails(func() { up(s, file, harness.Port(harness.STOMP, 8161), harness.Patience(5*time.Second)) }, "no node serves", "stomp handshake")
}

// The spare never answers on the port that it is said to serve, so the stack is ready only if it may stand by.
func TestOptionsShapeAStack(t *testing.T) {
	t.Parallel()
	dir := fs.NewDir(t, "team", fs.WithFile("ci.env", "PORT=61616\n"), fs.WithFile("compose.yaml", `services:
  main: {image: "${BROKER_IMAGE}", ports: ["${PORT:?}"]}
  spare: {image: "${BROKER_IMAGE}", ports: ["8161"], profiles: [redundant]}`))
	stack := up(t, dir.Join("compose.yaml"), harness.EnvFile(dir.Join("ci.env")), harness.Profiles("redundant"),
		harness.Serves(harness.STOMP, 61616, "main"), harness.Serves(harness.STOMP, 8161, "spare"), harness.Standbys("main", "spare"))

	orders := ordersOn(stack, stack.Nodes("main", "spare"), harness.Messages(5))
	assert.Equal(t, orders.Verify(check.NoFaults()).Counts.Delivered, 5)
}

func TestOneFileRunsTwiceSideBySide(t *testing.T) {
	t.Parallel()
	file := single(t)
	first, second := up(t, file), up(t, file)
	first.Node("broker").Kill()
	assert.Equal(t, second.Nodes("broker").Active().Name(), "broker")
}

func TestAddrAndLogFollowTheCurrentBoot(t *testing.T) {
	t.Parallel()
	var evidence string
	t.Cleanup(func() { // Runs after the stack's own.
		log, err := os.ReadFile(filepath.Join(evidence, "logs", "broker.log"))
		assert.NilError(t, err)
		assert.Equal(t, strings.Count(string(log), "now active"), 2, "the evidence has the log of every boot")
	})
	stack := up(t, single(t))
	evidence = stack.Dir()
	broker, addr := stack.Node("broker"), stack.Addr("broker", 61613)
	handshake := func() error {
		conn, err := client.Dial(t.Context(), client.STOMP, addr, client.Options{Timeout: time.Minute})
		if err == nil {
			conn.Close()
		}
		return err
	}
	host, _, err := net.SplitHostPort(addr)
	assert.NilError(t, err)
	assert.Assert(t, net.ParseIP(host).IsLoopback())
	assert.NilError(t, handshake())

	broker.Kill()
	assert.ErrorContains(t, handshake(), "handshake")

	broker.Start()
	broker.AwaitLog("now active")
	stack.Nodes("broker").Active()
	assert.NilError(t, handshake())
	assert.Equal(t, strings.Count(broker.Log(), "now active"), 1)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	stack := up(s, single(t))
	broker, via := stack.Node("broker"), harness.Via(stack.Nodes("broker"), harness.STOMP)
	orders := harness.Queue("orders")

	s.assertFails(func() { stack.Node("borker") }, `no service is called "borker"; the stack has broker`)
	s.assertFails(func() { stack.Addr("broker", 5672) }, "broker does not publish port 5672")
	s.assertFails(func() { stack.Traffic(orders) }, "use Via")
	s.assertFails(func() { stack.Traffic(orders, via, harness.InFlight(0)) }, "sends in flight is 0")
	s.assertFails(func() { stack.Traffic(orders, via); stack.Traffic(orders, via) }, `already has traffic called "orders"`)
	s.assertFails(func() { broker.DeleteFile("/mqbroker") }, "not on a volume")
	s.assertFails(func() { broker.DeleteFile("/opt/apache-activemq/data/absent") }, "no such file")
	s.assertFails(func() { broker.KillOnWrite("/opt/apache-activemq/data", 1) }, "needs init: true")
	s.assertFails(broker.Start, "start broker: it is running")
	s.assertFails(broker.Resume, "resume broker: it is not paused")
	broker.Pause()
	s.assertFails(broker.Pause, "pause broker: it is paused")
	broker.Kill()
	s.assertFails(broker.Kill, "kill broker: it exited with status 137")
}
