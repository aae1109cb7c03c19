package server_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/salvage"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

var keepSample = flag.Bool("keep-sample", false, "save a sample store for a new format version")

func samplePath(version int) string {
	return fmt.Sprintf("../../testdata/format-%d/store.zip", version)
}

// withoutSpares returns a store's files, less those that only hold space.
func withoutSpares(t *testing.T, dir string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, entry := range must(os.ReadDir(dir)) {
		if name := entry.Name(); !strings.HasPrefix(name, "spare-") && !strings.HasPrefix(name, "allocating-") {
			data, err := os.ReadFile(filepath.Join(dir, name))
			assert.NilError(t, err)
			files[name] = &fstest.MapFile{Data: data, Mode: 0o660}
		}
	}
	return files
}

func unpackSample(t *testing.T, version int) string {
	archive, err := zip.OpenReader(samplePath(version))
	assert.NilError(t, err, "see brokerimg/testdata/README.md")
	defer archive.Close()
	dir := t.TempDir()
	assert.NilError(t, os.CopyFS(dir, archive))
	return dir
}

func saveSample(t *testing.T, store fs.FS) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	assert.NilError(t, archive.AddFS(store))
	assert.NilError(t, archive.Close())
	path := samplePath(journal.FormatVersion)
	// CopyFS never overwrites, and a sample must stay as its version wrote it.
	assert.NilError(t, os.CopyFS(filepath.Dir(path), fstest.MapFS{filepath.Base(path): {Data: packed.Bytes()}}))
}

func TestStoreWrittenTodayOpensWhole(t *testing.T) {
	dir := writeSample(t)
	if *keepSample {
		saveSample(t, os.DirFS(dir))
	}
	assertHoldsSample(t, dir)
}

func TestStoreOfEachVersionOpensWhole(t *testing.T) {
	for version := 1; version <= journal.FormatVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) { assertHoldsSample(t, unpackSample(t, version)) })
	}
}

func TestSampleHasEveryTypeOfRecord(t *testing.T) {
	records := journaltest.Records{}
	store := must(standby.Await(t.Context(), standby.Options{Dir: unpackSample(t, 1)}, records))
	defer store.Close()
	types := map[byte]bool{}
	for _, meta := range records {
		types[meta[0]] = true
	}
	assert.DeepEqual(t, slices.Sorted(maps.Keys(types)), []byte{1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 15})
	assert.Equal(t, store.Epoch(), uint64(4))
}

// expectFrames reads MESSAGE frames, each described by its body and then the named headers that it has.
func expectFrames(t *testing.T, c *servertest.STOMP, headers []string, want ...string) {
	t.Helper()
	for _, description := range want {
		m := c.Receive()
		got := string(m.Body)
		for _, name := range headers {
			if value, found := m.Header.Contains(name); found {
				got += " " + name + ":" + value
			}
		}
		assert.Equal(t, got, description)
	}
}

func assertHoldsSample(t *testing.T, dir string) {
	b := servertest.Start(t, func(c *config.Config) { c.StoreDir = dir })
	waiting := map[string]int64{}
	for _, q := range b.Stats().Queues {
		waiting[strings.TrimSpace(q.Destination.String()+" "+q.Subscription)] = q.Messages
	}
	assert.DeepEqual(t, waiting, map[string]int64{
		"queue://stomp": 2, "queue://amqp": 1, "queue://openwire": 1, "queue://large": 1, "queue://acknowledged": 1,
		"queue://failed": 1, "queue://postponed": 1, "queue://rejected": 0, "queue://ActiveMQ.DLQ": 1,
		"topic://news all:daily": 2, "topic://news picky:daily": 1,
		"queue://jobs": 1, "queue://fired": 1, "queue://numbered": 3,
		"queue://inbound": 1, "queue://outbound": 2, "topic://abroad link west to far": 1,
	})
	assert.Equal(t, b.Stats().Jobs.Pending, 3)
	expect := func(queue string, headers []string, want ...string) {
		t.Helper()
		c := b.STOMP()
		c.Subscribe(queue)
		c.Send(queue, "last", "priority", "0")
		expectFrames(t, c, headers, want...)
		expectFrames(t, c, nil, "last")
	}
	deliveries := []string{"JMSXDeliveryCount"}

	expect("/queue/stomp", []string{"priority", "expires", "correlation-id", "reply-to", "type", "JMSXGroupID", "JMSXGroupSeq", "color", "redelivered"},
		"héllo priority:7 expires:7258118400000 correlation-id:c1 reply-to:/queue/replies type:greeting JMSXGroupID:g JMSXGroupSeq:2 color:red",
		"ordinary priority:4 expires:0")
	expect("/queue/large", nil, largeBody)
	assertNativeMessages(t, b)

	expect("/queue/acknowledged", deliveries, "held JMSXDeliveryCount:2")
	expect("/queue/failed", deliveries, "poison JMSXDeliveryCount:2")
	expect("/queue/postponed", nil)
	expect("/queue/ActiveMQ.DLQ", []string{"original-destination"}, "poison original-destination:/queue/rejected")
	expectFrames(t, subscribeDurably(b, "all", ""), deliveries, "red", "blue")
	expectFrames(t, subscribeDurably(b, "picky", "color = 'red'"), deliveries, "red")

	expect("/queue/jobs", nil, "series")
	expect("/queue/fired", nil, "fired")
	c := b.STOMP()
	c.Subscribe("/queue/browsed")
	c.Send("/topic/ActiveMQ.Scheduler.Management", "", "AMQ_SCHEDULER_ACTION", "BROWSE", "reply-to", "/queue/browsed")
	expectFrames(t, c, []string{"original-destination", "AMQ_SCHEDULED_REPEAT", "AMQ_SCHEDULED_CRON"},
		"series original-destination:/queue/jobs AMQ_SCHEDULED_REPEAT:2",
		"once original-destination:/queue/jobs",
		"cron original-destination:/topic/jobs AMQ_SCHEDULED_CRON:0 0 1 1 *")

	sendNumbered(t, b, 1, 2, 3, 4)
	expect("/queue/numbered", nil, "1", "2", "4", "3")

	expect("/queue/outbound", nil, "free")
	for _, color := range []string{"blue", "red"} {
		c.Send("/topic/abroad", color, "color", color)
	}
	far := linkFrom(t, b, 2)
	defer far.session.Close()
	far.transfer(41, "repeated")
	expect("/queue/inbound", nil, "arrived")
	for _, body := range []string{"pinned", "collected", "red"} {
		transfer := <-far.transfers
		assert.Equal(t, string(must(transfer.Message()).Body), body)
		far.forwarder.Answered(transfer.Number, nil)
		far.session.Flush()
	}
}

func assertNativeMessages(t *testing.T, b *servertest.Broker) {
	receiver := must(amqpSession(t, b).NewReceiver(t.Context(), "amqp", nil))
	got, want := must(receiver.Receive(t.Context(), nil)), amqpSample()
	assert.DeepEqual(t, got.Annotations, want.Annotations)
	assert.DeepEqual(t, got.Properties, want.Properties)
	assert.DeepEqual(t, got.ApplicationProperties, want.ApplicationProperties)
	assert.DeepEqual(t, got.Data, want.Data)

	client := must(openwire.Dial(t.Context(), b.Addr, openwire.Options{}))
	defer client.Close()
	deliveries := make(chan *openwire.Delivery, 1)
	info := openwire.ConsumerInfo{Destination: openwire.Destination{Kind: openwire.Queue, Name: "openwire"}, Prefetch: 1}
	assert.NilError(t, client.Subscribe(info, func(d *openwire.Delivery) { deliveries <- d }, nil))
	m := <-deliveries
	assert.Equal(t, m.Timestamp, int64(1234))
	assert.DeepEqual(t, must(m.Body(1<<20)).Entries, openWireSample())
	assert.DeepEqual(t, must(openwire.DecodeMap(nil, m.Properties)), openWireSample()[1:3])
}

func TestSalvageKeepsEveryTypeOfRecord(t *testing.T) {
	damaged, salvaged := unpackSample(t, 1), t.TempDir()
	segment := must(os.OpenFile(filepath.Join(damaged, "0000000003-0000000000.seg"), os.O_WRONLY, 0))
	must(segment.WriteAt(make([]byte, 60), 0)) // the header and the first frame, which hold no record
	assert.NilError(t, segment.Close())
	report, err := salvage.Copy(t.Context(), salvage.Store{FS: vfs.ReadOnly{}, Dir: damaged}, salvage.Store{FS: vfs.OS{}, Dir: salvaged})
	assert.NilError(t, err)
	assert.Equal(t, len(report.Damage), 2)
	assertHoldsSample(t, salvaged)
}
