package check_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

func TestLiveness(t *testing.T) {
	const noTakeover = "p put 1; kill a; unavailable stream=orders node=a; heal id=1; c take 1"
	const noRestart = "p put 1; kill a; heal id=1; restart-failed node=a; drain-failed stream=orders"
	tell(t, []story{
		{"no takeover", "unavailable", noTakeover},
		{"no restart", "restart-failed", noRestart},
		{"another stream's", "pass", "stream stream=other; p put 1; kill a; unavailable stream=other; c take 1"},
		{"after the drain", "pass", "p put 1; c take 1; finish; kill a; restart-failed node=a"},
	})
	tell(t, []story{{"allowed", "pass", noTakeover}, {"a restart cannot be allowed", "restart-failed", noRestart}}, check.AllowUnavailable())

	result := judge(t, "p put 1; kill a; pause b; unavailable stream=orders node=a; c take 1")
	assert.DeepEqual(t, result.Anomalies[0].Fault.Nodes, []string{"a"})
}

func TestTakeoversAreCounted(t *testing.T) {
	for script, expected := range map[string]int{
		"p put 1; kill a; p2@b put 2; heal id=1; kill b; p3 put 3": 2,
		"p put 1; kill a; heal id=1; p2 put 2":                     0,
		"p put 1; kill a; heal id=1; p2@b put 2":                   0,
		"p put 1; kill b; p break; p2 put 2":                       0,
		"p put 1; q@b put 2; kill a; q@b put 3":                    0,

		"stream stream=probe probe=true; q connect stream=probe; q put 1; p@proxy put 1; kill a; p2@proxy put 2": 1,
	} {
		assert.Equal(t, judge(t, script).Takeovers, expected, script)
	}
}

func TestPassNamesOnlyWhatWasChecked(t *testing.T) {
	const noReplies = "p put 1 2 3; c deliver 1; c ack 1; kill a; c2 deliver 2 3; c2 ack 2 3"
	tell(t, []story{{"no-duplicates with no replies", "inconclusive", noReplies}}, check.NoDuplicates())
	tell(t, []story{
		{"the narrower promise", "pass", noReplies},
		{"nothing consumed after the fault", "inconclusive", "p put 1; c deliver 1; c ack 1; p send 2; kill a"},
		{"beside at-least-once", "duplicate [3]", noReplies + "; c2 deliver 3"},
		{"beside at-least-once, after a reconnect", "pass", "p put 1 2; c take 1; kill a; c2 take 1 2"},
	}, check.NoDuplicatesPerConnection(), check.AtLeastOnce())

	assert.DeepEqual(t, judge(t, noReplies, check.NoDuplicatesPerConnection(), check.InOrder()).Checked, []check.Coverage{
		{Guarantee: "no-loss", Messages: 3}, {Guarantee: "no-duplicates-per-connection", Messages: 2}, {Guarantee: "in-order", Messages: 2},
	})
}

func TestRedeliveredMessageCountsOnceAsChecked(t *testing.T) {
	result := judge(t, "p put 1 2; c deliver 1; kill a; c2 deliver 1 2; kill a; c3 take 1 2", check.InOrder())
	assert.Equal(t, result.Checked[1], check.Coverage{Guarantee: "in-order", Messages: 2})
}

func TestServiceAnomalyNamesItsFault(t *testing.T) {
	const start = "stream stream=orders service=true; c@db connect store=true; p put 1 2 3;"
	const finish = "; c@db ack 1 3; c@db acked 1 3"
	for script, expectedNode := range map[string]string{
		// The service lags, so message 2 lives through the broker's kill before it is lost.
		"kill a; heal id=1; c@db deliver 1; kill app; heal id=2; c@db deliver 3; kill a": "app",
		// The store lists message 2 and then loses it.
		"c@db deliver 1 2 3; kill app; heal id=1; kill db; heal id=2; kill a": "db",
		// The second copy appears after the first fault.
		"c@db deliver 1 2; kill app; heal id=1; c@db deliver 2 3; kill a; c@db ack 2 2": "app",
	} {
		anomalies := judge(t, start+script+finish).Anomalies
		assert.Equal(t, len(anomalies), 1, script)
		assert.DeepEqual(t, anomalies[0].Fault.Nodes, []string{expectedNode})
	}
}

func TestOutageOfAConsumerThatNeverReturnsLastsToTheEnd(t *testing.T) {
	result := judge(t, "p put 1; c take 1; p put 2; kill a; wait 1m; drain-failed stream=orders; found stream=orders msg=2 node=a")
	assert.Equal(t, outcome(result), "stuck [2]")
	assert.Assert(t, result.ConsumerOutage.Worst > time.Minute)
}

func TestUnprocessedCountBelongsToTheNodesNextFault(t *testing.T) {
	faults := judge(t, "p put 1; unprocessed stream=orders node=app count=7; kill a; kill app; kill app").Faults
	assert.DeepEqual(t, []*int{faults[0].Unprocessed, faults[1].Unprocessed, faults[2].Unprocessed}, []*int{nil, new(7), nil})
}
