package harness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// These tests watch faults from inside containers that are no brokers.

// Each node logs the datagrams that reach it, and exits when one says so.
const listeners = `
x-node: &node
  image: ${IMAGE}
  healthcheck: {disable: true}
  restart: on-failure
  entrypoint:
    - perl
    - -MIO::Socket::INET
    - -e
    - $$|=1; $$s=IO::Socket::INET->new(LocalPort=>7000, Proto=>"udp"); print "listening\n"; while ($$s->recv($$m, 99)) { exit 1 if $$m =~ /exit/; print $$m }
services:
  a: {<<: *node, volumes: ["data:/data"]}
  b: *node
  c: *node
volumes: {data: {}}
`

type mesh struct {
	*harness.Stack
	t     *testing.T
	round int
}

func upMesh(t *testing.T, options ...harness.StackOption) *mesh {
	image, err := images.Redis(t.Context()) // For its Debian base.
	assert.NilError(t, err)
	m := &mesh{Stack: harness.Up(t, composeFile(t, listeners), append(options, harness.Env("IMAGE", image))...), t: t}
	for _, name := range []string{"a", "b", "c"} {
		m.Node(name).AwaitLog("listening")
	}
	return m
}

// reachable sends a datagram each way between the nodes, and returns those that
// arrived, as in "ab" for a to b. Each node then writes to itself, behind them.
func (m *mesh) reachable() string {
	m.round++
	names := []string{"a", "b", "c"}
	for _, from := range names {
		m.Node(from).Exec("bash", "-c", fmt.Sprintf("for to in a b c; do echo %d:%s$to >/dev/udp/$to/7000; done; true", m.round, from))
	}
	var arrived []string
	for _, to := range names {
		end := fmt.Sprintf("%d:end", m.round)
		m.Node(to).Exec("bash", "-c", "echo "+end+" >/dev/udp/127.0.0.1/7000")
		m.Node(to).AwaitLog(end)
		log := m.Node(to).Log()
		for _, from := range names {
			if from != to && strings.Contains(log, fmt.Sprintf("%d:%s%s", m.round, from, to)) {
				arrived = append(arrived, from+to)
			}
		}
	}
	return strings.Join(arrived, " ")
}

func TestPartitionsCutExactlyTheirLinks(t *testing.T) {
	t.Parallel()
	m := upMesh(t)
	oneWay := m.Inject(fault.Partition("a").To("b").OneWay())
	assert.Equal(t, m.reachable(), "ba ca cb ac bc")

	groups := m.Inject(fault.Partition("a", "b").From("c"))
	assert.Equal(t, m.reachable(), "ba")
	oneWay.Heal()
	assert.Equal(t, m.reachable(), "ba ab")

	// Started in this order, the two swap addresses on most engines.
	m.Nodes("b", "c").Kill()
	for _, name := range []string{"c", "b"} {
		m.Node(name).Start()
		m.Node(name).AwaitLog("listening")
	}
	assert.Equal(t, m.reachable(), "ba ab")

	groups.Heal()
	assert.Equal(t, m.reachable(), "ba ca ab cb ac bc")
}

func TestAPartitionOutlastsRestartPolicies(t *testing.T) {
	t.Parallel()
	m := upMesh(t)
	m.Inject(fault.Partition("a").From("b"))
	for _, name := range []string{"a", "b"} { // Both ends, so that no rule is left.
		node := m.Node(name)
		m.Node("c").Exec("bash", "-c", "echo exit >/dev/udp/"+name+"/7000")
		node.AwaitLog("listening\nlistening")
	}
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if got := m.reachable(); got != "ca cb ac bc" {
			return poll.Continue("these are open: %s", got)
		}
		return poll.Success()
	}, poll.WithTimeout(2*time.Minute))
}

func TestPowerLossTakesWhatAKillLeaves(t *testing.T) {
	t.Parallel()
	m := upMesh(t, harness.Faults(fault.KindPowerLoss))
	a := m.Node("a")
	const write, read = "echo synced >/data/1; sync /data/1 /data; echo cached >/data/2", "cat /data/*"
	a.Exec("bash", "-c", write)
	m.Inject(fault.Kill("a")).Heal()
	assert.Equal(t, a.Exec("bash", "-c", read), "synced\ncached\n")

	a.Exec("bash", "-c", "rm /data/*; "+write)
	m.Inject(fault.PowerLoss("a")).Heal()
	assert.Equal(t, a.Exec("bash", "-c", read), "synced\n")
}

func TestADiskStaysFullThroughAPowerLoss(t *testing.T) {
	t.Parallel()
	m := upMesh(t, harness.Faults(fault.KindDiskFull))
	write := func() string { return m.Node("a").Exec("bash", "-c", "head -c 1M /dev/zero 2>&1 >/data/file; true") }
	full := m.Inject(fault.DiskFull("a"))
	m.Inject(fault.PowerLoss("a")).Heal()
	assert.Assert(t, strings.Contains(write(), "No space left"))
	full.Heal()
	assert.Equal(t, write(), "")
}
