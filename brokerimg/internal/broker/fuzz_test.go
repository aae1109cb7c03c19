package broker

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

// A record is refused, or putting it twice is as putting it once and deleting it leaves no message.
func FuzzRecord(f *testing.F) {
	topic := message.NewTopic("t")
	job := scheduler.Job{ID: "j", Destination: topic, Due: 1}
	for _, meta := range [][]byte{
		message.NewQueue("q").Append([]byte{queueRecord, 0}),
		append(fields.AppendText(append(topic.Append([]byte{subscriptionRecord, 0}), 1, 'c', 1, 'n'), "a = 1"), 0, 0),
		{contentRecord},
		{entryRecord, byte(stored), 4, 0, 100, 1, 1, 1, 7},
		job.Append([]byte{jobRecord}),
		{finishedRecord, 1, 'j', 1},
		(&link{demands: []Demand{{Destination: topic, Durable: true}}}).appendRecord(nil),
		append(topic.Append([]byte{conduitRecord, 0}), 3),
		{pinRecord, 1, 2, 0, 1, 'b'},
		{receiptRecord, 1},
		(&producer{taken: runs{{1, 5}}}).appendRecord(nil),
	} {
		assert.NilError(f, NewRecovery().Put(looseKey(2), meta))
		f.Add(meta)
	}
	f.Fuzz(func(t *testing.T, meta []byte) {
		r, key := NewRecovery(), journal.Key{Table: 1, ID: 2}
		var err error
		fuzztest.AssertFrugal(t, len(meta), 0, func() { err = r.Put(key, meta) })
		if err != nil {
			return
		}
		held := r.queue(key.Table).backlog
		assert.NilError(t, r.Put(key, meta))
		assert.Equal(t, r.queue(key.Table).backlog, held)
		r.Delete(key)
		assert.Equal(t, r.queue(key.Table).backlog, backlog{})
		for _, c := range r.contents {
			assert.Equal(t, c.holders, int32(0))
		}
	})
}
