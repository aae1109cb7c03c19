package traffic

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
)

// A dead letter queue that is read with no selector holds other streams' letters too, with
// the same ids. Taken for ours, one would be a phantom, or excuse a loss.
func TestOnlyTheStreamsOwnDeadLettersAreRecorded(t *testing.T) {
	recorder, err := history.Create(filepath.Join(t.TempDir(), "history"))
	assert.NilError(t, err)
	defer recorder.Close()
	orders := &Traffic{Stream: "orders", recorder: recorder, ledger: newLedger(0, nil, nil)}

	own, _ := (&producer{Traffic: orders}).message(1)
	another, _ := (&producer{Traffic: &Traffic{Stream: "refunds"}}).message(2)
	probe, _ := newProbe("mqchaos.probe.orders", 3)
	for _, letter := range []client.Message{own, another, probe} {
		orders.recordDeadLetter(client.Delivery{Message: letter})
	}

	snapshot, err := recorder.Snapshot()
	assert.NilError(t, err)
	text, err := io.ReadAll(snapshot)
	assert.NilError(t, err)
	assert.Assert(t, strings.Contains(string(text), "dead-lettered stream=orders msg=1\n"), "%s", text)
	assert.Equal(t, strings.Count(string(text), "dead-lettered"), 1, "%s", text)
}
