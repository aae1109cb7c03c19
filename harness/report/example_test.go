package report_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/report"
)

func ExampleRun_Text() {
	result, err := check.Judge(strings.NewReader(oneLost), "orders", check.AtLeastOnce())
	if err != nil {
		panic(err)
	}
	fmt.Print(report.Run{Seed: 81, Streams: []check.Result{result}}.Text())
	// Output:
	// verdict: FAIL
	//
	// orders (/queue/in to /queue/out): fail [at-least-once]
	//   lost: 1 of 2 confirmed messages never arrived (id 4107), sent 12ms before the kill of broker-a at 1s
	//   sends       2 confirmed
	//   deliveries  1 delivered, 1 lost, 0 redelivered
	//   checked     no-loss on 2
	//   faults      1 kill; 1 takeover
	//   outage      producers: median 44ms, worst 44ms
	//               consumers: median 3ms, worst 3ms
	//   not judged  duplicate after a reconnect, for 1 message whose acknowledgement got no reply
	//
	// seed 81
}

// The result is all that it takes to write the reports again, with no Docker.
func ExampleLoad() {
	dir, err := os.MkdirTemp("", "evidence")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := (report.Run{Dir: dir, Error: "broker-a never served"}).Save(); err != nil {
		panic(err)
	}

	run, err := report.Load(dir)
	if err != nil {
		panic(err)
	}
	if err := run.SaveAll(); err != nil {
		panic(err)
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(run.Verdict(), files)
	// Output: inconclusive [- junit.xml - report.html - result.json - summary.md]
}
