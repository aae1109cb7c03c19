package history

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

func readAll(in io.Reader) (events []event.Event, err error) {
	for e, err := range event.NewReader(in).All {
		if err != nil {
			return nil, err
		}
		events = append(events, *e)
	}
	return events, nil
}

func parse(text string) ([]event.Event, error) { return readAll(strings.NewReader(text)) }

func create(t testing.TB) (*Recorder, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), folder.History)
	rec, err := Create(path)
	assert.NilError(t, err)
	t.Cleanup(func() { assert.Check(t, rec.Close()) })
	return rec, path
}

// recordEveryKind returns the text of a history in which every field is used.
func recordEveryKind(t testing.TB) string {
	rec, path := create(t)
	rec.Stream(Stream{Name: "s", SendTo: "/topic/a b", ReceiveFrom: "/queue/é", Fanout: true, Probe: true})
	rec.Exclusive("a", "b")
	c := rec.Connect(Client{Stream: "s", Name: "c", Role: Consumer, Node: "a", Subscription: "x", Durable: true, Accepts: []string{"red", ""}})
	c.Subscribed()
	c.Send(Message{ID: 1, Sum: 2, NonPersistent: true, Priority: 3, Key: "red", TTL: 4, Delay: 5, Period: 6, Repeat: 7, Tx: 8, Stream: "t"})
	c.Confirmed(0)
	c.Refused(2, errors.New("\"full\"\n9 end events=0 \\"))
	c.Unknown(3, nil)
	c.Deliver(Delivery{ID: 1, Sum: 2, Redelivered: true, Stream: "t"})
	c.Foreign("k=v")
	c.Ack(1)
	c.Acked(1)
	c.AckIn(8, 1)
	c.Commit(8)
	c.Committed(8)
	c.RolledBack(9)
	c.Close(io.EOF)
	rec.Expired("s", "x", 1)
	rec.DeadLettered("s", "", 1)
	rec.Found("s", 1, "b")
	f := rec.Fault("kill", "a", "b")
	f.TookEffect()
	f.NoEffect(errors.New(""))
	f.Healed()
	rec.Period(Held, "s").End()
	rec.Drain("s")
	rec.Drained("s", 10)
	rec.DrainFailed("s", io.EOF)
	rec.Stream(Stream{Name: "t", Service: true})
	rec.Cluster("a", "b")
	rec.Connect(Client{Stream: "t", Name: "c", Role: Consumer, Node: "db", Prefetch: 11, Store: true})
	rec.Unprocessed("t", "app", 0)
	rec.Unavailable("t", io.EOF, "a")
	rec.RestartFailed("a", io.EOF)
	assert.NilError(t, rec.Close())
	text, err := os.ReadFile(path)
	assert.NilError(t, err)
	return string(text)
}

func TestRecorderWritesTheDocumentedFormat(t *testing.T) {
	lines := strings.SplitAfter(recordEveryKind(t), "\n")
	assert.Equal(t, lines[0], "mqchaos-history 2\n")
	var got strings.Builder
	for _, line := range lines[2:] {
		_, unstamped, _ := strings.Cut(line, " ")
		got.WriteString(unstamped)
	}
	assert.Equal(t, got.String(), `stream stream=s send-to="/topic/a b" receive-from="/queue/é" fanout=true probe=true
exclusive node=a node=b
connect conn=1 stream=s client=c role=consumer node=a subscription=x durable=true accept=red accept=""
subscribed conn=1
send conn=1 msg=1 sum=2 tx=8 stream=t non-persistent=true priority=3 key=red ttl=4 delay=5 period=6 repeat=7
confirmed conn=1 msg=0
refused conn=1 msg=2 detail="\"full\"\n9 end events=0 \\"
unknown conn=1 msg=3
deliver conn=1 msg=1 sum=2 stream=t redelivered=true
foreign conn=1 detail=k=v
ack conn=1 msg=1
acked conn=1 msg=1
ack conn=1 msg=1 tx=8
commit conn=1 tx=8
committed conn=1 tx=8
rolled-back conn=1 tx=9
close conn=1 detail=EOF
expired stream=s msg=1 subscription=x
dead-lettered stream=s msg=1
found stream=s msg=1 node=b
fault id=1 kind=kill node=a node=b
effect id=1
no-effect id=1 detail=error
heal id=1
period id=1 reason=held stream=s
period-end id=1
drain stream=s
drained stream=s quiet=10
drain-failed stream=s detail=EOF
stream stream=t service=true
cluster node=a node=b
connect conn=2 stream=t client=c role=consumer node=db prefetch=11 store=true
unprocessed stream=t node=app count=0
unavailable stream=t node=a detail=EOF
restart-failed node=a detail=EOF
end events=36
`)
}

func rewrite(t testing.TB, events []event.Event) string {
	var out strings.Builder
	w := event.NewWriter(&out)
	for _, e := range events {
		w.Write(e)
	}
	assert.NilError(t, w.Close())
	return out.String()
}

func TestReadingLosesNothing(t *testing.T) {
	text := recordEveryKind(t)
	events, err := parse(text)
	assert.NilError(t, err)
	assert.Equal(t, rewrite(t, events), text)
}

func TestEveryTruncationIsAnError(t *testing.T) {
	text := strings.TrimSuffix(recordEveryKind(t), "\n")
	for n := range len(text) {
		_, err := parse(text[:n])
		var lineErr *event.LineError
		assert.Assert(t, errors.As(err, &lineErr), "cut after %q", text[:n])
	}
}

func TestSnapshotsAreWholeWhileManyGoroutinesRecord(t *testing.T) {
	const writers, each = 4, 2000
	rec, _ := create(t)
	count := func() int {
		snapshot, err := rec.Snapshot()
		assert.NilError(t, err)
		events, err := readAll(snapshot)
		assert.NilError(t, err)
		return len(events)
	}
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			conn := rec.Connect(Client{Stream: "s", Name: "p", Role: Producer, Node: "a"})
			for id := range uint64(each) {
				conn.Send(Message{ID: id})
			}
		})
	}
	for range 5 {
		count()
	}
	group.Wait()
	assert.Equal(t, count(), 1+writers*(1+each))
}

func TestAFailedWriteIsReported(t *testing.T) {
	rec, err := Create(filepath.Join(t.TempDir(), folder.History))
	assert.NilError(t, err)
	assert.NilError(t, rec.file.Close())
	_, err = rec.Snapshot()
	assert.ErrorIs(t, err, os.ErrClosed)
	assert.ErrorIs(t, rec.Close(), os.ErrClosed)
}

func TestChecksumSeesAMovedBoundary(t *testing.T) {
	assert.Assert(t, Checksum([]byte("ab"), []byte("c")) != Checksum([]byte("a"), []byte("bc")))
	assert.Assert(t, Checksum() != 0)
}

func FuzzWhatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	f.Add(recordEveryKind(f))
	f.Fuzz(func(t *testing.T, text string) {
		if events, err := parse(text); err == nil && len(text) < 8<<10 {
			again, err := parse(rewrite(t, events))
			assert.NilError(t, err)
			assert.Equal(t, len(again), len(events))
			assert.Equal(t, rewrite(t, again), rewrite(t, events))
		}
	})
}

// BenchmarkRecord times the five events of one message.
func BenchmarkRecord(b *testing.B) {
	rec, _ := create(b)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		conn := rec.Connect(Client{Stream: "s", Name: "p", Role: Producer, Node: "a"})
		for id := uint64(0); pb.Next(); id++ {
			conn.Send(Message{ID: id, Sum: 1 << 31})
			conn.Confirmed(id)
			conn.Deliver(Delivery{ID: id, Sum: 1 << 31})
			conn.Ack(id)
			conn.Acked(id)
		}
	})
}
