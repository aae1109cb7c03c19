package check_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

func TestOutage(t *testing.T) {
	const start, resume = "p put 1; c take 1;", "; p put 2; c take 2"
	const waiting = "p put 1 2; c take 1;"
	tell(t, []story{
		{"confirms pause with no call failing", "outage", start + "p send 2; wait 1s; p confirmed 2; c take 2"},
		{"confirms pause with no call made", "outage", start + "p break; wait 1s; p2 put 2; c take 2"},
		{"confirms never resume", "outage", start + "p send 2; p unknown 2; wait 1s"},
		{"the first confirm is slow", "outage", "p send 1; wait 1s; p confirmed 1; c take 1"},
		{"confirms pause within the budget", "pass", start + "wait 990ms" + resume},
		{"the producers had finished", "pass", start + "wait 5s"},

		{"deliveries pause", "outage", waiting + "wait 1s; c take 2"},
		{"deliveries pause and the newest comes first", "outage", waiting + "wait 600ms; p put 3; wait 600ms; p put 4; c take 4 3 2"},
		{"deliveries never resume", "outage", waiting + "drain stream=orders; wait 1s; drain-failed stream=orders"},
		{"deliveries pause within the budget", "pass", waiting + "wait 990ms; c take 2"},
		{"nothing was due", "pass", start + "p put 2 delay=5s; wait 5s; c take 2"},
		{"loss is not an outage too", "lost [2]", waiting + "wait 5s"},

		{"all down", "pass", waiting + "period id=1 reason=all-down; wait 5s; period-end id=1; c take 2; p put 3; c take 3"},
		{"slow after all down", "outage", start + "period id=1 reason=all-down; wait 5s; period-end id=1; wait 1s" + resume},
		{"blocked", "pass", start + "period id=1 reason=blocked stream=orders; p send 2; wait 5s; p confirmed 2; c take 2"},
		{"another stream blocked", "outage", start + "stream stream=other; period id=1 reason=blocked stream=other; wait 5s" + resume},
		{"idle producers", "pass", start + "period id=1 reason=idle; wait 5s; period-end id=1" + resume},
		{"idle producers do not excuse consumers", "outage", waiting + "period id=1 reason=idle; wait 5s; c take 2"},
		{"held consumers", "pass", waiting + "period id=1 reason=held; wait 5s; c take 2"},
		{"held consumers do not excuse producers", "outage", start + "period id=1 reason=held; wait 5s" + resume},
		{"overlapping periods count once", "outage", start + `period id=1 reason=idle; period id=2 reason=all-down
			wait 5s; period-end id=1; period-end id=2; wait 2s` + resume},
	}, check.MaxOutage(time.Second))
}

func TestOutageIsMeasuredForEachFaultAndSide(t *testing.T) {
	result := judge(t, `p put 1 2; c take 1
		kill a; wait 100ms; p put 3; wait 100ms; c take 2
		kill b; wait 900ms; c take 3; p put 4
		kill a; wait 300ms; p put 5; c take 4 5`)
	tenths := func(d time.Duration) int { return int(d / (100 * time.Millisecond)) }
	var felt [][2]int
	for _, f := range result.Faults {
		felt = append(felt, [2]int{tenths(f.ProducerOutage), tenths(f.ConsumerOutage)})
	}
	assert.DeepEqual(t, felt, [][2]int{{1, 2}, {10, 9}, {3, 3}})
	assert.Equal(t, result.ConsumerOutage, check.Outages{Median: result.Faults[2].ConsumerOutage, Worst: result.Faults[1].ConsumerOutage})
	assert.Equal(t, tenths(result.ProducerOutage.Median), 3)
}

func TestSplitBrain(t *testing.T) {
	const pair, end = "exclusive node=a node=b;", "; c take 1 2 3"
	tell(t, []story{
		{"both confirm", "split-brain", pair + "p put 1; q@b put 2; p put 3" + end},
		{"seen by a probe", "split-brain", pair + `stream stream=probe probe=true; q@b connect stream=probe
			p put 1; q@b put 1; p put 2 3` + end},
		{"seen by commits", "split-brain", pair + "p put 1; q@b send 2 tx=1; q@b commit tx=1; q@b committed tx=1; p put 3" + end},
		{"failover and failback", "pass", pair + "p put 1; q@b put 2; p2 put 3" + end},
		{"a confirm read late", "pass", pair + "p put 1; p send 3; q@b put 2; p confirmed 3" + end},
		{"the rival's confirm read late", "pass", pair + "q@b send 2; p put 1; q@b confirmed 2; p put 3" + end},
		{"the rival did not confirm", "pass", pair + "p put 1; q@b send 2; q@b unknown 2; p put 3" + end},
		{"not declared exclusive", "pass", "exclusive node=a node=z; p put 1; q@b put 2; p put 3" + end},
	})
}

func TestEarlyAndLate(t *testing.T) {
	const once, thrice = "p put 1 delay=5s;", "p put 1 delay=5s period=2s repeat=2; wait 5s; c take 1;"
	tell(t, []story{
		{"on time", "pass", once + "wait 5s; c take 1"},
		{"early", "early [1]", once + "wait 4990ms; c take 1"},
		{"late", "late [1]", once + "wait 6s; c take 1"},
		{"almost late", "pass", once + "wait 5990ms; c take 1"},
		{"the send itself was slow", "pass", "p send 1 delay=5s; wait 3s; p confirmed 1; wait 5s; c take 1"},
		{"the confirm was slow", "pass", "p send 1 delay=5s; wait 3s; p confirmed 1; wait 2s; c take 1"},
		{"due while all were down", "pass", once + "period id=1 reason=all-down; wait 9s; period-end id=1; c take 1"},
		{"redelivered late", "pass", once + "wait 5s; c deliver 1; wait 5s; c take 1"},
		{"never fired", "lost [1]", once + "wait 9s"},
		{"not due yet", "inconclusive", once},

		{"repeats on time", "pass", thrice + "wait 2s; c take 1; wait 2s; c take 1"},
		{"a repeat is early", "early [1]", thrice + "wait 1s; c take 1; wait 3s; c take 1"},
		{"a repeat is late", "late [1]", thrice + "wait 2s; c take 1; wait 4s; c take 1"},
		{"a repeat is missing", "lost [1]", thrice + "wait 2s; c take 1; wait 9s"},
		{"one repeat too many", "duplicate [1]", thrice + "wait 2s; c take 1; wait 2s; c take 1 1"},
		{"a redelivery is not the next repeat", "pass", thrice + "wait 2s; c deliver 1; c2 take 1; wait 2s; c2 take 1"},
		{"nothing was scheduled", "inconclusive", "p put 1; c take 1"},
	}, check.OnTime(time.Second))
	tell(t, []story{
		{"a duplicate is not an early repeat", "pass", thrice + "c take 1; wait 2s; c take 1; wait 2s; c take 1"},
	}, check.AtLeastOnce())
}
