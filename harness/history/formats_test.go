package history

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

// After raising event.Version, run the tests once with -keep-sample and commit the new folder. The older
// samples stay as they are, and must go on reading the same.
var keepSample = flag.Bool("keep-sample", false, "save a sample history for a new format version")

func sampleDir(version int) string { return fmt.Sprintf("testdata/format-%d", version) }

func TestHistoryOfEachVersionReadsWhole(t *testing.T) {
	if *keepSample {
		assert.NilError(t, os.CopyFS(sampleDir(event.Version), fstest.MapFS{folder.History: {Data: []byte(recordEveryKind(t))}}))
	}
	want := []event.Event{
		{Kind: event.Start},
		{Kind: event.Stream, Stream: "s", SendTo: "/topic/a b", ReceiveFrom: "/queue/é", Fanout: true, Probe: true},
		{Kind: event.Exclusive, Nodes: []string{"a", "b"}},
		{Kind: event.Connect, Conn: 1, Stream: "s", Client: "c", Role: event.Consumer, Node: "a", Subscription: "x", Durable: true, Accepts: []string{"red", ""}},
		{Kind: event.Subscribed, Conn: 1},
		{Kind: event.Send, Conn: 1, Msg: 1, Sum: 2, NonPersistent: true, Priority: 3, Key: "red", TTL: 4, Delay: 5, Period: 6, Repeat: 7, Tx: 8, Stream: "t"},
		{Kind: event.Confirmed, Conn: 1},
		{Kind: event.Refused, Conn: 1, Msg: 2, Detail: "\"full\"\n9 end events=0 \\"},
		{Kind: event.Unknown, Conn: 1, Msg: 3},
		{Kind: event.Deliver, Conn: 1, Msg: 1, Sum: 2, Redelivered: true, Stream: "t"},
		{Kind: event.Foreign, Conn: 1, Detail: "k=v"},
		{Kind: event.Ack, Conn: 1, Msg: 1},
		{Kind: event.Acked, Conn: 1, Msg: 1},
		{Kind: event.Ack, Conn: 1, Msg: 1, Tx: 8},
		{Kind: event.Commit, Conn: 1, Tx: 8},
		{Kind: event.Committed, Conn: 1, Tx: 8},
		{Kind: event.RolledBack, Conn: 1, Tx: 9},
		{Kind: event.Close, Conn: 1, Detail: "EOF"},
		{Kind: event.Expired, Stream: "s", Msg: 1, Subscription: "x"},
		{Kind: event.DeadLettered, Stream: "s", Msg: 1},
		{Kind: event.Found, Stream: "s", Msg: 1, Node: "b"},
		{Kind: event.Fault, ID: 1, Fault: "kill", Nodes: []string{"a", "b"}},
		{Kind: event.Effect, ID: 1},
		{Kind: event.NoEffect, ID: 1, Detail: "error"},
		{Kind: event.Heal, ID: 1},
		{Kind: event.Period, ID: 1, Reason: event.Held, Stream: "s"},
		{Kind: event.PeriodEnd, ID: 1},
		{Kind: event.Drain, Stream: "s"},
		{Kind: event.Drained, Stream: "s", Quiet: 10},
		{Kind: event.DrainFailed, Stream: "s", Detail: "EOF"},
	}
	for version := 1; version <= event.Version; version++ {
		text, err := os.ReadFile(sampleDir(version) + "/" + folder.History)
		assert.NilError(t, err)
		events, err := parse(string(text))
		assert.NilError(t, err)
		if version == 2 {
			want = append(want,
				event.Event{Kind: event.Stream, Stream: "t", Service: true},
				event.Event{Kind: event.Cluster, Nodes: []string{"a", "b"}},
				event.Event{Kind: event.Connect, Conn: 2, Stream: "t", Client: "c", Role: event.Consumer, Node: "db", Prefetch: 11, Store: true},
				event.Event{Kind: event.Unprocessed, Stream: "t", Node: "app"},
				event.Event{Kind: event.Unavailable, Stream: "t", Nodes: []string{"a"}, Detail: "EOF"},
				event.Event{Kind: event.RestartFailed, Node: "a", Detail: "EOF"})
		}
		if version == 1 {
			assert.Equal(t, events[0].Wall, "2027-01-02T13:01:52.27224566Z")
			assert.Equal(t, events[len(events)-1].At.Nanoseconds(), int64(232082))
		}
		assert.Equal(t, len(events), len(want))
		for i, e := range events {
			e.At, e.Wall = 0, ""
			assert.Check(t, reflect.DeepEqual(e, want[i]), "version %d has %+v, not %+v", version, e, want[i])
		}
	}
}
