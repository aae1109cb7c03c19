package check_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

func TestLost(t *testing.T) {
	tell(t, []story{
		{"confirmed and never delivered", "lost [2]", "p put 1 2 3; kill a; c@b take 1 3"},
		{"delivered but never acknowledged", "lost [1]", "p put 1; c deliver 1; kill a"},
		{"confirmed on a retry", "lost [1]", "p send 1; p unknown 1; p2 put 1"},
		{"confirm read after the close", "lost [1]", "p send 1; p break; p confirmed 1"},
		{"huge ids", "lost [18446744073709551615]", "p put 0 18446744073709551615 9000000; c take 0 9000000"},
		{"an attempt to acknowledge counts", "pass", "p put 1 2; c deliver 1; c ack 1; kill a; c2@b take 2"},
		{"unknown sends may vanish", "pass", "p put 1; p send 2 3; p unknown 2; kill a; c@b take 1"},
		{"unknown sends may arrive", "pass", "p put 1; p send 2; p unknown 2; c take 1 2"},
		{"delivery may precede its confirm", "pass", "p send 1; c take 1; p confirmed 1"},
		{"not before the drain is complete", "inconclusive", "p put 1; drain stream=orders"},
	})
}

func TestNonPersistentMessages(t *testing.T) {
	const killed = "p put 1 2 non-persistent=true; c take 1; kill a"
	tell(t, []story{
		{"may die with the broker", "pass", killed},
		{"may not vanish with no fault", "lost [1]", "p put 1 non-persistent=true"},
		{"may not vanish after the fault", "lost [3]", killed + "; p@b put 3 non-persistent=true"},
	})
	assert.Equal(t, judge(t, killed).Counts.Dropped, 1)
	assert.Equal(t, outcome(judge(t, killed, check.AsIfDurable())), "lost [2]")
}

func TestExpiredAndDeadLettered(t *testing.T) {
	const poison = "p put 1; c deliver 1 1; dead-lettered stream=orders msg=1"
	tell(t, []story{
		{"expiry declared and observed", "pass", "p put 1 ttl=1ms; expired stream=orders msg=1"},
		{"expiry only declared", "lost [1]", "p put 1 ttl=1ms"},
		{"expiry only observed", "lost [1]", "p put 1; expired stream=orders msg=1"},
		{"dead letter only observed", "lost [1]", poison},
	})
	tell(t, []story{
		{"dead letter declared and observed", "pass", poison},
		{"dead letter only declared", "lost [1]", "p put 1; c deliver 1 1"},
	}, check.AllowDeadLetters())
}

const twoSubscribers = `stream stream=orders fanout=true
	c connect subscription=audit durable=true; c subscribed
	d connect subscription=screen; d subscribed;`

func TestEachSubscriberIsOwedItsOwnCopy(t *testing.T) {
	const audit = "connect subscription=audit durable=true"
	tell(t, []story{
		{"both get it", "pass", twoSubscribers + "p put 1; c take 1; d take 1"},
		{"the durable one misses it", "lost [1]", twoSubscribers + "c break; p put 1; d take 1; c2 " + audit + "; c2 subscribed"},
		{"the live one misses it", "lost [1]", twoSubscribers + "p put 1; c take 1"},
		{"the live one was away", "pass", twoSubscribers + "p put 1; d break; p put 2; c take 1 2"},
		{"the live one came back", "lost [2]", twoSubscribers + `d break; p put 1
			d2 connect subscription=screen; d2 subscribed; p put 2; c take 1 2`},
		{"the live one left as the drain ended", "lost [1]", twoSubscribers + `p put 1; c take 1
			drain stream=orders; d close; drained stream=orders quiet=1ms`},
		{"sent before it subscribed", "pass", "stream stream=orders fanout=true; c " + audit + `
			p send 1; c subscribed; p confirmed 1; p put 2; c take 2`},
		{"expired for the other one only", "lost [1]", twoSubscribers + "p put 1 ttl=1s; expired stream=orders msg=1 subscription=screen"},
		{"nobody subscribed", "inconclusive", "stream stream=orders fanout=true; p put 1"},
	})
	assert.DeepEqual(t, judge(t, twoSubscribers+"p put 1 2; c take 1; d take 1 2").Subscriptions, []check.Subscription{
		{Name: "audit", Durable: true, Owed: 2, Delivered: 1, Lost: 1},
		{Name: "screen", Owed: 2, Delivered: 2},
	})
}

func TestStuck(t *testing.T) {
	const found = "; found stream=orders msg=2 node=b"
	tell(t, []story{
		{"found on another node", "lost [3], stuck [2]", "p put 1 2 3; c take 1; finish" + found},
		{"with the markers stuck too", "stuck [2]", "p put 1 2 3; c take 1; drain stream=orders; drain-failed stream=orders" + found},
		{"found but also delivered", "pass", "p put 1 2; c take 1 2; finish" + found},
		{"found but never confirmed", "pass", "p put 1; p send 2; c take 1; finish" + found},
	})
	assert.Equal(t, judge(t, "p put 2; finish"+found).Anomalies[0].Node, "b")
}
