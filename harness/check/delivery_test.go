package check_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

func TestPhantom(t *testing.T) {
	tell(t, []story{
		{"never sent", "phantom [7]", "p put 1; c take 1 7"},
		{"not sent yet", "phantom [1]", "c take 1; p put 1; c take 1"},
		{"of no stream", "phantom [1]", "p put 1; c take 1; c deliver 1 stream=other"},
		{"with no id", "phantom", "p put 1; c take 1; c foreign detail=junk"},
		{"on a dead letter queue", "phantom [7]", "p put 1; c take 1; dead-lettered stream=orders msg=7"},
		{"sent with no answer", "pass", "p put 1; p send 7; c take 1 7"},
	})
}

func TestCorrupt(t *testing.T) {
	tell(t, []story{
		{"changed", "corrupt [1]", "p put 1 sum=5; c take 1 sum=6"},
		{"changed on redelivery", "corrupt [1]", "p put 1 sum=5; c deliver 1 sum=5; kill a; c2@b take 1 sum=6"},
		{"unchanged", "pass", "p put 1 sum=5; c take 1 sum=5"},
	})
	assert.DeepEqual(t, judge(t, "p put 1 sum=5; c take 1").NotJudged, []string{"corrupt, for 1 arrival with no checksum"})
}

func TestRefusedDelivered(t *testing.T) {
	const start = "p put 1; c take 1; p send 2;"
	tell(t, []story{
		{"refused then delivered", "refused-delivered [2]", start + "p refused 2; c take 2"},
		{"delivered then refused", "refused-delivered [2]", start + "c take 2; p refused 2"},
		{"delivered before the retry", "refused-delivered [2]", start + "p refused 2; c take 2; p put 2"},
		{"rolled back", "refused-delivered [2]", "p send 2 tx=1; p rolled-back tx=1; c take 2"},
		{"commit answered by a rollback", "refused-delivered [2]", "p send 2 tx=1; p commit tx=1; c take 2; p rolled-back tx=1"},
		{"refused and never delivered", "pass", start + "p refused 2"},
		{"accepted on a retry", "pass", start + "p refused 2; p put 2; c take 2"},
		{"unknown and then refused", "pass", start + "p unknown 2; p2 send 2; p2 refused 2; c take 2"},
	})
}

func TestMisrouted(t *testing.T) {
	const selective = `stream stream=orders fanout=true
		c connect subscription=reds accept=red; c subscribed
		p put 1 key=red; p put 2 key=blue;`
	const neighbour = "stream stream=other; d connect stream=other; q connect stream=other; p put 1; c take 1; q put 1;"
	tell(t, []story{
		{"past a selector", "misrouted [2]", selective + "c take 1 2"},
		{"held back by a selector", "pass", selective + "c take 1"},
		{"into another stream", "misrouted [1]", neighbour + "d take 1 stream=orders"},
		{"from another stream", "misrouted [1]", neighbour + "c deliver 1 stream=other"},
		{"equal ids in two streams", "pass", neighbour + "d take 1 stream=other"},
	})
}

func TestDuplicate(t *testing.T) {
	const retried = "p send 1; p unknown 1; p2 put 1;"
	tell(t, []story{
		{"on the same connection", "duplicate [1]", "p put 1; c take 1 1"},
		{"after a failover", "duplicate [1]", "p put 1 2; c take 1; kill a; c2@b take 1 2"},
		{"before the confirm", "duplicate [1]", "p send 1; c take 1 1; p confirmed 1"},
		{"before any acknowledgement", "pass", "p put 1; c deliver 1; kill a; c2@b take 1"},
		{"before the reply to one", "pass", "p put 1; c deliver 1; c ack 1; c2 deliver 1; c acked 1; c2 ack 1"},

		{"a retry explains one copy", "pass", retried + "c take 1 1"},
		{"but not two", "duplicate [1]", retried + "c take 1 1 1"},
		{"nor two over new connections", "duplicate [1]", retried + "c take 1; c2 take 1; c3 take 1"},
		{"a refused attempt explains none", "duplicate [1]", "p send 1; p refused 1; p put 1; c take 1 1"},
		{"a later retry explains none", "duplicate [1]", "p send 1; c take 1 1; p unknown 1; p2 put 1"},
		{"one copy acknowledged on two connections", "pass", retried + `c deliver 1; c2 deliver 1
			c ack 1; c2 ack 1; c acked 1; c2 acked 1; c2 take 1`},

		{"on its way over an older connection", "pass", "c connect; p put 1; c2@b take 1; c deliver 1"},
		{"behind a later message on an older connection", "duplicate [1]", "c connect; p put 1; d take 1; p put 2; c take 2 1"},

		{"after a committed acknowledgement", "duplicate [1]", "p put 1; c deliver 1; c ack 1 tx=1; c commit tx=1; c committed tx=1; c take 1"},
		{"after a rolled-back one", "pass", "p put 1; c deliver 1; c ack 1 tx=1; c rolled-back tx=1; c take 1"},
	})
}

func TestAtLeastOnceCountsDuplicatesAndStillFailsLoss(t *testing.T) {
	const twice = "p put 1; c deliver 1; c take 1 1 redelivered=true"
	result := judge(t, twice, check.AtLeastOnce())
	assert.Equal(t, result.Verdict, check.Pass)
	assert.Equal(t, result.Counts, check.Counts{Sent: 1, Confirmed: 1, Delivered: 1, Redelivered: 1, Duplicates: 1, Flagged: 2})
	assert.Equal(t, outcome(judge(t, twice, check.AtLeastOnce(), check.NoDuplicates())), "duplicate [1]")
	assert.Equal(t, outcome(judge(t, "p put 1", check.AtLeastOnce())), "lost [1]")
}

func TestDuplicateWithoutAckReplies(t *testing.T) {
	const consumed = "p put 1; c deliver 1; c ack 1;"
	const healed = "c connect; p put 1; pause b; heal id=1;"
	tell(t, []story{
		{"again on the same connection", "duplicate [1]", consumed + "c deliver 1"},
		{"both copies ahead of the first ack", "duplicate [1]", "p put 1; c deliver 1 1; c ack 1 1"},
		{"after a crash that preceded the connection", "duplicate [1]", "p put 1; kill b; c deliver 1; c ack 1; c deliver 1"},
		{"after a healed fault", "duplicate [1]", "p put 1; pause b; heal id=1; c deliver 1; c ack 1; c deliver 1"},
		{"unflagged just after a heal", "duplicate [1]", healed + "c deliver 1 1; c ack 1 1"},
		{"flagged long after a heal", "duplicate [1]", healed + "wait 2m; c deliver 1 1 redelivered=true; c ack 1 1"},
		{"flagged on a connection opened after a heal", "duplicate [1]", healed + "c2 deliver 1 1 redelivered=true; c2 ack 1 1"},
		{"three times for one retry", "duplicate [1]", "p send 1; p unknown 1; p2 put 1; c deliver 1 1 1; c ack 1 1 1"},

		{"on another connection", "pass", consumed + "c break; c2 deliver 1; c2 ack 1"},
		{"with a crash in between", "pass", consumed + "p put 2; kill b; c deliver 1; c ack 1; c take 2"},
		{"with a healed fault in between", "pass", consumed + "p put 2; pause b; heal id=1; c deliver 1; c ack 1; c take 2"},
		{"while a peer's crash is not healed", "pass", "c connect; p put 1; kill b; c deliver 1; c ack 1; c deliver 1"},
		{"flagged just after a heal", "pass", healed + "c deliver 1 1 redelivered=true; c ack 1 1"},
		{"during a lasting fault", "pass", "pause b;" + consumed + "c deliver 1"},
		{"after a rejection", "pass", "p put 1; c deliver 1 1; c ack 1"},
		{"twice for one retry", "pass", "p send 1; p unknown 1; p2 put 1; c deliver 1 1; c ack 1 1"},
	})
	result := judge(t, "p put 1 sum=1; c deliver 1 1 sum=1; c ack 1 1", check.AtLeastOnce())
	assert.Equal(t, result.Counts, check.Counts{Sent: 1, Confirmed: 1, Delivered: 1, Duplicates: 1})
	assert.DeepEqual(t, result.NotJudged, []string{"duplicate after a reconnect, for 1 message whose acknowledgement got no reply"})
}

func TestServiceMustStoreEachIDOnce(t *testing.T) {
	const retried = "stream stream=orders service=true; p send 1; p unknown 1; p2 put 1;"
	const sentOn = "stream stream=orders service=true; p put 1 2; c deliver 1; c ack 1;"
	const again = "heal id=1; c deliver 1 2; c ack 1 2"
	tell(t, []story{
		{"stored twice after a retry", "duplicate [1]", retried + "c connect store=true; c deliver 1; kill a; c deliver 1; c ack 1; c acked 1; c ack 1; c acked 1"},
		{"sent on twice after a retry", "duplicate [1]", retried + "c take 1 1"},
		{"sent on again after the service's crash, with no ack replies", "duplicate [1]", sentOn + "unprocessed stream=orders node=app count=1; kill app;" + again},
		{"redelivered after a broker's crash, with no ack replies", "pass", sentOn + "kill b;" + again},
		{"stored once after a retry", "pass", retried + "c connect store=true; c take 1"},
		{"a second copy that the store removed", "pass", retried + "c connect store=true; c deliver 1; c take 1"},
	})
}

func TestReordered(t *testing.T) {
	const backlog = "p put 1 2 3; c take 1;"
	tell(t, []story{
		{"swapped", "reordered [2]", backlog + "c take 3 2"},
		{"swapped by a failover", "reordered [2]", backlog + "kill a; c2@b take 3 2"},
		{"swapped by a restart", "reordered [2]", backlog + "kill a; c2 take 3 2"},
		{"swapped across a failover", "reordered [2]", backlog + "c take 3; kill a; c2@b take 2"},
		{"by a takeover quicker than the kill", "reordered [2]", backlog + "fault id=1 kind=kill node=a; c2@b take 3 2; effect id=1"},
		{"by a takeover from a frozen node", "reordered [2]", "exclusive node=a node=b;" + backlog + "pause a; c2@b take 3 2"},
		{"a crash clears old connections", "reordered [2]", backlog + "c break; c2 connect; kill a; c3@b take 3 2"},

		{"sends overlapped", "pass", "p send 1 2; p confirmed 1 2; c take 2 1"},
		{"the first was unknown", "pass", "p send 1; p unknown 1; p2 put 2; c take 2 1"},
		{"the first was confirmed only on a later retry", "pass", "p send 1; p unknown 1; p2 put 2 1; c take 2 1"},
		{"two producers", "pass", "p put 1; q put 2; c take 2 1"},
		{"two priorities", "pass", "p put 1; p put 2 priority=9; c take 2 1"},
		{"scheduled", "pass", "p put 1 delay=1ms; p put 2; c take 2 1"},
		{"only the redelivery is late", "pass", "p put 1 2; c deliver 1; c take 2 1"},
		{"reconnected to a live node", "pass", backlog + "c break; c2 take 3 2"},
		{"overtaken before the crash", "pass", backlog + "c break; c2 take 3; kill a; c3@b take 2; p@b put 4; c3@b take 4"},

		{"reconnected after a pause, with an unknown prefetch", "inconclusive", backlog + "pause a; c break; heal id=1; c2 take 3 2"},
		{"every delivery was excused", "inconclusive", "p put 1 2; c break; c2 take 2 1"},
		{"competing consumers", "inconclusive", "p put 1 2; c take 2 1; d connect"},
	}, check.InOrder())
	tell(t, []story{{"not promised", "pass", backlog + "c take 3 2"}})
}

func TestReorderedByAtMostThePrefetch(t *testing.T) {
	const backlog = "c connect prefetch=2; p put 1 2 3 4 5 6; c take 1;"
	const partitioned = backlog + "pause a; c break; heal id=1; c2 connect prefetch=2;"
	const rejoined = "cluster node=a node=b;" + backlog + "c deliver 2; kill a; c2@b take 2 3 4 5 6; heal id=1; p@b put 7 8 9 10;"
	tell(t, []story{
		{"reversed", "reordered [2 3]", partitioned + "c2 take 6 5 4 3 2"},
		{"one more than the prefetch", "reordered [4]", partitioned + "c2 take 5 6 2 3 4"},
		{"sent after the old connection was released", "reordered [7]",
			backlog + "c deliver 2; pause a; c break; heal id=1; c2 take 2 3 4 5 6; p put 7 8; c2 take 8 7"},
		{"more than the prefetch as its node rejoins", "reordered [9]", rejoined + "c2@b take 10 7 8 9"},
		{"on a standby that took over", "reordered [2 3]", backlog + "kill a; c2@b take 4 5 6 2 3"},

		{"the prefetch comes back late", "pass", partitioned + "c2 take 4 5 6 3 2"},
		{"two old connections", "pass", partitioned + "c2 break; c3 take 6 2 3 4 5"},
		{"another node crashed", "pass", backlog + "kill b; c break; c2 take 4 5 6 2 3"},
		{"on a node that was serving already", "pass", "q@b connect;" + backlog + "kill a; c2@b take 4 5 6 2 3"},
		{"after a proxy's crash under packet loss", "pass", backlog + "fault id=9 kind=loss node=a; effect id=9; kill a; heal id=9; c2 take 4 5 6 2 3"},
		{"on a peer in a cluster", "pass", "cluster node=a node=b;" + backlog + "kill a; c2@b take 4 5 6 2 3"},
		{"as its node rejoins the cluster", "pass", rejoined + "c2@b take 9 7 8 10"},
		{"the broker ignores the prefetch", "pass", backlog + "c deliver 2 3 4; pause a; c break; heal id=1; c2 take 5 6 2 3 4; p put 7; c2 take 7"},
	}, check.InOrder())
}

func TestRedeliveriesKeepTheirOrder(t *testing.T) {
	const crashed = "p put 1 2 3; c deliver 1 2; kill a;"
	tell(t, []story{
		{"behind a newer message", "reordered [1 2]", crashed + "c2 take 3 1 2"},
		{"reversed", "reordered [1]", crashed + "c2 take 2 1 3"},

		{"in order", "pass", crashed + "c2 take 1 2 3"},
		{"after an ack that was lost", "pass", "p put 1 2; c deliver 1; c ack 1; kill a; c2 take 2 1"},
		{"a retry's copy", "pass", "p send 1; p unknown 1; p2 put 1 2; c deliver 1; kill a; c2 take 2 1"},
		{"a rejected message", "pass", crashed + "c2 take 2 3; c2 deliver 1; dead-lettered stream=orders msg=1"},
	}, check.InOrder(), check.AllowDeadLetters())
}

func TestTornTransaction(t *testing.T) {
	const sends = "p put 9; c take 9; p send 1 2 tx=1; p commit tx=1;"
	const acks = "p put 1 2; c deliver 1 2; c ack 1 2 tx=1; c commit tx=1; kill a; c break;"
	const relay = "p put 1; c deliver 1; c ack 1 tx=1; c send 2 tx=1; c commit tx=1; kill a; c break;"
	tell(t, []story{
		{"half the sends", "torn-transaction [1 2]", sends + "kill a; c2@b take 1"},
		{"half the committed sends", "lost [2], torn-transaction [1 2]", sends + "p committed tx=1; c take 1"},
		{"all the sends", "pass", sends + "kill a; c2@b take 1 2"},
		{"none of the sends", "pass", sends + "kill a"},
		{"none of the committed sends", "lost [1 2]", sends + "p committed tx=1"},
		{"one came by a retry", "pass", sends + "kill a; p@b put 1; c2@b take 1"},
		{"the other may yet come", "inconclusive", sends + "c take 1; drain stream=orders"},
		{"visible before the commit", "torn-transaction [1]", "p send 1 tx=1; c take 1; p commit tx=1; p committed tx=1"},
		{"visible before the reply", "pass", "p send 1 tx=1; p commit tx=1; c take 1; p committed tx=1"},

		{"half the acks", "torn-transaction [1 2]", acks + "c2@b take 2"},
		{"all the acks", "pass", acks},
		{"none of the acks", "pass", acks + "c2@b take 1 2"},
		{"acks with no commit", "lost [1]", "p put 1; c deliver 1; c ack 1 tx=1; kill a"},
		{"acks whose commit was rolled back", "lost [1]", "p put 1; c deliver 1; c ack 1 tx=1; c commit tx=1; c rolled-back tx=1"},
		{"committed on a connection the broker had dropped", "pass", `p put 1 2; c deliver 1 2; c ack 1 2 tx=1
			d take 1; c commit tx=1; c break; d2 take 2`},

		{"the ack without the send", "torn-transaction [1 2]", relay},
		{"the send without the ack", "torn-transaction [1 2]", relay + "c2@b take 1 2"},
		{"the commit still hangs", "pass", "p put 1; c deliver 1; c ack 1 tx=1; c send 2 tx=1; c commit tx=1"},
		{"the ack and the send", "pass", relay + "c2@b take 2"},
		{"neither the ack nor the send", "pass", relay + "c2@b take 1"},
		{"the send went to another stream", "torn-transaction [1]", `stream stream=out; p put 1; c deliver 1
			c ack 1 tx=1; c send 5 tx=1 stream=out; c commit tx=1; c break
			finish; drain stream=out; drained stream=out quiet=1ms`},
	})
}
