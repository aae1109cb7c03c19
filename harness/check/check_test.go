package check_test

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

func TestInconclusive(t *testing.T) {
	const sound = "p put 1; kill a; c@b take 1;"
	for _, s := range []story{
		{"a sound run", "", sound},
		{"a send in flight", "", "p put 1; c take 1; p send 2; kill a"},
		{"traffic during a lasting fault", "", "pause b; p put 1; c take 1"},
		{"a lasting fault set up first", "", "pause b; stream stream=orders; p put 1; c take 1"},
		{"faults before and after the stream", "", "kill b; stream stream=orders;" + sound + "finish; kill b"},
		{"a second drain", "", sound + "finish; p@b put 2; c@b take 2; finish"},

		{"no fault", "no fault struck", "p put 1; c take 1"},
		{"no confirm", "no send was confirmed", "p send 1; kill a"},
		{"an empty queue", "no traffic overlapped the kill of a", "p put 1; c take 1; kill a; p@b put 2; c@b take 2"},
		{"a send on a dead connection", "no traffic overlapped", "p put 1; c take 1; p send 2; p break; kill a"},
		{"one fault of two missed", "no traffic overlapped the kill of b", sound + "kill b"},
		{"traffic after the heal", "no traffic overlapped", "pause b; heal id=1; p put 1; c take 1"},
		{"a fault that failed", "did not take effect: gone", "p put 1; fault id=1 kind=kill; no-effect id=1 detail=gone; c take 1"},
		{"a fault with no outcome", "did not take effect", "p put 1; fault id=1 kind=kill; c take 1"},
		{"a drain never begun", "it never began", sound + "drained stream=orders quiet=1s"},
		{"a drain never ended", "it never ended", sound + "drain stream=orders"},
		{"a drain given up", "1 message unaccounted for: timeout", "p put 1; kill a; drain stream=orders; drain-failed stream=orders detail=timeout"},
		{"a send after the drain", "a message was sent after it began", sound + "finish; p@b put 2"},
		{"a confirm after the drain", "a send was confirmed after it ended", sound + "p send 2; finish; p confirmed 2"},
		{"a fault during the drain", "interrupted it", "p put 1; drain stream=orders; kill a; drained stream=orders quiet=1s"},
	} {
		t.Run(s.name, func(t *testing.T) {
			result, err := check.Judge(strings.NewReader(expand(s.script)), "orders")
			assert.NilError(t, err)
			if s.want == "" {
				assert.Equal(t, result.Verdict, check.Pass, "%+v", result)
				return
			}
			assert.Equal(t, result.Verdict, check.Inconclusive)
			assert.Assert(t, cmp.Contains(strings.Join(result.Inconclusive, "\n"), s.want))
		})
	}
}

func TestTheManualsExamplePasses(t *testing.T) {
	page, err := os.ReadFile("../../docs/history.md")
	assert.NilError(t, err)
	_, example, _ := strings.Cut(string(page), "```history")
	example, _, _ = strings.Cut(example, "```")
	result, err := check.Judge(strings.NewReader(example), "orders")
	assert.NilError(t, err)
	assert.Equal(t, result.Verdict, check.Pass)
	assert.Equal(t, result.Counts.Redelivered, 1)
}

func TestAViolationOutranksDoubt(t *testing.T) {
	assert.Equal(t, outcome(judge(t, "p put 1 2; c take 1 1; drain stream=orders")), "duplicate [1]")
}

func TestSummariesNameTheMessagesAndTheirFault(t *testing.T) {
	result := judge(t, `p put 1 2 3; kill a; c@b take 1; wait 1s
		p@b put 4; kill b; p put 5; c take 5 1`)
	var summaries []string
	for _, a := range result.Anomalies {
		summaries = append(summaries, a.Summary)
	}
	assert.DeepEqual(t, summaries, []string{
		"2 of 5 confirmed messages never arrived (ids 2, 3), sent up to 4ms before the kill of a at 9ms",
		"1 of 5 confirmed messages never arrived (id 4), sent 2ms before the kill of b at 1.018s",
		"1 message arrived again after a confirmed acknowledgement (id 1), sent 1.015s before the kill of b at 1.018s",
	})
	assert.Equal(t, result.Count(check.Lost), 3)

	many := judge(t, "p put 1 2 3 4 5 6 7 8 9 10").Anomalies[0]
	assert.Equal(t, many.Summary, "10 of 10 confirmed messages never arrived (ids 1, 2, 3, 4, 5, 6, 7, 8 and 2 more)")
	assert.Equal(t, len(many.IDs), 10)
}

func TestLineOrderSettlesEqualStamps(t *testing.T) {
	frozen := regexp.MustCompile(`(?m)^\d+`).ReplaceAllString(expand("p put 1 2; kill a; c@b take 2 1"), "0")
	result, err := check.Judge(strings.NewReader(frozen), "orders", check.InOrder())
	assert.NilError(t, err)
	assert.Equal(t, outcome(result), "reordered [1]")
}

func TestAHistoryAtOddsWithItselfGetsNoVerdict(t *testing.T) {
	for script, want := range map[string]string{
		"ack conn=4 msg=1":                                    "line 3: ack: connection 4 was never opened",
		"p confirmed 1":                                       "line 4: confirmed: no send of message 1 awaits an outcome",
		"p put 1; c ack 1":                                    "message 1 has not been delivered",
		"p put 1; c deliver 1; c acked 1":                     "message 1 has no ack to reply to",
		"p put 1; p deliver 1":                                "not a consumer's",
		"p put 1 sum=1; q put 1 sum=2":                        "only a retry may repeat an id",
		"p connect stream=other":                              `stream "other" was never declared`,
		"stream stream=orders; stream stream=orders":          "declared twice",
		"c connect subscription=audit":                        "not declared fanout",
		"stream stream=orders fanout=true; c connect":         "must name its subscription",
		twoSubscribers + "c2 connect subscription=audit":      "differs from its first declaration",
		"p put 1; expired stream=orders msg=1 subscription=x": `no subscription "x"`,
		"p committed tx=1":                                    "no commit of transaction 1 awaits",
		"p commit tx=1; p send 1 tx=1":                        "transaction 1 is already over",
		"effect id=1":                                         "fault 1 never began",
		"kill a; fault id=1 kind=stop":                        "fault 1 begins twice",
		"wait 2000000h; p put 1":                              "the time is past the limit",
		"period-end id=1":                                     "period 1 never began",
	} {
		_, err := check.Judge(strings.NewReader(expand(script)), "orders")
		assert.Check(t, cmp.ErrorContains(err, want), script)
	}
}

func TestATruncatedHistoryGetsNoVerdict(t *testing.T) {
	text := expand("p put 1; kill a; c@b take 1")
	result, err := check.Judge(strings.NewReader(text[:strings.LastIndex(text, "\n")]), "orders")
	assert.ErrorIs(t, err, event.ErrTruncated)
	assert.Equal(t, result.Verdict, check.Verdict(""))
}

func TestOnlyADeclaredStreamOfTrafficCanBeJudged(t *testing.T) {
	text := expand("stream stream=probe probe=true")
	_, err := check.Judge(strings.NewReader(text), "ordres")
	assert.ErrorContains(t, err, `stream "ordres" was never declared`)
	_, err = check.Judge(strings.NewReader(text), "probe")
	assert.ErrorContains(t, err, "is a probe")
}

func TestPromisesSurviveBeingSaved(t *testing.T) {
	promises := []check.Promise{
		check.AtLeastOnce(), check.NoDuplicates(), check.InOrder(), check.MaxOutage(1500 * time.Millisecond),
		check.OnTime(time.Second), check.AsIfDurable(), check.AllowDeadLetters(), check.NoFaults(),
	}
	text, err := json.Marshal(promises)
	assert.NilError(t, err)
	assert.Equal(t, string(text),
		`["at-least-once","no-duplicates","in-order","max-outage=1.5s","on-time=1s","as-if-durable","allow-dead-letters","no-faults"]`)
	var loaded []check.Promise
	assert.NilError(t, json.Unmarshal(text, &loaded))
	assert.Assert(t, slices.Equal(loaded, promises))
}

func TestBadPromisesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"in-odrer":        "unknown promise",
		"max-outage":      "needs a limit above zero",
		"max-outage=soon": "invalid duration",
		"in-order=1s":     "takes no limit",
	} {
		assert.ErrorContains(t, new(check.Promise).UnmarshalText([]byte(text)), want)
	}
	_, err := check.Judge(strings.NewReader(expand("")), "orders", check.MaxOutage(0))
	assert.ErrorContains(t, err, "needs a limit above zero")
}

func FuzzAnyHistoryGetsAVerdictOrALine(f *testing.F) {
	f.Add(expand(twoSubscribers + `exclusive node=a node=b; p put 1 delay=1ms period=1ms repeat=1; p@b put 2 ttl=1s; kill a
		c deliver 1; c ack 1 tx=1; c send 3 tx=1; c commit tx=1; c rolled-back tx=1; d take 2 2; d break
		period id=1 reason=held; expired stream=orders msg=2; finish; found stream=orders msg=1 node=b`))
	f.Fuzz(func(t *testing.T, text string) {
		result, err := check.Judge(strings.NewReader(text), "orders", check.InOrder(), check.MaxOutage(time.Millisecond), check.OnTime(time.Millisecond))
		var lineErr *event.LineError
		assert.Assert(t, result.Verdict != "" || errors.As(err, &lineErr) || strings.HasPrefix(err.Error(), `stream "orders"`))
	})
}
