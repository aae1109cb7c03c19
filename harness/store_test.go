package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// No service mounts a volume at its store. The one called lazy speaks enough STOMP to store a message.
const undeclaredStores = `
x-node: &node
  image: stores
  healthcheck: {disable: true}
services:
  volume:
    <<: *node
    scale: 2
    command: [sleep, infinity]
    build:
      dockerfile_inline: |
        FROM ${IMAGE}
        USER root
        RUN install -d -o redis -m 700 /volume && for f in /volume/journal /data/journal /journal; do echo image >$$f; chown redis $$f; done
        VOLUME /volume
        USER redis
        ENTRYPOINT []
  layer:
    <<: *node
    depends_on: [volume]
    volumes: ["/etc/broker", "/var/log/broker"]
    command: [sh, -c, "echo boot >/data/index; exec sleep infinity"]
  root:
    <<: *node
    depends_on: [volume]
    command: [sh, -c, "touch /journal; exec sleep infinity"]
  lazy:
    image: ${IMAGE}
    healthcheck: {disable: true}
    ports: ["61613"]
    entrypoint:
      - perl
      - -MIO::Socket::INET
      - -e
      - |
        $$/ = "\0";
        $$server = IO::Socket::INET->new(LocalPort => 61613, Listen => 9, ReuseAddr => 1);
        while ($$client = $$server->accept) {
          while (<$$client>) {
            if (/^SEND/m) { open JOURNAL, ">>/data/journal"; syswrite JOURNAL, $$_ }
            print $$client /^receipt:(.*)/m ? "RECEIPT\nreceipt-id:$$1\n\n\0" : "CONNECTED\nversion:1.2\n\n\0";
          }
        }
  stateless:
    image: ${IMAGE}
    healthcheck: {disable: true}
    entrypoint: [sh, -c, "date >/data/service.log; echo 1 >/data/service.pid; exec sleep infinity"]
`

func TestPowerLossReachesUndeclaredStores(t *testing.T) {
	t.Parallel()
	image, err := images.Redis(t.Context()) // For its Debian base and its user.
	assert.NilError(t, err)
	s := &spy{TB: t}
	stack := harness.Up(s, composeFile(t, undeclaredStores), harness.Env("IMAGE", image), harness.Faults(fault.KindPowerLoss))

	journals := map[string]string{"volume-1": "/volume/journal", "volume-2": "/volume/journal", "layer": "/data/journal", "root": "/journal", "lazy": "/data/journal"}
	for name, journal := range journals {
		stack.Node(name).Exec("sh", "-c", fmt.Sprintf("echo synced >>%[1]s; sync %[1]s; echo cached >>%[1]s", journal))
	}
	stack.Inject(fault.PowerLoss("volume-1", "layer", "root", "lazy")).Heal()

	for name, expected := range map[string]string{
		"volume-1": "image\nsynced\n",
		"volume-2": "image\nsynced\ncached\n", // A replica has a disk of its own.
		"layer":    "image\nsynced\n",
		"root":     "image\nsynced\n",
		"lazy":     "synced\n", // Without the trial message.
	} {
		actual := stack.Node(name).Exec("sh", "-c", fmt.Sprintf("stat -Lc %%U %[1]s; cat %[1]s", journals[name]))
		assert.Check(t, cmp.Equal(actual, "redis\n"+expected), name)
	}
	assert.Equal(t, stack.Node("volume-1").Exec("stat", "-c", "%U %a", "/volume"), "redis 700\n")
	s.assertFails(func() { stack.Inject(fault.PowerLoss("stateless")) }, "stateless has no writable volume")
}

func TestDiskFaultWithoutTrafficWritesHasNoEffect(t *testing.T) {
	t.Parallel()
	var evidence string
	t.Cleanup(func() { // Runs after the stack's own.
		history, err := os.ReadFile(filepath.Join(evidence, "history.log"))
		assert.NilError(t, err)
		assert.Equal(t, strings.Count(string(history), "no-effect"), 1)
	})
	s := &spy{TB: t}
	stack := up(s, composeFile(t, `services:
  layer: {image: "${BROKER_IMAGE}", ports: ["61613"]}
  tmpfs: {image: "${BROKER_IMAGE}", ports: ["61613"], tmpfs: ["/opt/apache-activemq/data:uid=65532"], volumes: [/var/log]}`),
		harness.Faults(fault.KindPowerLoss))
	evidence = stack.Dir()

	onDisk := ordersOn(stack, stack.Nodes("layer"))
	onDisk.AwaitConfirmed(50)
	stack.Inject(fault.PowerLoss("layer")).Heal()
	onDisk.AwaitConfirmed(50)
	onDisk.Verify(check.AtLeastOnce())

	inMemory := stack.Traffic(harness.Queue("payments"), harness.Via(stack.Nodes("tmpfs"), harness.STOMP))
	inMemory.AwaitConfirmed(50)
	s.assertFails(func() { stack.Inject(fault.PowerLoss("tmpfs")) }, "tmpfs wrote no data to /var/log")
	s.assertFails(func() { inMemory.Verify(check.AtLeastOnce()) }, "inconclusive", "wrote no data")
}
