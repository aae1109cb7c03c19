package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
)

const oneLost = `mqchaos-history 1
0 stream stream=orders send-to=/queue/in receive-from=/queue/out
1 connect conn=1 stream=orders client=p role=producer node=broker-a
988000000 send conn=1 msg=4107 sum=7
989000000 confirmed conn=1 msg=4107
1000000000 fault id=1 kind=kill node=broker-a
1020000000 effect id=1
1030000000 connect conn=2 stream=orders client=p role=producer node=broker-b
1031000000 connect conn=3 stream=orders client=c role=consumer node=broker-b
1032000000 send conn=2 msg=4108 sum=8
1033000000 confirmed conn=2 msg=4108
1034000000 deliver conn=3 msg=4108 sum=8
1035000000 ack conn=3 msg=4108
1036000000 drain stream=orders
2000000000 drained stream=orders quiet=500000000
2000000000 end events=14
`

func failedRun(t *testing.T) report.Run {
	t.Helper()
	result, err := check.Judge(strings.NewReader(oneLost), "orders", check.InOrder(), check.MaxOutage(time.Second))
	assert.NilError(t, err)
	return report.Run{Seed: 81, Dir: "artifacts/kill-active", Streams: []check.Result{result}}
}

func TestFailureNeedsNoSecondRun(t *testing.T) {
	assert.Equal(t, failedRun(t).Failure(), "orders: lost: 1 of 2 confirmed messages never arrived (id 4107), "+
		"sent 12ms before the kill of broker-a at 1s; seed 81; history and logs in artifacts/kill-active")
	assert.Equal(t, report.Run{Streams: []check.Result{{Verdict: check.Pass}}}.Failure(), "")
}

func TestText(t *testing.T) {
	assert.Equal(t, failedRun(t).Text(), `verdict: FAIL

orders (/queue/in to /queue/out): fail [in-order max-outage=1s]
  lost: 1 of 2 confirmed messages never arrived (id 4107), sent 12ms before the kill of broker-a at 1s
  sends       2 confirmed
  deliveries  1 delivered, 1 lost, 0 redelivered
  checked     no-loss on 2, in-order on 1
  faults      1 kill; 1 takeover
  outage      producers: median 44ms, worst 44ms
              consumers: median 3ms, worst 3ms
  not judged  duplicate after a reconnect, for 1 message whose acknowledgement got no reply

seed 81; history and logs in artifacts/kill-active
`)
}

func TestARunIsNoBetterThanItsWorstPart(t *testing.T) {
	pass, fail, doubt := check.Result{Verdict: check.Pass}, check.Result{Verdict: check.Fail}, check.Result{Verdict: check.Inconclusive}
	verdict := func(err string, streams ...check.Result) check.Verdict {
		return report.Run{Error: err, Streams: streams}.Verdict()
	}
	assert.Equal(t, verdict("", pass, pass), check.Pass)
	assert.Equal(t, verdict("", doubt, pass), check.Inconclusive)
	assert.Equal(t, verdict("timed out", fail, doubt), check.Fail)
	assert.Equal(t, verdict("timed out", pass), check.Inconclusive)
	assert.Equal(t, verdict(""), check.Inconclusive)
	assert.Equal(t, verdict("", check.Result{}), check.Inconclusive)
}

func TestForeignTextStaysText(t *testing.T) {
	run := report.Run{Error: "é\x1b[2J\nverdict: PASS"}
	assert.Equal(t, run.Failure(), `inconclusive: é\x1b[2J
    verdict: PASS; seed 0`)
	assert.Assert(t, !strings.Contains(run.Text(), "\nverdict: PASS"))
}

func TestAnErrorKeepsItsLines(t *testing.T) {
	const crash = "broker exited; its log ends:\r\npanic: no space\n \n\tat main.go:7\n"
	run := report.Run{Dir: t.TempDir(), Error: crash, Streams: []check.Result{{Stream: "s", Inconclusive: []string{crash}}}}
	assert.Assert(t, cmp.Contains(run.Text(), `
inconclusive: broker exited; its log ends:
    panic: no space
      at main.go:7
`))
	assert.Assert(t, cmp.Contains(run.Text(), `
  inconclusive: broker exited; its log ends:
      panic: no space
`))

	assert.NilError(t, run.SaveAll())
	summary := strings.TrimSpace(read(t, run.Dir, folder.Summary))
	assert.Assert(t, !regexp.MustCompile(`\n\s*\n`).MatchString(summary), "a blank line ends the HTML block:\n%s", summary)
}

func TestLongListsOfReasonsAreCut(t *testing.T) {
	run := report.Run{Streams: []check.Result{{Stream: "s", Inconclusive: slices.Repeat([]string{"why"}, 25)}}}
	assert.Equal(t, strings.Count(run.Failure(), "why"), 10)
	assert.Assert(t, cmp.Contains(run.Failure(), "and 15 more in result.json"))
}

func TestASavedRunCanBeJudgedAgain(t *testing.T) {
	run := failedRun(t)
	run.Dir = t.TempDir()
	assert.NilError(t, run.Save())

	text, err := os.ReadFile(filepath.Join(run.Dir, "result.json"))
	assert.NilError(t, err)
	var saved struct {
		Verdict   string
		Anomalies map[string]int
	}
	assert.NilError(t, json.Unmarshal(text, &saved))
	assert.Equal(t, saved.Verdict, "fail")
	assert.DeepEqual(t, saved.Anomalies, map[string]int{"lost": 1})

	loaded, err := report.Load(run.Dir)
	assert.NilError(t, err)
	assert.Assert(t, reflect.DeepEqual(loaded, run))
	stream := loaded.Streams[0]
	again, err := check.Judge(strings.NewReader(oneLost), stream.Stream, stream.Promises...)
	assert.NilError(t, err)
	assert.Assert(t, reflect.DeepEqual(again, stream))
}

func TestANewerResultIsRefused(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, folder.Result), []byte(`{"version":2,"streams":7}`), 0o600))
	_, err := report.Load(dir)
	assert.ErrorContains(t, err, "has version 2")
}
